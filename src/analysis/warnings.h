/* What a reader should know before trusting the results, and why there are none. */
#pragma once

#include "analysis/analysis.h"

/* Call this when the results are ranked. Sets `empty` too. */
void warnings_collect(struct analysis *analysis);
/* A warning that repeats an earlier one is left out. */
PRINTF_LIKE(3) void warn(struct analysis *analysis, const char *kind, const char *format, ...);

/* Adds the one warning that says why there are no results. */
void explain_emptiness(struct analysis *analysis);

static inline const char *plural(double count)
{
	return count == 1 ? "" : "s";
}
