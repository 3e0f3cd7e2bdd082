#include "estimate/doubts.h"

#include <string.h>

#include "base/pair_index.h"
#include "base/text.h"
#include "model/timeline/work_groups.h"

/* A doubt is named if it may move a gain by this much. */
#define NOTABLE_EXTENT 0.05
/* The extent of a doubt for which the trace shows the occasion, and nothing for or against. */
#define OPEN_EXTENT 0.3
/*
 * Where threads wait for each other, the model's standard error is this times the root of the gain.
 * It is calibrated on random programs, so that over nine intervals in ten hold.
 */
#define MEETING_ERROR 0.025
/* A ring that overflows has usually gone unread for about this long. */
#define LOSS_NS (20 * MILLISECOND)

const char *doubt_reason(unsigned doubts)
{
	static const struct {
		enum doubt doubt;
		const char *reason;
	} reasons[] = {
		{DOUBT_LOST_EVENTS, "the kernel dropped some of the events"},
		{DOUBT_LARGER_MACHINE, "a replay knows no caches or memory bandwidth, so on a "
				       "larger machine it gives an upper bound"},
		{DOUBT_UNSEEN_LOCK,
		 "the workers were never seen to run their code at once, so it may hold a lock"},
		{DOUBT_CONTENDING,
		 "the trace does not show what the lock would cost if it were free"},
		{DOUBT_MISFIT, "a replay of the unchanged program does not take the recorded time"},
		{DOUBT_PACED, "a clock or a client seems to set the pace"},
		{DOUBT_HIDDEN_CLIENTS, "a client that could not be watched may not keep up"},
		{DOUBT_NEIGHBOURS, "a busy neighbour may take another share if the load changes"},
		{DOUBT_SCHEDULING, "threads queue for processors, which the kernel may share out "
				   "otherwise than a replay"},
		{DOUBT_SHARED_WORK, "threads may take work from each other unseen"},
		{DOUBT_BRIEF_THREADS, "many threads end too soon to be sampled fairly"},
		{DOUBT_SPINS, "threads wait by spinning, which does not show whom they wait for"},
		{DOUBT_GAPS, "the trace does not show which threads' work counts"},
		{DOUBT_UNSEEN_WAITS, "the faster code may have to wait for other threads, and the "
				     "recording does not show whether it would"},
		{DOUBT_GUESSED_WAKERS, "who woke whom had to be guessed"},
	};
	for (size_t i = 0; i < COUNT_OF(reasons); i++)
		if (doubts & reasons[i].doubt)
			return reasons[i].reason;
	return NULL;
}

/* Go and Tokio run their tasks on whichever thread is free. */
static bool schedules_itself(const struct catalog *catalog)
{
	ARRAY_EACH(site, &catalog->sites)
		if (site->location && strstr(site->location, ".go:"))
			return true;
	ARRAY_EACH(thread, &catalog->threads)
		if (starts_with(thread->name, "tokio-"))
			return true;
	return false;
}

/* Of the work in processes whose tasks were followed: that which was not seen to be a task's. */
static double unfollowed_share(const struct model *model)
{
	const struct catalog_thread *threads = model->catalog->threads.items;
	struct pair_index hosts = {0};
	ARRAY_EACH(thread, &model->catalog->threads)
		if (thread->task)
			pair_index_find(&hosts, 0, (uint32_t)thread->pid);
	uint32_t host_count = hosts.count;
	double work_ns[2] = {1, 0};
	ARRAY_EACH(track, &model->timeline.tracks)
		if (pair_index_find(&hosts, 0, (uint32_t)threads[track->thread].pid) < host_count)
			work_ns[threads[track->thread].task] +=
				model->tracks[track - model->timeline.tracks.items].work_ns;
	pair_index_deinit(&hosts);
	return work_ns[false] / (work_ns[false] + work_ns[true]);
}

/* The work in a span, by who did it. */
struct span_work {
	double total_ns, queued_ns, apart_ns, largest_group_ns;
	double guessed; /* the time of the waits that matter and whose wakers are not certain */
};

static struct span_work weigh_span(const struct model *model, const struct replay_target *target,
				   const struct replay_span *span,
				   const struct criticality *critical, double *group_ns)
{
	struct span_work work = {0};
	const struct timeline *timeline = &model->timeline;
	for (uint32_t i = span->stretch->first_track; i < span->stretch->end_track; i++)
		group_ns[i] = 0;
	for (uint32_t i = span->first_segment; i < span->end_segment; i++) {
		const struct timeline_segment *segment = &timeline->segments.items[i];
		double *group = &group_ns[model->tracks[segment->track].component];
		double own_ns = segment_own_work_ns(timeline, segment);
		*group += own_ns;
		work.total_ns += own_ns;
		work.queued_ns +=
			(double)segment->queued_ns + segment->displaced_ns + segment->yielded_ns;
		work.largest_group_ns = MAX(work.largest_group_ns, *group);
		bool is_niced =
			model->catalog->threads.items[timeline_thread_of(timeline, i)].nice > 0;
		work.apart_ns += target->involved[segment->track] || is_niced ? 0 : own_ns;
		/* A busy thread is not far from being on the critical path. */
		double weight = track_is_busy(&model->tracks[segment->track])
					? 1
					: fabsf(critical[i].weight);
		work.guessed += segment->guessed ? weight * segment->wait_ns : 0;
	}
	return work;
}

static void weigh_spans(struct doubts *doubts, const struct model *model,
			const struct replay_target *target, const struct criticality *critical)
{
	AUTO_FREE double *group_ns = xcalloc(model->timeline.tracks.count, sizeof *group_ns);
	struct span_work sum = {0};
	double length_ns = 1;
	ARRAY_EACH(weighted, &target->spans) {
		struct span_work work =
			weigh_span(model, target, &weighted->span, critical, group_ns);
		sum.total_ns += weighted->scale * work.total_ns;
		sum.queued_ns += weighted->scale * work.queued_ns;
		sum.apart_ns += weighted->scale * work.apart_ns;
		sum.largest_group_ns += weighted->scale * work.largest_group_ns;
		sum.guessed += weighted->scale * work.guessed;
		length_ns += weighted->scale * time_range_length(weighted->span.time);
	}
	doubts->guessed = MIN(sum.guessed / length_ns, 1);
	doubts->crowding = OPEN_EXTENT * sum.queued_ns / MAX(sum.total_ns, sum.queued_ns + 1);
	/* A busy thread that never met the others may still feed them through a queue. */
	if (target->is_rate)
		doubts->unseen = OPEN_EXTENT * MIN(sum.apart_ns / length_ns, 1);
	if (target->by_proxy && sum.total_ns > 0)
		doubts->proxy = MIN(2 * (1 - sum.largest_group_ns / sum.total_ns), 1);
}

static double lost_share(const struct timeline *timeline)
{
	double kept_ns = 0, lost_ns = 0;
	ARRAY_EACH(stretch, &timeline->stretches) {
		kept_ns += time_range_length(stretch->time);
		lost_ns += (double)stretch->loss_count * LOSS_NS;
	}
	return MIN(lost_ns / kept_ns, 1);
}

/*
 * A neighbour that took only some of its due from a pinned thread may take more or less in the
 * faster program. The extent of that doubt is 1 where half of the objective is in such threads.
 */
static double neighbours_extent(const struct model *model, const struct criticality *critical)
{
	const struct catalog *catalog = model->catalog;
	AUTO_FREE struct {
		double work_ns, taken_ns, share;
	} *threads = xcalloc(catalog->threads.count + 1, sizeof *threads);
	for (uint32_t i = 0; i < model->timeline.segments.count; i++) {
		const struct timeline_segment *segment = model_segment(model, i);
		__typeof__(threads) thread = &threads[timeline_thread_of(&model->timeline, i)];
		thread->work_ns += segment->work_ns;
		thread->taken_ns +=
			segment->displaced_ns + (segment->late ? segment->yielded_ns : 0);
		thread->share += critical[i].work + critical[i].wait;
	}
	double share = 0;
	for (size_t i = 0; i < catalog->threads.count; i++) {
		/* Squared, since a process that takes only a little is seldom a busy one. */
		double taken = MIN(threads[i].taken_ns / MAX(threads[i].work_ns, 1), 1);
		if (catalog->threads.items[i].pinned)
			share += threads[i].share * square(4 * taken * (1 - taken));
	}
	return CLAMP(2 * share, 0, 1);
}

struct doubts doubts_find(const struct model *model, const struct loads *loads,
			  const struct replay_target *target, const struct criticality *segments)
{
	const struct timeline *timeline = &model->timeline;
	struct doubts doubts = {.lost = lost_share(timeline),
				.neighbours = neighbours_extent(model, segments),
				.unsampled = timeline_unsampled_share(timeline)};
	if (loads->busy_ns > 0)
		doubts.spins = MIN(2 * loads->spin_ns / loads->busy_ns, OPEN_EXTENT);
	if (loads->busy_ns > 0 && schedules_itself(model->catalog))
		doubts.shared = unfollowed_share(model) *
				MIN(2 * (1 - loads->busiest_ns / loads->busy_ns), OPEN_EXTENT);
	ARRAY_EACH(resource, &model->resources)
		doubts.threads_meet |= resource->waits.count > 0 &&
				       (resource->class == WAITS_FOR_LOCK ||
					kind_ties_threads(resource->kinds[READING_LIKELY]));
	weigh_spans(&doubts, model, target, segments);
	return doubts;
}

/* A program that seldom waits for its clients shows nothing of how much more they could send. */
void doubts_add_surroundings(struct doubts *doubts, const struct surroundings *around,
			     double running_share)
{
	doubts->unsampled *= running_share;
	/* Throttling looks like a neighbour. */
	doubts->neighbours *= 1 - around->throttled_share;
	doubts->clients = around->hidden_clients ? square(running_share) : 0;
	doubts->unsteady = MAX(around->stolen_share, 0);
}

/* The extent is taken as the whole width of a 95% interval. */
static void prediction_doubt(struct prediction *prediction, unsigned doubt, double extent)
{
	prediction->model_error = hypot(prediction->model_error, extent / 4);
	if (fabs(extent) >= NOTABLE_EXTENT)
		prediction->doubts |= doubt;
}

void doubts_apply(const struct doubts *doubts, struct reach reach, double speedup,
		  struct prediction *prediction)
{
	double most = MAX(speedup * reach.saved_share, fabs(prediction->gain.value));
	prediction_doubt(prediction, 0, 2 * MODEL_ERROR * most);
	if (doubts->threads_meet)
		prediction->model_error = hypot(
			prediction->model_error,
			MEETING_ERROR * sqrt(fabs(prediction->gain.value) + MIN(most / 2, 0.025)));
	prediction_doubt(prediction, 0, 2 * doubts->misfit * most);
	if (doubts->misfit * most >= NOTABLE_EXTENT)
		prediction->doubts |= DOUBT_MISFIT;
	prediction_doubt(prediction, 0, doubts->crowding * most);
	prediction_doubt(prediction, 0, 2 * doubts->unsteady * most);
	prediction_doubt(prediction, DOUBT_HIDDEN_CLIENTS,
			 2 * doubts->clients * prediction->gain.value);
	prediction_doubt(prediction, DOUBT_NEIGHBOURS,
			 2 * doubts->neighbours * prediction->gain.value);
	prediction_doubt(prediction, DOUBT_GUESSED_WAKERS, doubts->guessed * most);
	prediction_doubt(prediction, DOUBT_SPINS, doubts->spins * most);
	prediction_doubt(prediction, DOUBT_UNSEEN_WAITS, doubts->unseen * most);
	prediction_doubt(prediction, DOUBT_SHARED_WORK, doubts->shared * most);
	prediction_doubt(prediction, DOUBT_SHARED_WORK, 2 * speedup * reach.uneven_share);
	if (reach.saved_share > 0)
		prediction_doubt(prediction, DOUBT_BRIEF_THREADS,
				 doubts->unsampled * MAX(most, doubts->unsampled * speedup));
	prediction_doubt(prediction, DOUBT_LOST_EVENTS, doubts->lost * most);
	prediction_doubt(prediction, DOUBT_GAPS,
			 doubts->proxy * MIN(2 * reach.absent_share, 1) * most);
}

void doubts_apply_leeway(enum doubt doubt, double leeway, struct prediction *prediction)
{
	prediction_doubt(prediction, 0, 2 * leeway);
	if (fabs(leeway) >= NOTABLE_EXTENT)
		prediction->doubts |= doubt;
}
