/*
 * Following new threads, execs and exits by their perf records, where no ptrace stop tells of them:
 * in a program that is not traced at all, and in one that creates too many threads to stop for
 * each. The news comes a tick late, so such a process is never written to.
 */
#pragma once

#include "record/stops.h"

struct lineage {
	struct stops *stops;
	bool seizes; /* new threads are traced, so that they can be paused */
	int64_t checked_ns;
};

/* A lineage listener of the event source, whose context is the lineage. */
void lineage_take(void *context, struct thread *thread, const struct perf_record *record);
/* Now and then, forgets the processes whose end left no record. */
void lineage_tick(struct lineage *lineage);
