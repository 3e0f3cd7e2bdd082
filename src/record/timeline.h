/* Merges the rings and the markers' events by time, and tells each to the part that it concerns. */
#pragma once

#include "base/array.h"
#include "kernel/perf_record.h"

struct recorder;
struct marker;

struct happening {
	size_t order; /* breaks ties */
	size_t processor;
	const struct marker *marker; /* if set, the record holds only a time */
	struct perf_record record;
};

struct timeline {
	ARRAY(struct happening) batch;
	int64_t stolen_ns; /* from running threads, by a hypervisor */
	pid_t own_pid;
};

/* Brings the recorder, and its `now_ns`, up to the present. */
void timeline_catch_up(struct recorder *recorder);
/* The processor time of traced threads in turns that have ended, less what was stolen. */
int64_t timeline_busy_ns(const struct recorder *recorder);
void timeline_add_marker(struct timeline *timeline, const struct marker *marker, int64_t time_ns,
			 size_t processor);
