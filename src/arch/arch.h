/* All that knows a register or an instruction. Each processor implements it in a folder. */
#pragma once

#include <sys/types.h>

#include "base/address.h"
#include "base/common.h"
#include "base/cursor.h"

/* Registers by their DWARF numbers. */
enum {
	ARCH_REG_FP = 6,
	ARCH_REG_SP = 7,
	ARCH_REG_IP = 16,
	ARCH_REG_COUNT = 17,
};

enum {
	ARCH_CACHE_LINE = 64
};

/* While a breakpoint is set, AMD's Zen 4 runs a loop in the same cache line 2 to 4 times slower. */
static inline bool arch_share_cache_line(struct live_addr a, struct live_addr b)
{
	return a.value / ARCH_CACHE_LINE == b.value / ARCH_CACHE_LINE;
}

/* A thread's user-mode registers and the top of its stack. */
struct stack_copy {
	uint64_t regs[ARCH_REG_COUNT];
	uint32_t known_regs;  /* a bit for each; of a sleeping thread, /proc gives only SP and IP */
	const uint8_t *bytes; /* from SP upwards */
	size_t size;
};

/* The registers of x86-64, as perf and ptrace give them. */

enum {
	ARCH_BREAKPOINT_SLOTS = 4
};

/* For perf's sample_regs_user. */
uint64_t arch_stack_register_mask(void);
uint64_t arch_result_register_mask(void);
/* Reads the registers of arch_stack_register_mask(). */
void arch_read_stack_registers(struct cursor *cursor, struct stack_copy *stack);
/* Whether a thread with this value in its result register is inside a system call. */
bool arch_result_means_in_call(uint64_t result);

/* A thread's place, and the system call that it is in or is leaving. */
struct call_state {
	long number; /* negative if there is none */
	uint64_t arguments[6];
	int64_t result; /* only from arch_get_call() */
	struct live_addr ip, sp;
};

/* For a thread in a ptrace stop. */
MUST_USE bool arch_get_call(pid_t tid, struct call_state *call);
bool arch_set_call_result(pid_t tid, int64_t result);
/* Makes the result final: nothing restarts the call after this. */
bool arch_forget_call(pid_t tid);

/* The time stamp counter, as the events of coztrace.h record it, and its relation to our clock. */

/* The counter and CLOCK_MONOTONIC at one instant. */
struct stamp_anchor {
	uint64_t stamp;
	int64_t time_ns;
};

/* Whether a program that executes rdtscp survives it. */
bool arch_has_stamps(void);
struct stamp_anchor arch_stamp_now(void);
/* Interpolates, so it needs no calibration. Only the low 56 bits of `stamp` count. */
int64_t arch_stamp_to_ns(struct stamp_anchor earlier, struct stamp_anchor now, uint64_t stamp);
uint32_t arch_stamp_processor(uint32_t tsc_aux);

/* What one instruction does to control, to the stack and to registers, which have DWARF numbers. */

enum {
	ARCH_REG_FIRST_ARGUMENT = 5,
	ARCH_REG_SECOND_ARGUMENT = 4,
	ARCH_REG_NONE = 0xff,
};

enum flow_kind {
	FLOW_ONWARD,
	FLOW_PADDING,
	FLOW_CALL,
	FLOW_BRANCH, /* to the target, or onward */
	FLOW_JUMP,
	FLOW_END, /* a return or a trap */
};

struct effect {
	struct file_addr address;
	struct file_addr target; /* of a direct call, branch or jump; or 0 */
	struct file_addr slot;   /* the fixed word that an indirect one goes through; or 0 */
	uint64_t constant;       /* what the written register gets, if `sets_constant` */
	int32_t stack_growth;    /* in bytes, by a push or a subtraction */
	uint32_t written_regs;   /* a bit for each */
	enum flow_kind kind;
	uint8_t length;
	uint8_t copied_reg; /* what the written register gets, or ARCH_REG_NONE */
	bool sets_constant;
};

/* False if the bytes do not start with an instruction. */
MUST_USE bool arch_effect(const void *bytes, size_t size, struct file_addr address,
			  struct effect *effect);

/* The lengths of a direct call and of a call through a fixed word. */
#define ARCH_CALL_LENGTHS \
	{                 \
		5, 6      \
	}
