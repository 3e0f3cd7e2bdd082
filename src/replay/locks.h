/*
 * The locks that threads were seen to wait for. Pure.
 *
 * Futex words that are awaited at the same place are one lock, as the shards of a table are, and so
 * are places that await the same word. What is called there tells a lock from a condition or a
 * barrier. For a plain futex or a semaphore, the threads that end the waits must also wait.
 */
#pragma once

#include "replay/replay.h"

#define NO_LOCK_SITE UINT32_MAX

/* The waits for a lock at one place. */
struct lock_taker {
	uint32_t site; /* a line, or a function where there are none; or NO_LOCK_SITE */
	double waited_ns;
};

struct lock {
	const char *variable;            /* or NULL */
	ARRAY(struct lock_taker) takers; /* longest first */
	double waited_ns;
	bool *held; /* for each stack of the catalog: whether it runs, or waits, with the lock held
		     */
};

struct locks {
	ARRAY_FIELDS(struct lock); /* most awaited first */
};

/*
 * Call it after replay_add_waits(), and before making any goal. It also takes back what the replay
 * assumed of these waits as handovers of work: nobody waits for a thread to take a lock.
 */
void locks_find(struct locks *locks, struct replay *replay);
void locks_deinit(struct locks *locks);
