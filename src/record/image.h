/*
 * A process's program, from one exec to the next: its address space and what counts visits in it.
 * An image is freed by a job of the reader, so it outlives every job that was submitted before.
 */
#pragma once

#include "record/polled.h"
#include "record/tasks.h"
#include "record/traps.h"

struct image {
	struct process *process; /* NULL once the image has ended */
	struct space *space;     /* made by the reader; see recorder.h */
	uint64_t lineage;        /* forks keep it, as they keep the addresses of the code */
	struct program_facts facts;
	bool *placed; /* for each of the user's places: it is counted here, or never can be */
	bool fresh;   /* it was loaded while we watched */
	bool stale;   /* files have been mapped since the last scan began */
	bool scanning;
	bool offered_guess; /* the guessed point has been looked for here */
	unsigned retries;

	ARRAY(struct trap *) traps;
	struct polled polled;
	struct freeze *freeze; /* or NULL */
};

void image_begin(struct recorder *recorder, struct process *process);
void image_fork(struct recorder *recorder, const struct image *parent, struct process *child);
/* Does nothing for a process with no image. */
void image_end(struct recorder *recorder, struct process *process);

void image_map(struct recorder *recorder, struct image *image, const struct mapping *mapping);
