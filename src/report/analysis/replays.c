#include "report/analysis/replays.h"

#include <string.h>

void replays_add(struct replays *replays, const struct run *run)
{
	if (run->trace.stretches.count == 0)
		return;
	struct replayed_run added = {.run = run,
				     .replay = replay_create(&run->trace, &run->catalog),
				     .index = replays->runs.count,
				     .first_cell = replays->cell_time_ns.count};
	added.locks = replay_locks(added.replay);
	added.cells = replay_cells(added.replay, &added.cell_count);
	for (size_t i = 0; i < added.cell_count; i++) {
		const struct replay_cell *cell = &added.cells[i];
		ARRAY_PUSH(&replays->cell_time_ns, cell->time_ns);
		ARRAY_PUSH(&replays->cell_variances, cell_variance(cell));
	}
	ARRAY_PUSH(&replays->runs, added);
	replays->time_ns += (double)run->trace.time.end_ns - (double)run->trace.time.start_ns;
	replays->kept_ns += (double)trace_kept_ns(&run->trace);
}

void replays_deinit(struct replays *replays)
{
	ARRAY_EACH(run, &replays->runs)
		replay_destroy(run->replay);
	ARRAY_FREE(&replays->runs);
	ARRAY_FREE(&replays->cell_time_ns);
	ARRAY_FREE(&replays->cell_variances);
}

void alterations_deinit(struct alterations *alterations)
{
	ARRAY_EACH(alteration, alterations) {
		ARRAY_FREE(&alteration->sizes);
		ARRAY_FREE(&alteration->groups);
	}
	ARRAY_FREE(alterations);
}

static void add_count(struct objective *objective, const struct totals *totals, const char *name)
{
	ARRAY_EACH(visits, &totals->visits)
		if (strcmp(visits->name, name) == 0 && visits->count > 0 &&
		    !totals->visits_estimated)
			objective->counted_ns =
				(totals->guess_ns ?: totals->time_ns) / (double)visits->count;
	objective->cost_share = fmin(fmax(totals->cost_share, 0), 0.5);
}

/* False if the run has no such point. */
static bool aim_at(struct objective *objective, const struct run *run,
		   const struct profile_point *point)
{
	objective->kind = !point                                 ? OBJECTIVE_WHOLE_RUN
			  : strcmp(point->name, WORK_POINT) == 0 ? OBJECTIVE_WORK
			  : point->latency                       ? OBJECTIVE_LATENCY
								 : OBJECTIVE_THROUGHPUT;
	if (!point)
		return run->trace.has_start && run->trace.has_end;
	objective->point = REQUESTS_POINT;
	if (objective->kind == OBJECTIVE_WORK || point_is_requests(point))
		return true;
	for (objective->point = 0; objective->point < run->catalog.points.count;
	     objective->point++) {
		const struct catalog_point *known = &run->catalog.points.items[objective->point];
		if (known->is_scope == point->latency && strcmp(known->name, point->name) == 0) {
			if (known->guessed && !run->totals.is_of_more)
				add_count(objective, &run->totals, point->name);
			return true;
		}
	}
	return false;
}

static void weigh_runs(struct goals *goals)
{
	double all_ns = 0;
	ARRAY_EACH(each, &goals->runs) {
		struct goal_baseline own = goal_baseline(each->goal);
		double visits = MAX(own.kept_visits, 1);
		each->weight = MAX(own.time_ns, 1) * visits;
		all_ns += each->weight;
		goals->baseline.kept_visits += visits;
		goals->baseline.counted_ns += own.counted_ns * visits;
	}
	goals->baseline.counted_ns /= goals->baseline.kept_visits;
	goals->baseline.time_ns = all_ns / goals->baseline.kept_visits;
	ARRAY_EACH(each, &goals->runs) {
		each->weight /= all_ns;
		struct goal_baseline own = goal_baseline(each->goal);
		goals->baseline.running_share += each->weight * own.running_share;
		goals->baseline.clock_share += each->weight * own.clock_share;
		goals->baseline.displaced_share += each->weight * own.displaced_share;
		goals->baseline.pause_distortion += each->weight * own.pause_distortion;
	}
}

void goals_init(struct goals *goals, const struct replays *replays,
		const struct profile_point *point, double quantile,
		const struct alteration *alterations)
{
	*goals = (struct goals){0};
	ARRAY_EACH(run, &replays->runs) {
		struct objective objective = {.quantile = quantile,
					      .alteration = alterations ? &alterations[run->index]
									: NULL};
		struct goal *goal = aim_at(&objective, run->run, point)
					    ? goal_create(run->replay, &objective)
					    : NULL;
		if (goal)
			ARRAY_PUSH(&goals->runs, (struct run_goal){run, goal, 0});
	}
	if (goals->runs.count == 0)
		return;
	weigh_runs(goals);
	goals->cell_slopes = xcalloc(replays->cell_time_ns.count, sizeof *goals->cell_slopes);
	ARRAY_EACH(each, &goals->runs)
		for (uint32_t cell = 0; cell < each->run->cell_count; cell++)
			goals->cell_slopes[each->run->first_cell + cell] =
				each->weight * goal_cell_slope(each->goal, cell);
}

void goals_deinit(struct goals *goals)
{
	ARRAY_EACH(each, &goals->runs)
		goal_destroy(each->goal);
	ARRAY_FREE(&goals->runs);
	free(goals->cell_slopes);
}

/* Weighted sums over the runs. A run that is never added counts as a gain of exactly 0. */
struct blend {
	double value, squares, noise_variance, model_error, freedom;
	unsigned doubts;
};

static void blend_add(struct blend *blend, struct prediction own, double weight)
{
	blend->value += weight * own.gain.value;
	blend->squares += weight * square(own.gain.value);
	blend->noise_variance +=
		square(weight) * (square(own.gain.error) - square(own.model_error));
	blend->model_error += weight * own.model_error;
	blend->freedom += own.gain.freedom;
	blend->doubts |= own.doubts;
}

/* More runs shrink the noise, unless they disagree. They never shrink the model's error. */
static struct prediction blend_result(const struct blend *blend, size_t runs)
{
	double between =
		runs > 1 ? (blend->squares - square(blend->value)) / (double)(runs - 1) : 0;
	double variance = MAX(MAX(between, 0), blend->noise_variance) + square(blend->model_error);
	return (struct prediction){
		{blend->value, sqrt(variance), blend->freedom}, blend->model_error, blend->doubts};
}

struct forecast_blend {
	struct blend slope, points[CURVE_POINTS];
	double level_sum, level_weight, weight;
	bool any_straight;
};

static void forecast_add(struct forecast_blend *blend, const struct run_goal *run,
			 struct cell_set set, const struct replay_curve *curve)
{
	blend_add(&blend->slope, goal_slope(run->goal, set), run->weight);
	for (size_t i = 0; i < CURVE_POINTS; i++)
		blend_add(&blend->points[i], curve->points[i], run->weight);
	blend->weight += run->weight;
	blend->any_straight |= !curve->replayed;
	if (!isnan(curve->levels_off_at)) {
		blend->level_sum += run->weight * curve->levels_off_at;
		blend->level_weight += run->weight;
	}
}

/* Appends the set's cells of that run, by the run's own numbers, and returns how many. */
static size_t take_own_cells(struct cell_set *rest, const struct replayed_run *run, uint32_t *own)
{
	size_t count = 0;
	for (; rest->count > 0 && *rest->cells < run->first_cell + run->cell_count;
	     rest->cells++, rest->count--)
		if (*rest->cells >= run->first_cell)
			own[count++] = *rest->cells - (uint32_t)run->first_cell;
	return count;
}

/* `rests` are what the earlier runs have left of each set. */
static void forecast_run(const struct run_goal *run, struct cell_set *rests, size_t count,
			 struct forecast_blend *blends)
{
	size_t most_cells = 0;
	for (size_t i = 0; i < count; i++)
		most_cells += MIN(rests[i].count, run->run->cell_count);
	AUTO_FREE uint32_t *cells = xcalloc(most_cells, sizeof *cells);
	AUTO_FREE struct cell_set *sets = xcalloc(count, sizeof *sets);
	for (size_t i = 0, used = 0; i < count; used += sets[i++].count)
		sets[i] = (struct cell_set){cells + used,
					    take_own_cells(&rests[i], run->run, cells + used)};

	AUTO_FREE struct replay_curve *curves = xcalloc(count, sizeof *curves);
	goal_curves(run->goal, sets, count, curves);
	for (size_t i = 0; i < count; i++)
		if (sets[i].count > 0)
			forecast_add(&blends[i], run, sets[i], &curves[i]);
}

struct forecast *goals_forecast(const struct goals *goals, const struct cell_set *sets,
				size_t count)
{
	AUTO_FREE struct forecast_blend *blends = xcalloc(count, sizeof *blends);
	AUTO_FREE struct cell_set *rests = xmemdup(sets, count * sizeof *sets);
	ARRAY_EACH(run, &goals->runs)
		forecast_run(run, rests, count, blends);

	struct forecast *forecasts = xcalloc(count, sizeof *forecasts);
	for (size_t i = 0; i < count; i++) {
		const struct forecast_blend *blend = &blends[i];
		struct replay_curve *curve = &forecasts[i].curve;
		forecasts[i].slope = blend_result(&blend->slope, goals->runs.count);
		for (size_t k = 0; k < CURVE_POINTS; k++)
			curve->points[k] = blend_result(&blend->points[k], goals->runs.count);
		curve->replayed = !blend->any_straight;
		curve->levels_off_at = blend->level_weight > blend->weight / 2
					       ? blend->level_sum / blend->level_weight
					       : NAN;
	}
	return forecasts;
}

struct prediction goals_gain(const struct goals *goals, const double *speedups)
{
	struct blend blend = {0};
	ARRAY_EACH(each, &goals->runs)
		blend_add(&blend, goal_gain(each->goal, speedups + each->run->first_cell),
			  each->weight);
	return blend_result(&blend, goals->runs.count);
}

struct prediction goals_altered_gain(const struct goals *goals,
				     const struct alteration *alterations)
{
	struct blend blend = {0};
	ARRAY_EACH(each, &goals->runs)
		blend_add(&blend, goal_altered_gain(each->goal, &alterations[each->run->index]),
			  each->weight);
	return blend_result(&blend, goals->runs.count);
}
