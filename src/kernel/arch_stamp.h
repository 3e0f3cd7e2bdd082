/* The time stamp counter, as the events of coztrace.h record it, and its relation to our clock. */
#pragma once

#include "base/common.h"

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
