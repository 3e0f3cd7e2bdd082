/*
 * How the supervisor's threads compete with the program for the processors.
 *
 * A thread of ours that keeps its processor delays each request that wakes there. So where the
 * machine has time to spare, they stand back and work in that time. The tracer thread goes first
 * instead while the program may be waiting for it, and for good once the machine proves crowded.
 */
#pragma once

#include "base/common.h"

enum standing {
	STANDING_AS_GIVEN,
	STANDING_FIRST,
	STANDING_BACK,
};

/* How long our threads have waited for a processor, and would have with a busy thread on each. */
struct queueing {
	int64_t actual_ns, beside_busy_ns;
};

struct precedence {
	enum standing standing;
	int given_nice;
	bool is_crowded;
	int64_t checked_ns;
	struct queueing queueing; /* up to that moment */
};

/* For the first thread, before it starts any other. */
void precedence_init(struct precedence *precedence);
/* For the tracer thread, after each turn of its loop. `is_awaited`: it must not be late. */
void precedence_choose(struct precedence *precedence, bool is_awaited);
/* For a tracer thread that ends. */
void precedence_leave(struct precedence *precedence);

/* Whether the machine has too little time to spare. Pure. */
bool precedence_finds_crowd(struct queueing queueing);
