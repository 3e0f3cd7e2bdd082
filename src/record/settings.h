/* What the user asked for. */
#pragma once

#include "causal/window.h"
#include "kernel/perf.h"
#include "kernel/proc.h"
#include "symbols/symbols.h"

struct place_setting {
	enum visit_role role;
	const char *name, *place;
};

enum granularity {
	BY_DEFAULT, /* by line, or by function where there are no line tables */
	BY_LINE,
	BY_FUNCTION,
};

struct record_settings {
	char *const *command; /* NULL when attaching */
	struct ids pids;
	bool follow_forks;

	ARRAY(struct place_setting) places;
	bool fast_count;
	bool end_to_end;
	uint64_t runs;

	const char *fixed_line; /* or NULL */
	ARRAY(unsigned) fixed_percents;
	enum granularity by;
	bool waits;
	struct scope_rules scope;

	const char *output;
	int64_t duration_ns, warmup_ns, period_ns;
	enum perf_source source;
	uint64_t seed;
};
