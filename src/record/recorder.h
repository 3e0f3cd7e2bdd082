/*
 * The supervisor's state. It all belongs to the tracer thread, except that `symbols` and the spaces
 * made from it belong to the `reader` while that has jobs pending.
 */
#pragma once

#include "base/table.h"
#include "base/worker.h"
#include "causal/ledger.h"
#include "kernel/machine_times.h"
#include "process/supervisor_link.h"
#include "record/experiments.h"
#include "record/guess.h"
#include "record/output.h"
#include "record/points.h"
#include "record/samples.h"
#include "record/tasks.h"
#include "record/timeline.h"
#include "record/waits.h"
#include "record/watching.h"

#define TICK_NS MILLISECOND

struct recorder {
	const struct record_settings *settings;
	const struct supervisor_link *link;
	int64_t started_ns;
	struct machine_times machine_at_start;
	int64_t now_ns; /* events up to here are in the ledger */
	bool finishing;
	struct error *failure;

	struct worker reader;   /* debug data */
	struct worker writer;   /* the profile and standard error */
	struct worker surveyor; /* the program's descriptors */
	struct symbols *symbols;

	struct watching watching;
	struct timeline timeline;
	struct ledger ledger;
	struct tasks tasks;
	struct points points;
	struct guess guess;
	struct samples samples;
	struct waits waits;
	struct experiments experiments;
	struct output output;
};

/* Ends the recording, and not the program. NULL does nothing. */
void recorder_fail(struct recorder *recorder, struct error *error);
