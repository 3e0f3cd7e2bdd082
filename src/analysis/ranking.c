#include "analysis/ranking.h"

#include <string.h>

#define HOT_SHARE 0.1
#define COMPLETE_SPEEDUPS 4
#define COMPLETE_REACH 0.75
#define COMPLETE_EXPERIMENTS 8
#define LEAST_SLOPE 0.01     /* of a finding */
#define NEGLIGIBLE_SLOPE 0.1 /* an interval below this is "no gain" */
#define LEVEL_EVIDENCE 12    /* in chi-squared, of a level curve over a straight one */

/* The ceiling lowers the whole interval, so that noise above it does not look like precision. */
static struct interval interval_of(struct estimate estimate, double ceiling, double ceiling_margin)
{
	double value = MIN(estimate.value, ceiling + ceiling_margin / 3);
	double margin = estimate_margin(estimate, INTERVAL_RISK);
	if (!isfinite(margin))
		return (struct interval){value, NAN, NAN};
	return (struct interval){value, value - margin,
				 MIN(value + margin, ceiling + ceiling_margin)};
}

static struct curve_point curve_point_of(const struct cell *cell, enum pace pace)
{
	struct curve_point point = {cell->speedup, {0, 0, 0}, cell->count};
	if (pace != PACE_EXTERNAL)
		point.gain = interval_of(cell->gain, cell->ceiling, cell->ceiling_margin);
	if (point.gain.value < 1)
		point.gain.high = MIN(point.gain.high, 1);
	if (cell->count < 2 || isnan(point.gain.low))
		point.gain.low = point.gain.high = NAN;
	return point;
}

static enum support support_of(const struct result *result)
{
	if (result->experiments < LEAST_EXPERIMENTS || isnan(result->slope.low))
		return SUPPORT_INSUFFICIENT;
	bool complete =
		result->curve.count > COMPLETE_SPEEDUPS &&
		result->curve.items[result->curve.count - 1].line_speedup >= COMPLETE_REACH &&
		result->experiments >= COMPLETE_EXPERIMENTS;
	return complete ? SUPPORT_COMPLETE : SUPPORT_PARTIAL;
}

struct knee {
	double from, gain, misfit;
};

/* The best curve that rises in a straight line until `from` and is level after it. */
static struct knee fit_knee(const struct site_cells *site, const struct result *result, double from)
{
	double xx = 0, xy = 0, yy = 0;
	for (size_t i = 0; i < site->cells.count; i++) {
		const struct curve_point *point = &result->curve.items[i + 1];
		double weight = 1 / (square(site->cells.items[i].gain.error) + square(0.005));
		double x = MIN(point->line_speedup, from), y = point->gain.value;
		xx += weight * x * x;
		xy += weight * x * y;
		yy += weight * y * y;
	}
	return (struct knee){from, from * xy / xx, yy - xy * xy / xx};
}

/* A level needs two points to stand on, and cannot be seen to start before the first. */
static void find_level(struct result *result, const struct site_cells *site)
{
	if (site->cells.count < 3)
		return;
	struct knee straight = fit_knee(site, result, 1), best = straight;
	for (int percent = 5; percent <= 80; percent += 5) {
		double from = percent / 100.0;
		if (from < site->cells.items[0].speedup ||
		    from > site->cells.items[site->cells.count - 2].speedup)
			continue;
		struct knee knee = fit_knee(site, result, from);
		if (knee.misfit < best.misfit)
			best = knee;
	}
	double excess = MAX(best.misfit / (double)(site->cells.count - 2), 1);
	if (best.gain > 0 && (straight.misfit - best.misfit) / excess > LEVEL_EVIDENCE) {
		result->level_gain = best.gain;
		result->level_from = best.from;
	}
}

/* 50% if that has an interval, or else the best measured. */
static const struct curve_point *usual_point(const struct result *result)
{
	const struct curve_point *best = &result->curve.items[1];
	for (const struct curve_point *point = best;
	     point < result->curve.items + result->curve.count; point++) {
		if (point->line_speedup == 0.5 && !isnan(point->gain.low))
			return point;
		if (point->experiments > best->experiments ||
		    (point->experiments == best->experiments &&
		     fabs(point->line_speedup - 0.5) <= fabs(best->line_speedup - 0.5)))
			best = point;
	}
	return best;
}

/* Where the experiments are spread thinly, as Coz's are, one point says less than the slope does.
 */
static struct quote quote_of(const struct result *result)
{
	const struct curve_point *point = usual_point(result);
	const struct interval *slope = &result->slope;
	bool thin = 5 * point->experiments < result->experiments || isnan(point->gain.low) ||
		    (point->line_speedup != 0.5 && result->curve.count > COMPLETE_SPEEDUPS) ||
		    (slope->low > 0 && point->gain.low <= 0);
	if (!thin || isnan(slope->low) || !isnan(result->level_gain))
		return (struct quote){point->line_speedup, point->gain, false};
	double at = MIN(result->curve.items[result->curve.count - 1].line_speedup, 0.5);
	return (struct quote){at, {at * slope->value, at * slope->low, at * slope->high}, true};
}

void result_describe(struct result *result, const struct site_cells *site, struct estimate slope)
{
	ARRAY_PUSH(&result->curve, (struct curve_point){0, {0, 0, 0}, site->baseline.count});
	double highest = 0;
	slope.value = 0;
	ARRAY_EACH(cell, &site->cells) {
		struct curve_point point = curve_point_of(cell, result->point->pace);
		ARRAY_PUSH(&result->curve, point);
		result->experiments += cell->count;
		slope.value += slope_weight(site, cell) * point.gain.value;
		highest += slope_weight(site, cell) * (cell->ceiling + cell->ceiling_margin);
	}
	if (result->point->pace == PACE_EXTERNAL)
		slope.error = 0;
	if (result->experiments < 3)
		slope.error = NAN;
	result->slope_estimate = slope;
	result->slope = interval_of(slope, highest, 0);
	result->support = support_of(result);
	result->level_gain = result->level_from = NAN;
	find_level(result, site);
	result->quote = quote_of(result);
}

/* Bonferroni: among `tested` useless lines, the chance that any is called a finding stays small. */
static enum verdict verdict_of(const struct result *result, size_t tested)
{
	if (result->support == SUPPORT_INSUFFICIENT)
		return VERDICT_UNCLEAR;
	double margin = estimate_margin(result->slope_estimate, INTERVAL_RISK / (double)tested);
	if (result->slope.value > margin && result->slope.low >= LEAST_SLOPE)
		return VERDICT_GAIN;
	if (-result->slope.value > margin && result->slope.high <= -NEGLIGIBLE_SLOPE &&
	    result->quote.gain.high < 0)
		return VERDICT_CONTENTION;
	return result->slope.high < NEGLIGIBLE_SLOPE ? VERDICT_NO_GAIN : VERDICT_UNCLEAR;
}

static int descending(double a, double b)
{
	a = isnan(a) ? -INFINITY : a;
	b = isnan(b) ? -INFINITY : b;
	return (a < b) - (a > b);
}

static int best_first(const void *left, const void *right)
{
	const struct result *a = left, *b = right;
	int orders[] = {
		descending(a->verdict == VERDICT_GAIN, b->verdict == VERDICT_GAIN),
		descending(a->support != SUPPORT_INSUFFICIENT, b->support != SUPPORT_INSUFFICIENT),
		descending(a->slope.low, b->slope.low),
		descending(a->sample_share, b->sample_share),
		strcmp(a->site->location, b->site->location),
		(a->point > b->point) - (a->point < b->point),
	};
	for (size_t i = 0; i < COUNT_OF(orders); i++)
		if (orders[i])
			return orders[i];
	return (a->site > b->site) - (a->site < b->site);
}

void results_rank(struct analysis *analysis)
{
	size_t tested = 0;
	ARRAY_EACH(result, &analysis->results)
		tested += result->support != SUPPORT_INSUFFICIENT;
	ARRAY_EACH(result, &analysis->results) {
		result->verdict = verdict_of(result, tested);
		if (result->verdict != VERDICT_GAIN)
			result->level_gain = result->level_from = NAN;
	}
	if (analysis->results.count > 0)
		qsort(analysis->results.items, analysis->results.count, sizeof(struct result),
		      best_first);
}

bool result_is_hot_but_useless(const struct result *result)
{
	return result->verdict == VERDICT_NO_GAIN && result->sample_share >= HOT_SHARE &&
	       result->point->pace != PACE_EXTERNAL;
}
