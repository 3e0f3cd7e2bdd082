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
