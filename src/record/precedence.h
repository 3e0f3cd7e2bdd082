/*
 * How the supervisor's threads compete with the program for the processors.
 *
 * A thread of ours that keeps its processor delays each request that wakes there. So where the
 * machine has time to spare, they stand back and work in that time. The tracer thread goes first
 * instead while the program may be waiting for it, and for good once the machine proves crowded.
 */
#pragma once

#include "os/kernel/proc.h"

enum standing {
	STANDING_AS_GIVEN,
	STANDING_FIRST,
	STANDING_BACK,
};

struct precedence {
	enum standing standing;
	int given_nice;
	bool is_crowded;
	int64_t checked_ns;
	struct thread_times times; /* of all our threads, at that moment */
};

/* For the first thread, before it starts any other. */
void precedence_init(struct precedence *precedence);
/* For the tracer thread, after each turn of its loop. `is_awaited`: it must not be late. */
void precedence_choose(struct precedence *precedence, bool is_awaited);
/* For a tracer thread that ends. */
void precedence_leave(struct precedence *precedence);

/* Whether threads that ran and queued for so long were short of processors. Pure. */
bool precedence_finds_crowd(enum standing standing, struct thread_times times);
