/* One result, as the lines of a table in the terminal. */
#pragma once

#include "report/screen.h"

/* What the rows of one table have in common. */
struct table {
	const struct screen *screen;
	const struct analysis *analysis;
	enum view view;
	double speedup;   /* at which gains are quoted, unless a row says otherwise */
	double full_gain; /* that fills a curve's height */
	bool with_callers;
};

void print_heading(const struct table *table);
void print_row(const struct table *table, const struct result *result, size_t rank);
void print_hot_site(const struct table *table, const struct hot_site *hot, size_t rank);

/* Keeps a column's width, and prints no "-0.0". */
double shown_percent(double fraction);
