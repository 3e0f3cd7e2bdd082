#include "model/handovers.h"

#include <string.h>

#include "base/order.h"
#include "base/pair_index.h"
#include "model/objects.h"

/* Waits for a slight share of the takers' time may be chance, and for a negligible one they are.
 */
#define SLIGHT_SHARE 0.05
#define NEGLIGIBLE_SHARE 0.001
/* A job that is so many times as long as the wait for its end may have been cut short. */
#define STOPPED_JOB_FACTOR 10
/* A giver that was kept from its processor for longer would have been moved to another. */
#define TIME_SLICE_NS (3 * MILLISECOND)

/* What the waits of one resource were like. Most are counts of waits. */
struct evidence {
	double waits, waited_ns, takers_life_ns;
	double run_up_ns; /* just before the waits, the takers waited elsewhere for the same givers
			   */
	double takers, takers_sleeps;
	double for_sleepers_ns; /* of the waiting: for givers that mostly sleep */
	double longest_job_ns;  /* if there is one taker */
	double brief, guessed, interruptions;
	double in_bursts;   /* the giver woke others at the same moment */
	double bursts;      /* also those of one wake-up */
	double idle_jobs;   /* the taker found nothing to do */
	double takeovers;   /* it ran its whole job on its giver's processor */
	double from_takers; /* the giver also waits for this resource */
	double from_fed;    /* the giver is mostly woken by the takers */
	double reversals;   /* the giver had just been woken by the taker */
	bool has_several_givers;
	bool takers_only_tick; /* they hardly work, and nearly always wake by themselves */
	bool takers_paused;    /* for a fair part of an experiment */
	bool takers_mostly_sleep, takers_are_awaited;
};

/* By thread. */
/* A collector's own task spends at least so many times as long on that as on anything else. */
#define COLLECTOR_PURITY 9

struct thread_facts {
	double collecting_ns; /* of a task: its time in a garbage collector, less its other time,
				 weighted */
	uint32_t taker_of;    /* the resource that is being weighed, if it waits for that */
	bool is_awaited;      /* a thread waited for its work, or it visits a point */
	uint32_t last_giver;  /* a thread */
	double waits_for_threads, sleeps;
	double spins_then_sleeps, spins_then_locks;
};

struct classifier {
	struct model *model;
	struct thread_facts *threads;
	bool *reversals; /* by segment */
};

bool handover_continues_burst(const struct model *model, uint32_t number)
{
	const struct timeline_segment *segment = model_segment(model, number);
	uint32_t previous = model->waits[number].previous;
	return segment->ending == ENDING_SIGNAL && segment->opening == OPENING_NONE &&
	       segment->work_ns < GLANCE_NS && previous != NO_SEGMENT &&
	       model_segment(model, previous)->ending == ENDING_SIGNAL;
}

uint32_t handover_takeover_end(const struct model *model, uint32_t wait)
{
	const struct timeline_segment *segments = model->timeline.segments.items;
	const struct timeline_segment *signal = &segments[model->waits[wait].giver];
	uint32_t resumed = signal->next, last = wait;
	if (resumed == NO_SEGMENT || segments[wait].processor != signal->processor)
		return NO_SEGMENT;
	double work_ns = segments[last].work_ns;
	while (segments[last].ending != ENDING_WAIT && segments[last].next < resumed) {
		last = segments[last].next;
		work_ns += segments[last].work_ns;
	}
	bool is_whole = last < resumed && segments[last].ending == ENDING_WAIT;
	return is_whole && work_ns < TIME_SLICE_NS && segments[resumed].queued_ns >= 0.8 * work_ns
		       ? last
		       : NO_SEGMENT;
}

/* Through a queue, who waits for whom cannot change from one item to the next. */
static void find_reversals(struct classifier *classifier)
{
	const struct model *model = classifier->model;
	AUTO_FREE struct {
		uint32_t latest; /* wait, + 1 */
	} *tracks = xcalloc(model->timeline.tracks.count + 1, sizeof *tracks);
	for (uint32_t i = 0; i < model->timeline.segments.count; i++) {
		const struct timeline_segment *segment = model_segment(model, i);
		const struct wait *wait = &model->waits[i];
		if (segment->opening != OPENING_WAKE ||
		    model->resources.items[wait->resource].class == WAITS_FOR_LOCK)
			continue;
		uint32_t givers = tracks[model_segment(model, wait->giver)->track].latest;
		const struct wait *other = &model->waits[givers ? givers - 1 : i];
		classifier->reversals[i] =
			givers > tracks[segment->track].latest && tracks[segment->track].latest &&
			model_segment(model, other->giver)->track == segment->track &&
			(other->object == wait->object || !other->object || !wait->object);
		tracks[segment->track].latest = i + 1;
	}
}

static void find_collectors(struct classifier *classifier)
{
	const struct catalog *catalog = classifier->model->catalog;
	ARRAY_EACH(cell, &classifier->model->timeline.cells) {
		const struct catalog_stack *stack = &catalog->stacks.items[cell->stack];
		if (cell->kind != CELL_WORK || !catalog->threads.items[cell->thread].task)
			continue;
		bool collects = stack->function_count > 0 &&
				strcmp(catalog->sites.items[stack->functions[0]].function ?: "",
				       COLLECTOR_NAME) == 0;
		classifier->threads[cell->thread].collecting_ns +=
			collects ? cell->time_ns : -COLLECTOR_PURITY * cell->time_ns;
	}
}

/* Whether the segment's thread works for at most so long after it. */
static bool is_nearly_done(const struct model *model, uint32_t number, double most_ns)
{
	while (most_ns >= 0 && (number = model_segment(model, number)->next) != NO_SEGMENT)
		most_ns -= model_segment(model, number)->work_ns;
	return most_ns >= 0;
}

/*
 * A thread gives several jobs to a helper with time to spare, and waits only once, for a sliver of
 * the last. A job is seldom so nearly done by luck, so the helper was told to stop. That wait would
 * be as brief at any speed, like a chance meeting. Only a whole run shows all of this.
 */
static bool stops_helper(const struct model *model, const struct resource *resource)
{
	const struct timeline_segment *own = model_segment(model, resource->waits.items[0]);
	uint32_t giver = model->waits[resource->waits.items[0]].giver;
	if (resource->waits.count > 1 || !model->has_start || model->timeline.stretches.count > 1 ||
	    STOPPED_JOB_FACTOR * own->wait_ns > model_summary_of(model, giver)->work_ns ||
	    !is_nearly_done(model, giver, own->wait_ns))
		return false;
	double jobs = 0, idle_ns = 0, last_job_ns = 0;
	for (uint32_t at = giver; at != NO_SEGMENT; at = model->waits[at].previous) {
		last_job_ns += jobs == 0 ? model_segment(model, at)->work_ns : 0;
		if (model_resource_of(model, at)->class != WAITS_FOR_THREAD)
			continue;
		if (model_segment(model, model->waits[at].giver)->track != own->track)
			return false;
		jobs++;
		idle_ns += model_segment(model, at)->wait_ns;
	}
	bool has_time_to_spare = 4 * idle_ns > model_summary_of(model, giver)->life_ns;
	return jobs > 2 && has_time_to_spare && STOPPED_JOB_FACTOR * own->wait_ns < last_job_ns;
}

static void describe_threads(struct classifier *classifier)
{
	const struct model *model = classifier->model;
	const struct timeline *timeline = &model->timeline;
	for (uint32_t i = 0; i < timeline->segments.count; i++) {
		const struct timeline_segment *segment = model_segment(model, i);
		enum wait_class class = model->resources.items[model->waits[i].resource].class;
		struct thread_facts *own = &classifier->threads[timeline_thread_of(timeline, i)];
		own->is_awaited |=
			segment->ending == ENDING_PROGRESS || segment->ending == ENDING_SCOPE_END;
		own->sleeps += segment->opening == OPENING_OUTSIDE;
		if (class == WAITS_FOR_THREAD) {
			own->waits_for_threads++;
			own->last_giver = timeline_thread_of(timeline, model->waits[i].giver);
		}
		own->spins_then_sleeps += segment->spun && segment->object;
		own->spins_then_locks += segment->spun && class == WAITS_FOR_LOCK;
		if (model->waits[i].giver != NO_SEGMENT && model->waits[i].resource &&
		    (class == WAITS_FOR_THREAD || class == WAITS_BY_POLLING) &&
		    !stops_helper(model, model_resource_of(model, i)))
			classifier->threads[timeline_thread_of(timeline, model->waits[i].giver)]
				.is_awaited = true;
	}
}

static void weigh_takers(struct classifier *classifier, uint32_t number, struct evidence *evidence)
{
	const struct model *model = classifier->model;
	struct pair_index tracks = {0};
	double sleep_ns = 0, work_ns = 0;
	ARRAY_EACH(wait, &model->resources.items[number].waits) {
		uint32_t known = tracks.count;
		if (pair_index_find(&tracks, 0, model_segment(model, *wait)->track) < known)
			continue;
		const struct track_summary *track = model_summary_of(model, *wait);
		struct thread_facts *thread =
			&classifier->threads[timeline_thread_of(&model->timeline, *wait)];
		evidence->takers += thread->taker_of != number;
		thread->taker_of = number;
		evidence->takers_are_awaited |=
			thread->is_awaited || timeline_track_of(&model->timeline, *wait)->outside;
		evidence->takers_life_ns += track->life_ns;
		evidence->takers_paused |= track->longest_pause_ns > TIME_SLICE_NS / 2.0;
		evidence->takers_sleeps += track->sleeps;
		sleep_ns += track->sleep_ns;
		work_ns += track->work_ns;
	}
	evidence->takers_mostly_sleep = sleep_ns > work_ns;
	evidence->takers_only_tick =
		sleep_ns > 10 * work_ns && evidence->takers_sleeps > 5 * evidence->waits;
	pair_index_deinit(&tracks);
}

/* Whether the giver ended another of the resource's waits in the same go. */
static bool is_in_burst(const struct model *model, const struct resource *resource,
			const uint32_t *woken, uint32_t giver)
{
	uint32_t next = model_segment(model, giver)->next, object = resource->object;
	bool before = handover_continues_burst(model, giver) &&
		      (!object || woken[model->waits[giver].previous] == object);
	bool after = next != NO_SEGMENT && handover_continues_burst(model, next) &&
		     (!object || woken[next] == object);
	return before || after;
}

/* How long the thread had already waited for the same giver elsewhere, with only glances between.
 */
static double run_up_ns(const struct model *model, uint32_t wait)
{
	uint32_t giver = model_segment(model, model->waits[wait].giver)->track;
	double waited_ns = 0;
	for (uint32_t at = model->waits[wait].previous; at != NO_SEGMENT;
	     at = model->waits[at].previous) {
		const struct timeline_segment *segment = model_segment(model, at);
		bool is_for_giver = segment->opening == OPENING_WAKE &&
				    model_segment(model, segment->waker)->track == giver &&
				    model->waits[at].resource != model->waits[wait].resource;
		if (segment->work_ns > 4 * GLANCE_NS ||
		    (segment->opening != OPENING_NONE && !is_for_giver))
			break;
		waited_ns += segment->wait_ns;
	}
	return waited_ns;
}

static struct evidence weigh(struct classifier *classifier, uint32_t number, const uint32_t *woken)
{
	const struct model *model = classifier->model;
	const struct resource *resource = &model->resources.items[number];
	struct evidence evidence = {.waits = (double)resource->waits.count};
	weigh_takers(classifier, number, &evidence);
	ARRAY_EACH(wait, &resource->waits) {
		const struct timeline_segment *segment = model_segment(model, *wait);
		uint32_t giver = model->waits[*wait].giver;
		double waited_ns = (double)segment->wait_ns + segment->latency_ns;
		evidence.waited_ns += waited_ns;
		evidence.run_up_ns += run_up_ns(model, *wait);
		if (track_mostly_sleeps(model_summary_of(model, giver)))
			evidence.for_sleepers_ns += waited_ns;
		evidence.brief += segment->wait_ns < 4 * GLANCE_NS;
		evidence.interruptions += model->waits[*wait].interrupts;
		evidence.guessed += segment->guessed;
		uint32_t next = wait + 1 < resource->waits.items + resource->waits.count
					? wait[1]
					: NO_SEGMENT;
		uint32_t last =
			next != NO_SEGMENT && model_segment(model, next)->track == segment->track
				? model->waits[next].previous
				: timeline_track_of(&model->timeline, *wait)->last;
		evidence.longest_job_ns =
			MAX(evidence.longest_job_ns, (double)(model_segment(model, last)->end_ns -
							      segment_ready_ns(segment)));
		evidence.has_several_givers |=
			timeline_thread_of(&model->timeline, giver) !=
			timeline_thread_of(&model->timeline,
					   model->waits[resource->waits.items[0]].giver);
		evidence.in_bursts += is_in_burst(model, resource, woken, giver);
		evidence.bursts += !handover_continues_burst(model, giver);
		evidence.idle_jobs += segment->work_ns < GLANCE_NS &&
				      segment->ending == ENDING_WAIT &&
				      segment->next != NO_SEGMENT &&
				      model->waits[segment->next].resource == number;
		evidence.takeovers += handover_takeover_end(model, *wait) != NO_SEGMENT;
		const struct thread_facts *other =
			&classifier->threads[timeline_thread_of(&model->timeline, giver)];
		evidence.from_takers += other->taker_of == number;
		evidence.from_fed += 2 * other->waits_for_threads > other->sleeps &&
				     classifier->threads[other->last_giver].taker_of == number;
		evidence.reversals += classifier->reversals[*wait];
	}
	return evidence;
}

static bool is_most(double count, const struct evidence *evidence)
{
	return 2 * count > evidence->waits;
}

/* Slight waits for a thread's work would mean that the two happen to be all but equally fast. */
static bool is_chance(const struct resource *resource, const struct evidence *evidence)
{
	double share = (evidence->waited_ns + evidence->run_up_ns) / evidence->takers_life_ns;
	bool for_sleepers = 2 * evidence->for_sleepers_ns > evidence->waited_ns &&
			    !is_most(evidence->from_fed, evidence);
	bool like_a_lock = resource->stack == NO_STACK && is_most(evidence->brief, evidence);
	return share < (for_sleepers  ? SLIGHT_SHARE
			: like_a_lock ? SLIGHT_SHARE / 10
				      : NEGLIGIBLE_SHARE);
}

static bool is_named_barrier(const struct model *model, const struct resource *resource)
{
	static const char *const words[] = {"barrier", "GOMP_parallel", NULL};
	return resource->stack != NO_STACK &&
	       stack_calls(&model->catalog->stacks.items[resource->stack], words);
}

static int ascending(const void *left, const void *right)
{
	return ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

/* The longest job, over the lower quartile of the gaps between items. A pause makes it large. */
static double longest_backlog(const struct model *model, const struct resource *resource)
{
	ARRAY(int64_t) gaps_ns = {0};
	int64_t longest_job_ns = 0;
	for (size_t i = 1; i < resource->waits.count; i++) {
		const struct timeline_segment *earlier =
			model_segment(model, resource->waits.items[i - 1]);
		const struct wait *wait = &model->waits[resource->waits.items[i]];
		const struct timeline_segment *later =
			model_segment(model, resource->waits.items[i]);
		if (later->track != earlier->track)
			continue;
		ARRAY_PUSH(&gaps_ns, segment_ready_ns(later) - segment_ready_ns(earlier));
		longest_job_ns = MAX(longest_job_ns, model_segment(model, wait->previous)->end_ns -
							     segment_ready_ns(earlier));
	}
	ARRAY_SORT(&gaps_ns, ascending);
	double backlog =
		gaps_ns.count > 0
			? (double)longest_job_ns / (double)MAX(gaps_ns.items[gaps_ns.count / 4], 1)
			: 0;
	ARRAY_FREE(&gaps_ns);
	return backlog;
}

static void classify_handover(const struct model *model, struct resource *resource,
			      const struct evidence *evidence)
{
	bool is_broadcast = is_most(evidence->in_bursts, evidence);
	bool is_for_all = evidence->waits > 0.75 * evidence->bursts * (evidence->takers - 1);
	bool is_mutual = evidence->reversals > 1 + evidence->waits / 100;
	if (evidence->takers_only_tick && evidence->takers_are_awaited && !is_mutual) {
		resource_set_kind(resource, RESOURCE_UNBOUNDED_QUEUE);
		return;
	}
	if (is_named_barrier(model, resource) || is_mutual ||
	    (is_broadcast && is_for_all && !evidence->takers_only_tick &&
	     !is_most(evidence->interruptions, evidence) &&
	     4 * evidence->idle_jobs < evidence->waits)) {
		resource_set_kind(resource, RESOURCE_BARRIER);
		if (!is_named_barrier(model, resource) && evidence->from_takers == 0)
			resource->kinds[READING_LOOSE] = RESOURCE_QUEUE;
		return;
	}
	/*
	 * The kernel picks whom a single wake-up goes to, so any of the takers must do. And items
	 * from several givers may come to one taker in any order, unless they are phases of its
	 * life.
	 */
	bool has_small_jobs =
		evidence->takers > 1 || 10 * evidence->longest_job_ns < evidence->takers_life_ns;
	resource->may_be_pool = resource->object && !is_broadcast && has_small_jobs &&
				!is_most(evidence->from_takers, evidence);
	resource->is_pool =
		resource->may_be_pool && (evidence->takers > 1 || evidence->has_several_givers);
	if (evidence->takers == 1 && is_most(evidence->takeovers, evidence))
		resource_set_kind(resource, RESOURCE_CALL);
	else if (2 * evidence->for_sleepers_ns > evidence->waited_ns)
		resource_set_kind(resource, RESOURCE_UNBOUNDED_QUEUE);
	else
		resource_set_kind(resource, RESOURCE_QUEUE);
	if (evidence->takers_are_awaited) {
		if (resource->kinds[READING_LIKELY] == RESOURCE_CALL)
			resource->kinds[READING_LOOSE] = RESOURCE_QUEUE;
		return;
	}
	/* Nobody was seen to need these jobs. A taker that has timers of its own keeps to those. */
	resource->kinds[READING_LOOSE] = RESOURCE_SIGNAL;
	/* Takers that wait for room are producers, whose consumers would have waited at the start.
	 */
	double backlog = longest_backlog(model, resource);
	bool is_queue = resource->kinds[READING_LIKELY] == RESOURCE_QUEUE;
	if (is_queue && model->has_start && backlog > 1.5)
		resource->kinds[READING_LIKELY] = RESOURCE_UNBOUNDED_QUEUE;
	/* Pauses that held the takers up for long, and never their givers, have settled it. */
	if (is_queue && evidence->takers_paused && backlog > 4)
		resource->kinds[READING_LIKELY] = resource->kinds[READING_TIGHT] =
			RESOURCE_UNBOUNDED_QUEUE;
	if (evidence->takers_mostly_sleep && evidence->takers_sleeps > 1.5 * evidence->waits)
		resource_set_kind(resource, RESOURCE_SIGNAL);
}

/*
 * A spin shows no waker, so its partner is a guess among the threads that were running. Where such
 * spins sometimes end in a sleep, those sleeps say more.
 */
static void classify_spins(const struct classifier *classifier, struct resource *resource)
{
	const struct timeline *timeline = &classifier->model->timeline;
	const struct thread_facts *thread =
		&classifier->threads[timeline_thread_of(timeline, resource->waits.items[0])];
	bool has_choice = timeline->stretches.items[0].processor_count > 2;
	bool is_for_lock = 2 * thread->spins_then_locks > thread->spins_then_sleeps;
	resource_set_kind(resource, is_for_lock || (has_choice && thread->spins_then_sleeps > 0)
					    ? RESOURCE_NOTHING
					    : RESOURCE_BARRIER);
}

static bool does_jobs(const struct model *model, uint32_t segment)
{
	return model->resources.items[model_summary_of(model, segment)->pool].class ==
	       WAITS_FOR_MESSAGE;
}

static bool kind_holds_giver(enum resource_kind kind)
{
	return kind == RESOURCE_QUEUE || kind == RESOURCE_CALL || kind == RESOURCE_BARRIER;
}

/*
 * A service's jobs change their order, and a bound on the queue would force the recorded one on
 * them. A job that really waits for the taker has a wait of its own.
 */
static bool is_fed_by_jobs(const struct model *model, const struct resource *resource)
{
	return does_jobs(model, model->waits[resource->waits.items[0]].giver);
}

/* Jobs that briefly wait for each other have met at a lock that was not recognised. */
static bool is_between_jobs(const struct model *model, const struct resource *resource,
			    const struct evidence *evidence)
{
	return is_fed_by_jobs(model, resource) && does_jobs(model, resource->waits.items[0]) &&
	       is_most(evidence->brief, evidence);
}

/*
 * A scheduler runs a collector's tasks as the program's garbage asks, between any of its own. So
 * they follow the program without holding it back, and it meets them by chance.
 */
static bool classify_collecting(const struct classifier *classifier, struct resource *resource)
{
	const struct timeline *timeline = &classifier->model->timeline;
	size_t takers = 0, givers = 0, count = resource->waits.count;
	ARRAY_EACH(wait, &resource->waits) {
		takers +=
			classifier->threads[timeline_thread_of(timeline, *wait)].collecting_ns > 0;
		givers += classifier
				  ->threads[timeline_thread_of(
					  timeline, classifier->model->waits[*wait].giver)]
				  .collecting_ns > 0;
	}
	if (2 * takers <= count && 4 * givers <= count)
		return false;
	resource_set_kind(resource,
			  2 * takers > count ? RESOURCE_UNBOUNDED_QUEUE : RESOURCE_CHANCE);
	return true;
}

static void classify(struct classifier *classifier, uint32_t number, const uint32_t *woken)
{
	struct resource *resource = &classifier->model->resources.items[number];
	if (classify_collecting(classifier, resource))
		return;
	struct evidence evidence = weigh(classifier, number, woken);
	if (resource->class == WAITS_BY_SPINNING)
		classify_spins(classifier, resource);
	else if (resource->class == WAITS_FOR_EXIT)
		resource_set_kind(resource, RESOURCE_JOIN);
	else
		classify_handover(classifier->model, resource, &evidence);
	if (resource->kinds[READING_LIKELY] == RESOURCE_NOTHING)
		return;
	if (is_fed_by_jobs(classifier->model, resource) &&
	    kind_holds_giver(resource->kinds[READING_LIKELY]))
		resource_set_kind(resource, RESOURCE_UNBOUNDED_QUEUE);
	if (is_chance(resource, &evidence) ||
	    is_between_jobs(classifier->model, resource, &evidence)) {
		resource_set_kind(resource, RESOURCE_CHANCE);
		resource->is_pool = resource->may_be_pool = false;
	} else if (stops_helper(classifier->model, resource)) {
		resource->kinds[READING_LIKELY] = resource->kinds[READING_LOOSE] = RESOURCE_CHANCE;
	} else if (is_most(evidence.guessed, &evidence) ||
		   (!resource->object &&
		    evidence.waited_ns < SLIGHT_SHARE * evidence.takers_life_ns)) {
		resource->kinds[READING_LOOSE] = RESOURCE_CHANCE;
	}
}

static void assign_pools(struct model *model)
{
	size_t count = model->catalog->threads.count;
	AUTO_FREE struct {
		uint32_t pool, counting;
		double longest_ns, waited_ns;
	} *threads = xcalloc(count, sizeof *threads);
	for (uint32_t number = 0; number < model->resources.count; number++) {
		enum wait_class class = model->resources.items[number].class;
		if (class != WAITS_FOR_THREAD && class != WAITS_BY_POLLING)
			continue;
		ARRAY_EACH(wait, &model->resources.items[number].waits) {
			__typeof__(threads) own =
				&threads[timeline_thread_of(&model->timeline, *wait)];
			own->waited_ns = own->counting == number ? own->waited_ns : 0;
			own->counting = number;
			own->waited_ns += model_segment(model, *wait)->wait_ns + 1;
			own->pool = own->waited_ns > own->longest_ns ? number : own->pool;
			own->longest_ns = MAX(own->longest_ns, own->waited_ns);
		}
	}
	for (size_t i = 0; i < model->timeline.tracks.count; i++) {
		uint32_t usual = threads[model->timeline.tracks.items[i].thread].pool;
		if (model->resources.items[model->tracks[i].pool].class == WAITS_FOR_MESSAGE)
			continue;
		model->tracks[i].source = usual;
		model->tracks[i].pool = model->resources.items[usual].is_pool ? usual : 0;
	}
}

/* A pool's jobs change their order, and so do the items that they give, all down a pipeline. */
void handovers_assign_pools(struct model *model)
{
	for (bool has_grown = true; has_grown;) {
		assign_pools(model);
		has_grown = false;
		ARRAY_EACH(resource, &model->resources) {
			if (resource->is_pool || !resource->may_be_pool ||
			    !model_summary_of(model, model->waits[resource->waits.items[0]].giver)
				     ->pool)
				continue;
			resource->is_pool = has_grown = true;
		}
	}
}

void handovers_classify(struct model *model)
{
	size_t count = model->timeline.segments.count;
	AUTO_FREE struct thread_facts *threads =
		xcalloc(model->catalog->threads.count, sizeof *threads);
	AUTO_FREE bool *reversals = xcalloc(count + 1, sizeof *reversals);
	/* By segment: the object from which its end woke a thread. */
	AUTO_FREE uint32_t *woken = xcalloc(count + 1, sizeof *woken);
	for (uint32_t i = 0; i < count; i++)
		if (model_segment(model, i)->opening == OPENING_WAKE)
			woken[model->waits[i].giver] = model->waits[i].object;
	struct classifier classifier = {model, threads, reversals};
	find_collectors(&classifier);
	describe_threads(&classifier);
	find_reversals(&classifier);
	for (uint32_t number = 0; number < model->resources.count; number++) {
		enum wait_class class = model->resources.items[number].class;
		if (class == WAITS_FOR_THREAD || class == WAITS_FOR_EXIT ||
		    class == WAITS_BY_SPINNING)
			classify(&classifier, number, woken);
	}
}
