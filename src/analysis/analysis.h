/*
 * What a profile says: a curve for each site and point, ranked, and the reasons for doubt. Pure.
 * An analysis borrows from its profile. Speedups and shares are fractions; NAN is "not known".
 */
#pragma once

#include "profile/profile.h"
#include "stats/estimate.h"

#define INTERVAL_RISK 0.05

struct interval {
	double value, low, high;
};

struct curve_point {
	double line_speedup;
	struct interval gain;
	size_t experiments;
};

/* The one figure that stands for a curve. */
struct quote {
	double line_speedup;
	struct interval gain;
	bool from_slope; /* otherwise it is a point of the curve */
};

enum support {
	SUPPORT_INSUFFICIENT,
	SUPPORT_PARTIAL,
	SUPPORT_COMPLETE,
};

enum verdict {
	VERDICT_UNCLEAR,
	VERDICT_GAIN,      /* a finding */
	VERDICT_NO_GAIN,   /* the interval rules out any gain of note */
	VERDICT_CONTENTION /* the program would be slower */
};

enum pace {
	PACE_OWN,
	PACE_MAYBE_EXTERNAL,
	PACE_EXTERNAL,
};

struct point_summary {
	const struct profile_point *point;
	size_t experiments, baselines, probes; /* the first includes the second */
	double visits;
	double baseline_cost_ns; /* time per visit, or latency */
	enum pace pace;
	double probe_response; /* 1 if the rate fell by the share held, 0 if not at all */
	size_t result_count;
};

struct result {
	const struct profile_site *site;
	const struct point_summary *point;
	ARRAY(struct curve_point) curve; /* ascending, from the baseline at 0 */
	size_t experiments;              /* without baselines */
	struct estimate slope_estimate;
	struct interval slope;
	struct quote quote;
	enum support support;
	enum verdict verdict;
	double sample_share; /* of the samples in scope; for a wait, of all the time waited */
	double phase_share;  /* of the run in which the site is active; 1 without a correction */
	double level_gain, level_from; /* the gain stops growing at this line speedup; or NAN */
};

struct warning {
	char *kind, *message;
};

struct hot_site {
	const struct profile_site *site;
	double share;
};

struct analysis {
	const struct profile *profile;
	ARRAY(const struct run *) runs; /* those that it covers */
	bool paired;                    /* otherwise pooled, as Coz's files must be */
	size_t experiments;
	double time_ns;
	ARRAY(struct point_summary) points;
	ARRAY(struct result) results; /* best first */
	ARRAY(struct hot_site) hot;   /* where the processor samples went, most first */
	ARRAY(struct warning) warnings;
	/* Without results, the first warning says why. `empty`: not even baselines were measured.
	 */
	bool empty;
};

#define ALL_BUILDS "all"

/* `build` is the start of a build id, ALL_BUILDS, or NULL for the build of the latest run. */
void analysis_init(struct analysis *analysis, const struct profile *profile, const char *build);
void analysis_deinit(struct analysis *analysis);

bool result_is_hot_but_useless(const struct result *result);
