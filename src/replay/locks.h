/*
 * The locks that threads were seen to wait for. Pure.
 *
 * Futex words that are awaited at the same place are one lock, as the shards of a table are, and so
 * are places that await the same word. What is called there tells a lock from a condition or a
 * barrier. For a plain futex or a semaphore, the threads that end the waits must also wait.
 */
#pragma once

#include "replay/graph.h"

#define NO_LOCK_SITE UINT32_MAX

enum {
	MOST_LOCKS = 64
};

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
 * The graph has its sightings. This marks the steps that waited for each lock, and takes back what
 * was assumed of them as handovers of work: nobody waits for a thread to take a lock.
 */
void locks_find(struct locks *locks, struct graph *graph, const struct trace *trace,
		const struct catalog *catalog);
void locks_deinit(struct locks *locks);

/*
 * For each lock, from index 1: the share of its hold that a speedup for each cell saves; or 0 if
 * the change is not confined to code that holds it.
 */
void locks_weigh_change(const struct locks *locks, const struct graph *graph, const float *speedups,
			float shares[static MOST_LOCKS + 1]);
