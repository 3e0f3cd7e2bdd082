/*
 * What a trace leaves open, for any change at all. Pure. Each doubt has an extent from 0 to 1: the
 * share of a change's greatest possible gain by which the estimate may be wrong for that reason.
 */
#pragma once

#include "replay/critical_path.h"
#include "replay/prediction.h"
#include "replay/yardstick.h"

struct doubts {
	double guessed, spins, unseen, shared, lost;
	double proxy; /* for a change that is in only some of the threads */
	double run_ns, busy_ns;
	double *thread_ns; /* on a processor, by thread */
	size_t thread_count;
};

/* `steps` are shares of the objective. */
void doubts_init(struct doubts *doubts, const struct graph *graph, const struct catalog *catalog,
		 const struct yardstick *yardstick, const struct criticality *steps);
void doubts_deinit(struct doubts *doubts);

/* How large a change is. */
struct reach {
	double saved_share;  /* the processor time that it saves over the run's length, at most 1 */
	double absent_share; /* of all processor time: that of the threads that it is not in */
};

/* For the given cells at their speedups, which are all 1 if that is NULL. */
struct reach doubts_reach(const struct doubts *doubts, const struct graph *graph,
			  struct cell_set set, const double *speedups);
/* Widens a prediction for `speedup` times that change, and names the doubts that matter. */
void doubts_apply(const struct doubts *doubts, struct reach reach, double speedup,
		  struct prediction *prediction);
/* The same for one doubt, by which the gain may be off by `extent`. */
void prediction_doubt(struct prediction *prediction, enum doubt doubt, double extent);
