/* The registers of x86-64, as perf and ptrace give them. */
#pragma once

#include "base/cursor.h"
#include "kernel/arch.h"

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
