#include "model/runs.h"

#include "model/objects.h"

/* Of its requests and calls. A thread that blocks for each may still get a stray event. */
#define INTERLEAVED_SHARE 0.1

/* Fewer sleeps of a client than this do not show what it waits for. */
#define TELLING_SLEEPS 30

/* How far a track has been followed. */
struct hand {
	uint32_t transfer;       /* its latest, + 1 */
	uint32_t request, call;  /* the turns that it has begun and not ended, + 1 */
	uint32_t idle_wait;      /* its latest, + 1 */
	uint32_t served_end;     /* the first connection that it served, + 1 */
	int calls, most_calls;   /* in flight, less those at the start of the stretch */
	uint32_t sleeps_at_peak; /* how often it has slept with that many */
};

struct tally {
	double begun, left; /* requests and calls; and those that it left for something else */
	double looped;      /* those in which it went back to its event loop */
	bool has_many_clients;
	double calls, timed_calls;
	double sleeps, full_sleeps; /* of a client; the second with all its calls in flight */
	struct vote idle_object;
};

static enum object_kind kind_awaited(const struct model *model, uint32_t segment)
{
	return model->timeline.objects.items[model->waits[segment].object].kind;
}

static bool has_free_wait(const struct model *model, uint32_t segment)
{
	enum opening opening = model_segment(model, segment)->opening;
	return (opening == OPENING_WAKE || opening == OPENING_OUTSIDE) &&
	       model_resource_of(model, segment)->class != WAITS_FOR_LOCK &&
	       !model->timeline.objects.items[model->waits[segment].object].is_output;
}

static bool is_event_loops_wait(const struct model *model, uint32_t segment)
{
	enum object_kind kind = kind_awaited(model, segment);
	return kind == OBJECT_DESCRIPTOR || kind == OBJECT_RING;
}

/* The first of the track's segments after its latest transfer. */
static uint32_t first_since(const struct model *model, const struct hand *hand, uint32_t segment)
{
	const struct timeline *timeline = &model->timeline;
	if (!hand->transfer)
		return timeline_track_of(timeline, segment)->first;
	return model_segment(model, timeline->transfers.items[hand->transfer - 1].segment)->next;
}

static void take_in_hand(const struct model *model, struct hand *hand,
			 const struct transfer *transfer)
{
	hand->transfer = (uint32_t)(transfer - model->timeline.transfers.items) + 1;
	if (turn_of(model, transfer)->is_server) {
		hand->request = transfer->is_send ? 0 : transfer->turn + 1;
		hand->call = 0;
	} else {
		hand->call = transfer->is_send ? transfer->turn + 1 : 0;
	}
}

/* A worker that has replied goes back to its queue at once. */
static void vote_on_idle_object(const struct model *model, uint32_t reply, struct tally *tally)
{
	double work_ns = 0;
	for (uint32_t at = model_segment(model, reply)->next;
	     at != NO_SEGMENT && work_ns < 4 * GLANCE_NS; at = model_segment(model, at)->next) {
		if (has_free_wait(model, at) && kind_awaited(model, at) == OBJECT_FUTEX)
			return vote_for(&tally->idle_object, model->waits[at].object);
		if (model_segment(model, at)->ending == ENDING_TRANSFER)
			return;
		work_ns += model_segment(model, at)->work_ns;
	}
}

/* A client that waits for its answers sleeps only when all of its connections are in use, or all
 * but one that it is opening. */
static void count_calls(struct hand *hand, struct tally *tally, int change, bool has_slept)
{
	bool is_full = has_slept && hand->calls >= hand->most_calls - 1;
	tally->sleeps += has_slept;
	tally->full_sleeps += is_full;
	hand->sleeps_at_peak += is_full;
	hand->calls += change;
	if (hand->calls > hand->most_calls) {
		hand->most_calls = hand->calls;
		tally->full_sleeps -= TAKE(hand->sleeps_at_peak);
	}
}

static void tally_transfer(const struct model *model, const struct transfer *transfer,
			   struct hand *hand, struct tally *tally)
{
	const struct turn *turn = turn_of(model, transfer);
	bool has_looped = false, has_slept = false, is_timed = false;
	for (uint32_t at = first_since(model, hand, transfer->segment); at <= transfer->segment;
	     at = model_segment(model, at)->next) {
		has_looped |= has_free_wait(model, at) && is_event_loops_wait(model, at);
		has_slept |= has_free_wait(model, at);
		if (has_free_wait(model, at))
			is_timed = model_segment(model, at)->opening == OPENING_OUTSIDE;
	}
	bool is_other = turn->is_server ? hand->request && hand->request != transfer->turn + 1
					: !transfer->is_send && hand->call != transfer->turn + 1 &&
						  !hand->request;
	tally->left +=
		(hand->request || hand->call) && (is_other || (turn->is_server && hand->call));
	tally->looped += (hand->request || hand->call) && has_looped;
	tally->begun += transfer->is_send != turn->is_server;
	if (!turn->is_server && transfer->segment == turn->first_send) {
		tally->calls++;
		tally->timed_calls += is_timed;
	}
	if (turn->is_server && transfer->segment == turn->last_send)
		vote_on_idle_object(model, transfer->segment, tally);
	if (turn->is_server) {
		hand->served_end = hand->served_end ?: turn->end + 1;
		tally->has_many_clients |= hand->served_end != turn->end + 1;
	} else {
		count_calls(hand, tally,
			    transfer->segment == turn->first_send  ? 1
			    : transfer->segment == turn->last_read ? -1
								   : 0,
			    has_slept);
	}
}

static void find_habits(struct runs *runs, const struct model *model)
{
	const struct timeline *timeline = &model->timeline;
	size_t count = model->catalog->threads.count;
	AUTO_FREE struct tally *tallies = xcalloc(count, sizeof *tallies);
	AUTO_FREE struct hand *hands = xcalloc(timeline->tracks.count, sizeof *hands);
	runs->threads = xcalloc(count, sizeof *runs->threads);
	ARRAY_EACH(transfer, &timeline->transfers) {
		uint32_t thread = timeline_thread_of(timeline, transfer->segment);
		struct hand *hand = &hands[model_segment(model, transfer->segment)->track];
		tally_transfer(model, transfer, hand, &tallies[thread]);
		take_in_hand(model, hand, transfer);
		runs->threads[thread].does_jobs = true;
	}
	for (uint32_t i = 0; i < timeline->segments.count; i++)
		if (runs->errands.ended[i].wait)
			vote_on_idle_object(model, i, &tallies[timeline_thread_of(timeline, i)]);
	for (size_t i = 0; i < count; i++) {
		const struct tally *tally = &tallies[i];
		double left = MAX(tally->left, tally->has_many_clients ? tally->looped : 0);
		runs->threads[i].does_jobs |= runs->errands.is_helper[i];
		runs->threads[i].interleaves = left > INTERLEAVED_SHARE * tally->begun;
		runs->threads[i].keeps_own_time = 2 * tally->timed_calls > tally->calls ||
						  (model->catalog->threads.items[i].outside &&
						   tally->sleeps >= TELLING_SLEEPS &&
						   4 * tally->full_sleeps < 3 * tally->sleeps);
		runs->threads[i].idle_object = tallies[i].idle_object.leader;
	}
}

/* What a client waits for is not recorded, and it does nothing but call. */
static bool is_idle(const struct runs *runs, const struct model *model, uint32_t segment,
		    const struct hand *hand)
{
	const struct track *track = timeline_track_of(&model->timeline, segment);
	const struct thread_habits *habits = &runs->threads[track->thread];
	if (!has_free_wait(model, segment))
		return false;
	if (track->outside)
		return true;
	bool is_free = habits->interleaves || !(hand->request || hand->call);
	enum object_kind kind = kind_awaited(model, segment);
	if (kind == OBJECT_FUTEX)
		return is_free && model->waits[segment].object == habits->idle_object;
	return is_free && (kind == OBJECT_SOCKET || kind == OBJECT_DESCRIPTORS ||
			   is_event_loops_wait(model, segment) ||
			   (kind == OBJECT_UNKNOWN && segment == track->first));
}

/* From `first` up to and including `last`. True if there was an idle wait. */
static bool mark_idle_waits(struct runs *runs, const struct model *model, struct hand *hand,
			    uint32_t first, uint32_t last)
{
	uint32_t before = hand->idle_wait;
	for (uint32_t at = first; at <= last; at = model_segment(model, at)->next)
		if ((runs->is_idle[at] = is_idle(runs, model, at, hand)))
			hand->idle_wait = at + 1;
	return hand->idle_wait != before;
}

void runs_find(struct runs *runs, const struct model *model)
{
	const struct timeline *timeline = &model->timeline;
	errands_find(&runs->errands, model);
	find_habits(runs, model);
	runs->is_idle = xcalloc(timeline->segments.count, sizeof *runs->is_idle);
	runs->previous = xcalloc(timeline->transfers.count, sizeof *runs->previous);
	runs->idle_wait = xcalloc(timeline->transfers.count, sizeof *runs->idle_wait);
	AUTO_FREE struct hand *hands = xcalloc(timeline->tracks.count, sizeof *hands);
	for (size_t i = 0; i < timeline->transfers.count; i++) {
		const struct transfer *transfer = &timeline->transfers.items[i];
		struct hand *hand = &hands[model_segment(model, transfer->segment)->track];
		bool has_idled = mark_idle_waits(runs, model, hand,
						 first_since(model, hand, transfer->segment),
						 transfer->segment);
		runs->previous[i] = has_idled ? NO_TRANSFER : hand->transfer - 1;
		runs->idle_wait[i] = hand->idle_wait - 1;
		take_in_hand(model, hand, transfer);
	}
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		const struct track *track = &timeline->tracks.items[i];
		if (runs->threads[track->thread].does_jobs && track->last != NO_SEGMENT)
			mark_idle_waits(runs, model, &hands[i],
					first_since(model, &hands[i], track->last), track->last);
	}
}

void runs_deinit(struct runs *runs)
{
	errands_deinit(&runs->errands);
	free(runs->threads);
	free(runs->is_idle);
	free(runs->previous);
	free(runs->idle_wait);
}
