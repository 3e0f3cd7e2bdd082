/* The cumulative records of a run, which are written at widening intervals and at its end. */
#pragma once

#include "counting/points.h"
#include "experiment/experiments.h"
#include "kernel/machine_times.h"
#include "record/output.h"
#include "record/perf_setup.h"

struct totals_writer {
	const struct perf_setup *setup;
	const struct points *points;
	const struct experiments *experiments;
	const struct pauses *pauses;
	struct output *output;
	struct machine_times machine_at_start;

	int64_t due_ns;
};

void totals_tick(struct totals_writer *totals);
void totals_write(const struct totals_writer *totals);
