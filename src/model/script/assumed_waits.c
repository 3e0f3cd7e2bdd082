#include "model/script/assumed_waits.h"

#include "base/order.h"
#include "base/pair_index.h"
#include "model/handovers.h"

/* The items that one thread gave to one taker, or to one pool. */
struct flow {
	uint32_t resource;
	struct segment_list waits;
};

struct finder {
	const struct model *model;
	const struct replay_span *span;
	const uint32_t *workers;
	uint32_t *burst_starts; /* by segment of the span: the first wake-up of the same go */
	struct assumed_waits found;
	struct pair_index takers, flow_index;
	ARRAY(struct flow) flows;
	ARRAY(uint32_t) latest_waits; /* by taker, + 1 */
};

static bool is_in_span(const struct finder *finder, uint32_t segment)
{
	return segment >= finder->span->first_segment && segment < finder->span->end_segment;
}

static void add(struct finder *finder, struct assumed_wait wait)
{
	if (is_in_span(finder, wait.segment) &&
	    (wait.kind == STEP_PUT || wait.kind == STEP_TAKE || is_in_span(finder, wait.target)))
		ARRAY_PUSH(&finder->found, wait);
}

static void await_after_giving(struct finder *finder, uint32_t wait, uint32_t awaited)
{
	uint32_t held = model_segment(finder->model, finder->model->waits[wait].giver)->next;
	if (awaited < held)
		add(finder, (struct assumed_wait){held, .kind = STEP_AWAIT, .target = awaited});
}

static uint32_t taker_of(struct finder *finder, uint32_t wait)
{
	uint32_t resource = finder->model->waits[wait].resource;
	uint32_t track = model_segment(finder->model, wait)->track;
	return pair_index_find(&finder->takers, resource,
			       finder->workers[resource] ? 0 : track + 1);
}

static void add_to_flow(struct finder *finder, uint32_t wait)
{
	const struct model *model = finder->model;
	uint32_t number = pair_index_find(&finder->flow_index, taker_of(finder, wait),
					  model_segment(model, model->waits[wait].giver)->track);
	struct flow *flow = ARRAY_AT(&finder->flows, number);
	flow->resource = model->waits[wait].resource;
	ARRAY_PUSH(&flow->waits, wait);
}

/* The job before this one is left out if this one's signal has come by then. */
static void merge_signals(struct finder *finder, uint32_t wait)
{
	uint32_t taker = taker_of(finder, wait), *latest = ARRAY_AT(&finder->latest_waits, taker);
	if (*latest)
		add(finder, (struct assumed_wait){*latest - 1, .kind = STEP_SKIP,
						  .target = finder->model->waits[wait].giver});
	*latest = wait + 1;
}

static void take_wait(struct finder *finder, uint32_t number, enum resource_kind kind)
{
	const struct model *model = finder->model;
	const struct wait *wait = &model->waits[number];
	switch (kind) {
	case RESOURCE_CALL:
		await_after_giving(finder, number, handover_takeover_end(model, number));
		return add_to_flow(finder, number);
	case RESOURCE_QUEUE:
		return add_to_flow(finder, number);
	case RESOURCE_SIGNAL:
		return merge_signals(finder, number);
	case RESOURCE_BARRIER:
		/* An inferred waker may have stopped long before, and cannot have waited then. */
		if (wait->previous > wait->giver && model->timeline.facts.tier != WAKERS_EXACT)
			return;
		return add(finder,
			   (struct assumed_wait){
				   finder->burst_starts[wait->giver - finder->span->first_segment],
				   .after_work = true, .kind = STEP_AWAIT,
				   .target = wait->previous});
	case RESOURCE_ANY_EXIT:
		return add(finder,
			   (struct assumed_wait){wait->giver, .after_work = true, .kind = STEP_PUT,
						 .target = wait->resource});
	case RESOURCE_NOTHING:
	case RESOURCE_DELAY:
	case RESOURCE_CLOCK:
	case RESOURCE_CHANCE:
	case RESOURCE_MUTEX:
	case RESOURCE_UNBOUNDED_QUEUE:
	case RESOURCE_JOIN:
		return;
	}
}

/* A pool takes its items in any order, so a counter stands for the room in its queue. */
static void count_room(struct finder *finder, const struct flow *flow)
{
	const struct model *model = finder->model;
	uint32_t room = room_counter(model, flow->resource);
	ARRAY_EACH(wait, &flow->waits) {
		add(finder, (struct assumed_wait){model->waits[*wait].giver, .after_work = true,
						  .kind = STEP_TAKE, .target = room});
		add(finder, (struct assumed_wait){*wait, .kind = STEP_PUT, .target = room});
	}
}

/*
 * A giver begins a span with no lead, and must end it with none. A lead is gained only once, and
 * would otherwise count again for every span.
 */
static void give_up_lead(struct finder *finder, const struct flow *flow)
{
	const struct model *model = finder->model;
	uint32_t last = flow->waits.items[flow->waits.count - 1];
	uint32_t earlier = flow->waits.items[flow->waits.count - 2];
	const struct timeline_segment *giver = model_segment(model, model->waits[last].giver);
	if (!finder->workers[flow->resource])
		await_after_giving(finder, last, model->waits[last].previous);
	else if (segment_ready_ns(model_segment(model, earlier)) <= giver->end_ns)
		add(finder, (struct assumed_wait){giver->next, .kind = STEP_AWAIT,
						  .target = earlier, .awaits_start = true});
}

static void bound_queue(struct finder *finder, const struct flow *flow)
{
	const uint32_t *waits = flow->waits.items;
	if (finder->workers[flow->resource])
		count_room(finder, flow);
	else
		for (size_t i = QUEUE_DEPTH; i < flow->waits.count; i++)
			await_after_giving(
				finder, waits[i],
				finder->model
					->waits[waits[i -
						      MIN(QUEUE_DEPTH, flow->waits.count - 1 - i)]]
					.previous);
	if (flow->waits.count > QUEUE_DEPTH)
		give_up_lead(finder, flow);
}

/* Jobs may change their order, but a thread does not exit before those that it did are done. */
static void exit_after_job(struct finder *finder, uint32_t job_end)
{
	if (job_end == NO_SEGMENT)
		return;
	uint32_t last = timeline_track_of(&finder->model->timeline, job_end)->last;
	if (model_segment(finder->model, last)->ending == ENDING_EXIT)
		add(finder, (struct assumed_wait){last, .after_work = true, .kind = STEP_AWAIT,
						  .target = job_end});
}

static int by_place(const void *left, const void *right)
{
	const struct assumed_wait *a = left, *b = right;
	return ORDER(a->segment, b->segment) ?: ORDER(a->after_work, b->after_work) ?: ORDER(b->kind, a->kind) ?: ORDER(a->target, b->target);
}

struct assumed_waits assumed_waits_find(const struct model *model, const struct replay_span *span,
					enum model_reading reading, const uint32_t *workers)
{
	AUTO_FREE uint32_t *burst_starts =
		xcalloc(span->end_segment - span->first_segment + 1, sizeof *burst_starts);
	struct finder finder = {
		.model = model, .span = span, .workers = workers, .burst_starts = burst_starts};
	for (uint32_t i = span->first_segment; i < span->end_segment; i++) {
		const struct wait *wait = &model->waits[i];
		bool continues =
			handover_continues_burst(model, i) && is_in_span(&finder, wait->previous);
		burst_starts[i - span->first_segment] =
			continues ? burst_starts[wait->previous - span->first_segment] : i;
		if (is_in_span(&finder, wait->giver) &&
		    model_resource_of(model, i)->class != WAITS_FOR_MESSAGE)
			take_wait(&finder, i, model_resource_of(model, i)->kinds[reading]);
		if (workers[wait->resource] && model_summary_of(model, i)->pool == wait->resource)
			exit_after_job(&finder, wait->previous);
	}
	ARRAY_EACH(flow, &finder.flows) {
		bound_queue(&finder, flow);
		ARRAY_FREE(&flow->waits);
	}
	ARRAY_EACH(implied, &model->timeline.implied_waits)
		if (is_in_span(&finder, implied->awaited) &&
		    implied_wait_counts(model, implied, reading))
			add(&finder, (struct assumed_wait){implied->segment, .kind = STEP_AWAIT,
							   .target = implied->awaited});
	ARRAY_SORT(&finder.found, by_place);
	pair_index_deinit(&finder.takers);
	pair_index_deinit(&finder.flow_index);
	ARRAY_FREE(&finder.flows);
	ARRAY_FREE(&finder.latest_waits);
	return finder.found;
}
