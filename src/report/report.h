/* The forms in which an analysis is shown. Text from the profile stays text in each of them. */
#pragma once

#include <stdio.h>

#include "analysis/analysis.h"

struct report_options {
	size_t top; /* results for each point */
	/* For the terminal. Asides are contended or hot but useless lines beyond `top`. */
	bool asides, colour, unicode;
};

void report_terminal(FILE *out, const struct analysis *analysis, struct report_options options);
/* The runs, and their counters. */
void report_runs(FILE *out, const struct analysis *analysis);
void report_json(FILE *out, const struct analysis *analysis, struct report_options options);
void report_csv(FILE *out, const struct analysis *analysis, struct report_options options);
void report_html(FILE *out, const struct analysis *analysis, struct report_options options);
