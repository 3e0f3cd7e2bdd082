/*
 * Whether a candidate's visits follow the work when threads are slowed. Pure.
 *
 * It is counted three times. First the program runs freely. Then all threads compute more slowly,
 * while sleeps and the outside keep their pace: work takes the same processor time per visit as
 * before, a timer less, and a turn of an event loop, which finds more waiting, more. Last, only the
 * threads that do not run it are slowed: a spin then fills more of its own threads' time, and a
 * bystander goes on while input and output stall. A candidate is rejected only if it fails twice.
 */
#pragma once

#include "guess/candidates.h"

/* The share of its time that a slowed thread is held. */
#define SLOWING_SHARE 0.75

enum slowing {
	SLOWING_NONE,
	SLOWING_ALL,
	SLOWING_OTHERS,
};

/* All zeroes, to go with a trial that has just begun. */
struct examination {
	enum slowing slowing; /* what the caller must apply */
	bool measuring;       /* the lead-in is over */
	bool repeated;
	struct evidence free;
};

/* Call it after each tick of the trial. True once the candidate has a new standing. */
bool examination_follow(struct examination *examination, struct candidate *candidate,
			struct trial *trial);
