/* What one instruction does to control, to the stack and to registers, which have DWARF numbers. */
#pragma once

#include "kernel/arch.h"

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
