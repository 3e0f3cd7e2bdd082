#include "estimate/goal.h"

/* A replay that is further than this from the recording is no guide to its latency or its length.
 */
#define TELLING_MISFIT 0.1

/* Forward passes take about so many segments, in spans from all over the run. */
enum {
	TRIAL_SEGMENTS = 128 * 1024
};

/* What the spans cost as the program was, scaled. */
struct costs {
	double *spans_ns;
	double total_ns, count, misfit_ns;
	double unmeasured_ns; /* of a rate: the time before the first progress and after the last */
	struct pace_meter meter;
	struct cell_slope *parts;
};

static size_t batch_of(const struct goal *goal, int64_t time_ns)
{
	const struct weighted_span *spans = goal->target.spans.items;
	struct time_range time = {spans[0].span.time.start_ns,
				  spans[goal->target.spans.count - 1].span.time.end_ns + 1};
	double place = (double)(time_ns - time.start_ns) / time_range_length(time);
	return (size_t)CLAMP(place * BATCHES, 0, BATCHES - 1);
}

/* Adds the worth of a span's steps, times `cost_ns`, to their segments and to their parts. */
static void add_worth(struct goal *goal, const struct span_cost *cost,
		      const struct step_worth *worth, double cost_ns, struct cell_slope *parts)
{
	const struct replay_span *span = cost->span;
	uint32_t at = 0;
	for (uint32_t i = span->first_segment; i < span->end_segment; i++) {
		struct criticality *segment = &goal->segments[i];
		size_t batch = batch_of(goal, model_segment(cost->model, i)->end_ns);
		for (; at <= cost->script.ends[i - span->first_segment]; at++) {
			const struct step *step = &cost->script.steps.items[at];
			float time_ns = (float)(cost_ns * worth[at].time_ns);
			if (step->kind == STEP_RUN && step->part)
				segment->work += time_ns;
			else
				segment->wait += time_ns;
			if (step->kind == STEP_RUN)
				segment->weight = worth[at].weight;
			parts[step->part].batches[batch] += time_ns;
		}
	}
}

static void pass_backward(struct goal *goal, size_t index, struct schedule *schedule,
			  struct costs *costs)
{
	const struct model *model = &goal->replay->model;
	const struct weighted_span *weighted = &goal->target.spans.items[index];
	const struct replay_span *span = &weighted->span;
	struct span_cost cost;
	span_cost_init(&cost, model, &goal->target, span, READING_LIKELY, schedule);
	AUTO_FREE struct step_worth *worth = span_cost_critical_path(&cost, schedule);
	double measured_ns = 0;
	if (worth) {
		costs->spans_ns[index] = weighted->scale * cost.cost_ns;
		costs->total_ns += costs->spans_ns[index];
		costs->misfit_ns +=
			costs->spans_ns[index] * span_cost_misfit(&cost, &goal->target, worth);
		costs->count += weighted->scale * cost.count;
		add_worth(goal, &cost, worth, costs->spans_ns[index], costs->parts);
		measured_ns = (double)(model_segment(model, span->end_segment - 1)->end_ns -
				       model_segment(model, span->first_segment)->end_ns);
		pace_meter_add(&costs->meter, &goal->target, &cost, schedule, weighted->scale);
	}
	costs->unmeasured_ns += weighted->scale * (time_range_length(span->time) - measured_ns);
	span_cost_deinit(&cost);
}

/* A segment's `work` includes what displaced it, but not the brief turns that it yielded. */
static double displaced_part(const struct timeline_segment *segment,
			     const struct criticality *critical)
{
	double lost_ns = (double)segment->displaced_ns + segment->yielded_ns;
	return lost_ns > 0
		       ? critical->work * lost_ns / MAX(segment->work_ns + segment->displaced_ns, 1)
		       : 0;
}

/* The time that a woken thread takes to run is the program's own, unless the outside woke it. */
static double own_part(const struct model *model, uint32_t number,
		       const struct criticality *critical)
{
	const struct timeline_segment *segment = model_segment(model, number);
	if (timeline_track_of(&model->timeline, number)->outside)
		return 0;
	bool is_inside = segment_awaits_program(&model->timeline, segment) ||
			 model_resource_of(model, number)->class == WAITS_BY_POLLING;
	return critical->work + (is_inside ? critical->wait : 0);
}

/* Looks are few, so a wait's slope lies where its group's waits did, and not where it was seen. */
static void attribute_samples(struct goal *goal, const struct cell_slope *parts, double whole_ns)
{
	const struct model *model = &goal->replay->model;
	const struct timeline *timeline = &model->timeline;
	for (size_t i = 1; i < model->parts.count; i++)
		goal->untried_slopes[i] = (float)(cell_slope_sum(&parts[i]) / whole_ns);
	for (size_t i = 0; i < timeline->samples.count; i++) {
		const struct timeline_sample *sample = &timeline->samples.items[i];
		if (sample->segment == NO_SEGMENT)
			continue;
		uint32_t part = model->sample_parts[i].part;
		struct cell_slope *cell = &goal->cells[sample->cell];
		float share = model->sample_parts[i].share,
		      slope = goal->untried_slopes[part] * share;
		cell->variance +=
			slope * slope *
			(1 - timeline->groups.items[timeline_group_of(timeline, sample)].certainty);
		if (timeline->cells.items[sample->cell].kind == CELL_WORK)
			cell->batches[batch_of(goal, sample->time_ns)] += slope;
		else
			for (size_t batch = 0; batch < BATCHES; batch++)
				cell->batches[batch] +=
					(float)(parts[part].batches[batch] / whole_ns) * share;
	}
}

/* A wait for a clock has the worth of its whole time, which only the other requests' cancel. */
static void batch_latencies(struct goal *goal)
{
	const struct timeline *timeline = &goal->replay->model.timeline;
	double batches_ns[BATCHES] = {0}, all_ns = 1;
	ARRAY_EACH(visit, &timeline->visits) {
		if (visit->point != goal->objective.point || visit->begin == NO_SEGMENT)
			continue;
		double time_ns = goal->target.marks[visit->segment] *
				 (double)(visit->time_ns - timeline_end_ns(timeline, visit->begin));
		batches_ns[batch_of(goal, visit->time_ns)] += time_ns;
		all_ns += time_ns;
	}
	for (size_t i = 0; i < BATCHES; i++)
		goal->batches[i] = batches_ns[i] / all_ns;
}

/* From here on, the worth of segments is in shares of the whole cost. */
static void attribute(struct goal *goal, const struct cell_slope *parts, double whole_ns)
{
	const struct timeline *timeline = &goal->replay->model.timeline;
	for (uint32_t i = 0; i < timeline->segments.count; i++) {
		const struct timeline_segment *segment = &timeline->segments.items[i];
		struct criticality *critical = &goal->segments[i];
		critical->work /= (float)whole_ns;
		critical->wait /= (float)whole_ns;
		goal->batches[batch_of(goal, segment->end_ns)] += critical->work + critical->wait;
		goal->baseline.running_share += own_part(&goal->replay->model, i, critical);
		const struct resource *resource = model_resource_of(&goal->replay->model, i);
		if (resource->kinds[READING_LIKELY] == RESOURCE_CLOCK)
			goal->baseline.clock_share += critical->wait;
		goal->may_be_paced |= resource->kinds[READING_TIGHT] == RESOURCE_CLOCK &&
				      resource->kinds[READING_LIKELY] != RESOURCE_CLOCK;
		goal->has_critical_polls |=
			resource->class == WAITS_BY_POLLING && critical->wait > 0;
		goal->baseline.displaced_share += displaced_part(segment, critical);
	}
	goal->baseline.running_share = CLAMP(goal->baseline.running_share, 0, 1);
	goal->baseline.displaced_share = CLAMP(goal->baseline.displaced_share, 0, 1);
	if (goal->objective.kind == OBJECTIVE_LATENCY)
		batch_latencies(goal);
	attribute_samples(goal, parts, whole_ns);
}

static void add_trial(struct goal *goal, const struct replay_span *span, double share,
		      struct schedule *schedule)
{
	const struct model *model = &goal->replay->model;
	struct trial_span trial = {.share = share};
	for (enum model_reading reading = READINGS; reading-- > 0;)
		if (reading == READING_LIKELY || script_differs(model, span, reading))
			span_cost_init(&trial.readings[reading], model, &goal->target, span,
				       reading, schedule);
	const struct span_cost *likely = &trial.readings[READING_LIKELY];
	AUTO_FREE struct step_worth *worth = span_cost_critical_path(likely, schedule);
	for (size_t i = 0; worth && i < likely->script.steps.count; i++)
		goal->untried_slopes[likely->script.steps.items[i].part] -=
			(float)(share * worth[i].time_ns);
	ARRAY_PUSH(&goal->trials, trial);
}

/* All spans if they are short enough, or else those at equal distances in the cost. */
static void choose_trials(struct goal *goal, const struct costs *costs, double whole_ns,
			  struct schedule *schedule)
{
	size_t count = goal->target.spans.count, segments = 0;
	ARRAY_EACH(weighted, &goal->target.spans)
		segments += weighted->span.end_segment - weighted->span.first_segment;
	double picks = ceil((double)count * TRIAL_SEGMENTS / (double)segments), passed = 0.5;
	for (size_t i = 0; i < count; i++) {
		double own_ns = costs->spans_ns[i], before = floor(passed);
		passed += picks * own_ns / costs->total_ns;
		double stands_for_ns = picks >= (double)count
					       ? own_ns
					       : (floor(passed) - before) * costs->total_ns / picks;
		if (stands_for_ns > 0)
			add_trial(goal, &goal->target.spans.items[i].span, stands_for_ns / whole_ns,
				  schedule);
	}
}

/* The load between the bursts is that of the whole recording, and says nothing of a part. */
static void find_pace(struct goal *goal, const struct pace_meter *meter, bool is_part)
{
	const struct replay *replay = goal->replay;
	struct surroundings around = replay->trace->surroundings;
	around.bare_load.user = is_part ? 0 : around.bare_load.user;
	double user_slope = 0;
	for (size_t i = 0; i < replay->model.timeline.cells.count; i++)
		if (cell_is_user_work(replay->catalog, &replay->model.timeline.cells.items[i]))
			user_slope += cell_slope_sum(&goal->cells[i]);
	const struct objective *objective = &goal->objective;
	if (objective->counted_ns <= 0 || replay->service.requests == 0 ||
	    replay->model.timeline.stretches.count < 2) {
		goal->pace = bare_pace_find(meter, &replay->loads, &around, user_slope);
		goal->baseline.time_ns /= goal->pace.user_factor;
		return;
	}
	double bare_ns = objective->counted_ns *
			 (replay->service.clients_wait ? 1 - objective->cost_share : 1);
	goal->pace = bare_pace_of_count(
		meter, &replay->loads,
		replay->service.clients_wait ? goal->baseline.time_ns / bare_ns : 1, user_slope);
	goal->baseline.time_ns = objective->alteration ? goal->baseline.time_ns : bare_ns;
}

static double recorded_latency_ns(const struct goal *goal)
{
	struct requests requests = goal_requests(goal);
	double mean_ns = requests_mean(&requests, (struct ranks){0, 1}, NULL);
	ARRAY_FREE(&requests);
	return mean_ns;
}

static bool sum_up(struct goal *goal, const struct objective *objective, const struct costs *costs,
		   struct schedule *schedule)
{
	const struct replay_target *target = &goal->target;
	enum objective_kind kind = objective->kind;
	double whole_ns = costs->total_ns + (target->by_proxy ? costs->unmeasured_ns : 0);
	bool counts_marks = target->is_rate && !target->by_proxy;
	goal->misfit = objective->alteration ? 0 : MIN(fabs(costs->misfit_ns / costs->total_ns), 1);
	goal->is_sample = kind != OBJECTIVE_WHOLE_RUN || target->by_proxy;
	goal->baseline.time_ns = whole_ns / (counts_marks ? costs->count : target->visits);
	goal->baseline.counted_ns = objective->alteration ? NAN : objective->counted_ns ?: NAN;
	goal->baseline.kept_visits = kind == OBJECTIVE_WORK ? costs->count : target->kept_visits;
	attribute(goal, costs->parts, whole_ns);
	find_pace(goal, &costs->meter, objective->within != NULL);
	if (kind == OBJECTIVE_LATENCY && goal->misfit > TELLING_MISFIT)
		goal->baseline.time_ns = recorded_latency_ns(goal);
	if (!goal->is_sample && goal->misfit > TELLING_MISFIT)
		goal->baseline.time_ns /= 1 + costs->misfit_ns / costs->total_ns;
	if (goal->tail.quantile)
		goal->baseline.time_ns = requests_quantile(&goal->tail.all, goal->tail.quantile);
	else
		choose_trials(goal, costs, whole_ns, schedule);
	return isfinite(goal->baseline.time_ns);
}

static bool pass_over_spans(struct goal *goal, const struct objective *objective,
			    struct schedule *schedule)
{
	size_t count = goal->target.spans.count;
	AUTO_FREE double *spans_ns = xcalloc(count + 1, sizeof *spans_ns);
	AUTO_FREE struct cell_slope *parts =
		xcalloc(goal->replay->model.parts.count, sizeof *parts);
	struct costs costs = {.spans_ns = spans_ns, .parts = parts};
	pace_meter_init(&costs.meter, &goal->replay->model.timeline, goal->replay->catalog);
	for (size_t i = 0; i < count; i++)
		pass_backward(goal, i, schedule, &costs);
	bool measurable = costs.total_ns >= 1 && sum_up(goal, objective, &costs, schedule);
	pace_meter_deinit(&costs.meter);
	return measurable;
}

static void weigh_surroundings(struct goal *goal, enum objective_kind kind)
{
	const struct replay *replay = goal->replay;
	const struct surroundings *around = &replay->trace->surroundings;
	struct goal_baseline *baseline = &goal->baseline;
	goal->doubts = doubts_find(&replay->model, &replay->loads, &goal->target, goal->segments);
	goal->doubts.misfit = goal->misfit;
	doubts_add_surroundings(&goal->doubts, around, baseline->running_share);
	const struct alteration *alteration = goal->objective.alteration;
	if (kind != OBJECTIVE_LATENCY && !(alteration && alteration->processors > 0))
		quota_limit_init(&goal->quota, &replay->model, replay->trace, &replay->loads,
				 &goal->target, baseline->displaced_share);
	double clients = replay->loads.clients_ns / replay->loads.run_ns;
	double clocks = goal->has_critical_polls ? 1 : MAX(baseline->clock_share, 0);
	baseline->pause_distortion =
		MIN(baseline->displaced_share + around->throttled_share + clients + clocks, 1);
}

struct goal *goal_create(const struct replay *replay, const struct objective *objective)
{
	const struct timeline *timeline = &replay->model.timeline;
	struct goal *goal = NEW(struct goal);
	goal->replay = replay;
	goal->segments = xcalloc(timeline->segments.count + 1, sizeof *goal->segments);
	goal->cells = xcalloc(timeline->cells.count + 1, sizeof *goal->cells);
	goal->untried_slopes = xcalloc(replay->model.parts.count, sizeof *goal->untried_slopes);
	goal->known_curves = NEW(struct known_curves);
	target_init(&goal->target, &replay->model, replay->trace, objective);
	goal->objective = *objective;
	goal->objective.within = NULL;
	struct requests requests = objective->quantile ? goal_requests(goal) : (struct requests){0};
	if (requests.count > 0)
		tail_init(&goal->tail, objective->quantile, requests, &replay->model,
			  &goal->target);
	struct schedule schedule = {0};
	bool measurable = pass_over_spans(goal, objective, &schedule);
	schedule_deinit(&schedule);
	if (!measurable) {
		goal_destroy(goal);
		return NULL;
	}
	weigh_surroundings(goal, objective->kind);
	return goal;
}

void goal_destroy(struct goal *goal)
{
	if (!goal)
		return;
	ARRAY_EACH(trial, &goal->trials)
		for (size_t reading = 0; reading < READINGS; reading++)
			span_cost_deinit(&trial->readings[reading]);
	ARRAY_FREE(&goal->trials);
	quota_limit_deinit(&goal->quota);
	tail_deinit(&goal->tail);
	target_deinit(&goal->target);
	ARRAY_EACH(known, goal->known_curves)
		free((void *)known->set.cells);
	ARRAY_FREE(goal->known_curves);
	free(goal->known_curves);
	free(goal->segments);
	free(goal->cells);
	free(goal->untried_slopes);
	free(goal);
}

struct goal_baseline goal_baseline(const struct goal *goal)
{
	return goal->baseline;
}
