/* What is specific to x86-64. A port replaces the files named arch*. */
#pragma once

#include "kernel/address.h"

/* Registers by their DWARF numbers. */
enum {
	ARCH_REG_FP = 6,
	ARCH_REG_SP = 7,
	ARCH_REG_IP = 16,
	ARCH_REG_COUNT = 17,
};

/* A thread's user-mode registers and the top of its stack. */
struct stack_copy {
	uint64_t regs[ARCH_REG_COUNT];
	uint32_t known_regs;  /* a bit for each; of a sleeping thread, /proc gives only SP and IP */
	const uint8_t *bytes; /* from SP upwards */
	size_t size;
};
