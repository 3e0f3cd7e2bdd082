/*
 * The parts of the supervisor, and the way of events through them. Each part is given the others
 * that it uses, and only the loop sees them all. All belong to the tracer thread.
 */
#pragma once

#include "record/points/guess/guess.h"
#include "record/precedence.h"
#include "record/shortlist_maker.h"
#include "record/status_line.h"
#include "record/stops.h"
#include "record/tiers.h"
#include "record/totals.h"
#include "record/trace_output.h"
#include "record/waits.h"

struct recorder {
	const struct record_settings *settings;
	const struct supervisor_link *link;
	struct run_status status;

	/* Those that make events. */
	struct perf_setup setup;
	struct precedence precedence;
	struct threads threads;
	struct event_source source;
	struct sampling sampling;
	struct stacks stacks;
	struct survey survey;
	struct waits waits;
	struct clients clients;
	struct connections connections;
	struct tiers tiers;
	struct tasks tasks;
	struct lineage lineage;
	struct watching watching;

	/* Those that take them. */
	struct event_sink events;
	struct catalog catalog;
	struct ledger ledger;
	struct task_filter task_filter;
	struct experiments experiments;
	struct shortlist_maker shortlist_maker;

	/* Those that act on the program. */
	struct target target;
	struct watchdog watchdog;
	struct tracing tracing;
	struct stops stops;
	struct pauses pauses;
	struct freezes freezes;

	/* Those that find and count its points. */
	int doorbell; /* the reader's eventfd */
	struct worker reader;
	struct symbols *symbols; /* the caller creates it, to start its reading early */
	struct images images;
	struct scans scans;
	struct placing placing;
	struct points points;
	struct trap_kit trap_kit;
	struct marker_points marker_points;
	struct guess guess;

	/* Those that write. */
	struct output output;
	struct trace_output trace;
	struct totals_writer totals;
	struct status_line status_line;

	int64_t ticked_ns;
	bool surveyed, clients_changed;
};

/* `settings`, `link` and `setup` must be there. A failure is left in the status. */
void recorder_init(struct recorder *recorder);
/* After the program has been let go: writes the last records. */
void recorder_deinit(struct recorder *recorder);

/* On the tracer thread, before it takes hold of the program. */
void recorder_start(struct recorder *recorder);
/* Gives each part that works by the clock its turn. */
void recorder_tick(struct recorder *recorder);
