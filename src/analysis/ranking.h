/* From estimates to results: intervals, support, verdicts and the order in which they are shown. */
#pragma once

#include "analysis/series.h"

enum {
	LEAST_EXPERIMENTS = 5 /* for partial support */
};

/* Fills in the curve, the slope, the support and where the gain levels off. */
void result_describe(struct result *result, const struct site_cells *site, struct estimate slope);
/* Gives each result its verdict, allowing for how many were tested, and sorts them. */
void results_rank(struct analysis *analysis);
