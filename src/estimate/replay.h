/*
 * What a faster piece of code would gain, worked out from a trace with no experiment. Pure.
 *
 * A trace becomes a model of what waited for what. An objective says which time is to be shortened.
 * One pass backward from it finds the critical path, and so the slope of everything at once. A pass
 * forward simulates the model with some samples shortened, and gives the gain of a change of any
 * size.
 *
 * Gains and speedups are fractions: a gain of 0.25 takes a quarter off the whole run, the time
 * between visits or the mean latency. docs/method.md has the model and its limits.
 */
#pragma once

#include "estimate/classes.h"
#include "estimate/objective.h"
#include "estimate/prediction.h"
#include "estimate/requests.h"
#include "estimate/service.h"
#include "estimate/workers.h"
#include "model/locks.h"
#include "model/script/alteration.h"
#include "model/timeline/timeline.h"
#include "trace/catalog.h"

struct replay;

/* Both are borrowed. Every number in the trace is in the catalog, or below the processor count. */
struct replay *replay_create(const struct trace *trace, const struct catalog *catalog);
void replay_destroy(struct replay *replay);
const struct locks *replay_locks(const struct replay *replay);
const struct worker_groups *replay_workers(const struct replay *replay);
const struct service_summary *replay_service(const struct replay *replay);
/* Of the clients' requests. The caller frees them. */
MUST_USE struct request_classes replay_request_classes(const struct replay *replay);
/*
 * Gives a group of workers so many threads or connections. False if they take no jobs that could go
 * to others, or are too many pools for that number.
 */
MUST_USE bool replay_resize(const struct replay *replay, uint32_t group, uint32_t size,
			    struct alteration *alteration);
/* The outermost function in scope in which the thread spent most time, or NULL. */
const char *replay_thread_function(const struct replay *replay, uint32_t thread);
/* The most that the program used in any stretch, or its quota if that is less. */
double replay_processors(const struct replay *replay);

/* Those of waits for the outside come after those of work. */
const struct replay_cell *replay_cells(const struct replay *replay, size_t *count);

/* The client's thread that was busiest, or NO_THREAD, and the share of the time that it ran. */
uint32_t replay_busiest_client(const struct replay *replay, double *share);

/* An objective in one replay, which must outlive it. */
struct goal;

/* NULL if the trace has too little of it, such as fewer than two visits. */
struct goal *goal_create(const struct replay *replay, const struct objective *objective);
void goal_destroy(struct goal *goal);

/* From here on, no number of experiments could tell a slope to within 0.1. */
#define MISLEADING_DISTORTION 0.2

struct goal_baseline {
	/* The whole run, the time between visits or the mean latency, less the profiler's share. */
	double time_ns;
	double counted_ns; /* between the visits that were counted, with that share; or NAN */
	double kept_visits;
	double running_share;   /* of the critical path; the rest waits for the outside */
	double displaced_share; /* of the critical path: untraced processes had the processor */
	double clock_share;     /* of the critical path: waits that end at a time of their own */
	/* From 0 to 1: how much runs on during a pause, and so what an experiment may get wrong. */
	double pause_distortion;
};

struct goal_baseline goal_baseline(const struct goal *goal);

/* In all of the run, scaled up for the gaps. A whole run is one. */
double goal_visits(const struct goal *goal);
/* The relative standard error of the baseline's time, from the parts of the run; or NAN. */
double goal_variation(const struct goal *goal);
/* Those of a scope, as they ended; otherwise none. The caller frees the array. */
MUST_USE struct requests goal_requests(const struct goal *goal);
/* How many of a scope's beginnings in the trace had no end. */
double goal_endless(const struct goal *goal);

/* The gain for each unit of a small speedup. Slopes add up, and this costs only the set's size. */
double goal_cell_slope(const struct goal *goal, uint32_t cell);
struct prediction goal_slope(const struct goal *goal, struct cell_set set);

enum {
	CURVE_POINTS = 4
};

static inline double curve_speedup(size_t point)
{
	return (double)(point + 1) / CURVE_POINTS;
}

struct replay_curve {
	struct prediction points[CURVE_POINTS];
	double levels_off_at; /* the speedup past which little more is gained, or NAN */
	bool replayed;        /* or else it is the slope's straight line */
};

/*
 * Ask for all of a view's sets at once. The work is bounded: the sets with the most to gain are
 * replayed, and the others, which are too small to change the critical path much, get their slope.
 */
void goal_curves(const struct goal *goal, const struct cell_set *sets, size_t count,
		 struct replay_curve *curves);

/* The joint gain of a speedup for each cell. It costs a forward pass. */
struct prediction goal_gain(const struct goal *goal, const double *speedups);

/* Against the system as it was recorded, which must be that of the goal. It costs a forward pass.
 */
struct prediction goal_altered_gain(const struct goal *goal, const struct alteration *alteration);

struct critical_span {
	uint32_t thread;
	struct time_range time;
};

struct critical_spans {
	ARRAY_FIELDS(struct critical_span);
};

/* When each thread was on the critical path. The caller frees the array. */
MUST_USE struct critical_spans goal_critical_spans(const struct goal *goal);

/* What a thread did in one slice of time, as shares of the part of it that was kept. */
struct activity_slice {
	float running, queued; /* on a processor, and waiting for one */
	float critical;        /* on the critical path, running or not */
	bool alive;            /* the thread existed, and some of the slice was kept */
};

/* Cuts `range` into `count` equal slices, for each of `threads` in turn. The caller frees them. */
MUST_USE struct activity_slice *goal_activity(const struct goal *goal, struct time_range range,
					      size_t count, const uint32_t *threads,
					      size_t thread_count);
