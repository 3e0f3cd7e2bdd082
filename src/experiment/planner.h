/*
 * Chooses the next experiment. A subject is whatever can be sped up, known here only by a small
 * number. Every call is quick, because the tracer makes them.
 */
#pragma once

#include "base/common.h"

enum {
	SPEEDUP_STEPS = 21
}; /* 0 to 100% in steps of 5 */

struct planner_config {
	uint64_t seed;
	const unsigned *fixed_percents; /* any from 0 to 100; with none, the planner chooses */
	size_t fixed_percent_count;
	bool whole_runs; /* each experiment is a run of its own: no probes, and no phases */
};

struct plan {
	enum {
		PLAN_BASELINE,
		PLAN_SPEEDUP,
		PLAN_PROBE
	} kind;
	uint32_t subject;
	unsigned percent; /* of the speedup; for a probe, of the time for which all are held */
};

/* What an experiment measured at one point: time per visit, or latency. */
struct plan_outcome {
	double cost_ns;      /* virtual */
	double real_cost_ns; /* real time per visit */
	uint64_t selected_samples;
	bool latency; /* a latency can improve even where the outside sets the rate */
};

struct planner_leader {
	uint32_t subject;
	double slope;
};

struct planner;

struct planner *planner_create(const struct planner_config *config);
void planner_destroy(struct planner *planner);
/* False if it plans nothing but baselines. */
bool planner_has_trials(const struct planner *planner);

/* The subject was seen running or waiting, for `weight` sample periods. */
void planner_observe(struct planner *planner, uint32_t subject, double weight);
/* False while no subject has been seen. */
MUST_USE bool planner_next(struct planner *planner, struct plan *plan);
/* The outcomes of the last plan, one for each point; a cost of NAN means that a point was idle. A
 * dropped experiment is not reported. */
void planner_report(struct planner *planner, const struct plan_outcome *outcomes, size_t count);
/* False while no subject has shown a gain. */
MUST_USE bool planner_leader(const struct planner *planner, struct planner_leader *leader);
