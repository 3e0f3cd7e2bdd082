/* The events that every traced thread carries, chosen by trying what this machine allows. */
#pragma once

#include "kernel/perf_record.h"
#include "kernel/watch.h"
#include "record/settings.h"

enum watched {
	WATCHED_SAMPLES,
	WATCHED_WAKINGS,
	WATCHED_WAIT_STACKS,
	/* The rest are only for the report, and are left out when descriptors are short. */
	WATCHED_TASK_CLOCK,
	WATCHED_CYCLES,
	WATCHED_INSTRUCTIONS,
	WATCHED_COUNT,
};

struct watching {
	struct rings rings;
	struct watch *watches[WATCHED_COUNT]; /* NULL where unavailable */
	bool counters_left_out;
	bool kernel; /* time in the kernel is sampled too */
	int tracefs; /* or -1 */
	struct waking_layout waking_layout;
	size_t descriptor_limit;
};

MUST_USE struct error *watching_init(struct watching *watching,
				     const struct record_settings *settings);
void watching_deinit(struct watching *watching);

/* Checks that this many running threads can be watched with `points` more events on each. */
MUST_USE struct error *watching_plan(struct watching *watching, size_t threads, size_t points);
MUST_USE struct error *watching_add(struct watching *watching, pid_t tid, bool stopped);
/* Takes the events off all threads. */
void watching_clear(struct watching *watching);
