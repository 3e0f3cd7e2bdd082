#include "replay/doubts.h"

#include <string.h>

#include "base/text.h"

/* A doubt is named if it may move a gain by this much. */
#define NOTABLE_EXTENT 0.05
/* The extent of a doubt for which the trace shows the occasion, and nothing for or against. */
#define OPEN_EXTENT 0.3

const char *doubt_reason(unsigned doubts)
{
	static const struct {
		enum doubt doubt;
		const char *reason;
	} reasons[] = {
		{DOUBT_LOST_EVENTS, "the kernel dropped some of the events"},
		{DOUBT_SHARED_WORK, "the program moves work between its threads unseen"},
		{DOUBT_SPINS, "threads wait by spinning, which does not show whom they wait for"},
		{DOUBT_GAPS, "the trace does not show which threads' work counts"},
		{DOUBT_UNSEEN_WAITS, "it depends on waits that never happened in the recording"},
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

static void weigh_cells(struct doubts *doubts, const struct graph *graph,
			const struct catalog *catalog)
{
	double spin_ns = 0, busiest_ns = 0;
	ARRAY_EACH(cell, &graph->cells) {
		doubts->busy_ns += cell->time_ns;
		doubts->thread_ns[cell->thread] += cell->time_ns;
		busiest_ns = MAX(busiest_ns, doubts->thread_ns[cell->thread]);
		spin_ns += catalog->stacks.items[cell->stack].spinning ? cell->time_ns : 0;
	}
	if (doubts->busy_ns == 0)
		return;
	doubts->spins = MIN(2 * spin_ns / doubts->busy_ns, OPEN_EXTENT);
	if (schedules_itself(catalog))
		doubts->shared = MIN(2 * (1 - busiest_ns / doubts->busy_ns), OPEN_EXTENT);
}

/* The work in a span, by who did it. */
struct span_work {
	double total_ns, apart_ns, largest_group_ns;
	double guessed; /* a share of the objective */
};

static struct span_work weigh_span(const struct graph *graph, const struct yardstick *yardstick,
				   const struct span *span, const struct criticality *critical,
				   double *group_ns)
{
	struct span_work work = {0};
	ARRAY_EACH(entry, &span->entries)
		group_ns[graph->actors.items[graph->steps.items[*entry].actor].group] = 0;
	for (uint32_t i = span->first_step; i < span->end_step; i++) {
		const struct step *step = &graph->steps.items[i];
		double *group = &group_ns[graph->actors.items[step->actor].group];
		*group += step->work_ns;
		work.total_ns += step->work_ns;
		work.largest_group_ns = MAX(work.largest_group_ns, *group);
		work.apart_ns += yardstick->involved[step->actor] ? 0 : step->work_ns;
		if (step->guessed)
			work.guessed += fabs((double)critical[i].weight) * step->wait_ns;
	}
	return work;
}

static void weigh_spans(struct doubts *doubts, const struct graph *graph,
			const struct yardstick *yardstick, const struct criticality *critical)
{
	AUTO_FREE double *group_ns = xcalloc(graph->actors.count, sizeof *group_ns);
	struct span_work sum = {0};
	double length_ns = 1;
	ARRAY_EACH(weighted, &yardstick->spans) {
		struct span_work work =
			weigh_span(graph, yardstick, &weighted->span, critical, group_ns);
		sum.total_ns += weighted->scale * work.total_ns;
		sum.apart_ns += weighted->scale * work.apart_ns;
		sum.largest_group_ns += weighted->scale * work.largest_group_ns;
		sum.guessed += weighted->scale * work.guessed;
		length_ns += weighted->scale * time_range_length(weighted->span.time);
	}
	doubts->guessed = OPEN_EXTENT * MIN(sum.guessed / length_ns, 1);
	/* A busy thread that never met the others may still feed them through a queue. */
	if (yardstick->is_rate)
		doubts->unseen = OPEN_EXTENT * MIN(sum.apart_ns / length_ns, 1);
	if (yardstick->by_proxy && sum.total_ns > 0)
		doubts->proxy = MIN(2 * (1 - sum.largest_group_ns / sum.total_ns), 1);
}

void doubts_init(struct doubts *doubts, const struct graph *graph, const struct catalog *catalog,
		 const struct yardstick *yardstick, const struct criticality *steps)
{
	*doubts = (struct doubts){.thread_ns = xcalloc(catalog->threads.count, sizeof(double)),
				  .thread_count = catalog->threads.count};
	double kept_ns = 0, losses = 0;
	ARRAY_EACH(scene, &graph->scenes) {
		kept_ns += time_range_length(scene->time);
		doubts->run_ns += scene->scale * time_range_length(scene->time);
		losses += scene->loss_count;
	}
	/* A ring that overflows has usually gone unread for some milliseconds. */
	doubts->lost = MIN(losses * 20 * MILLISECOND / kept_ns, 1);
	weigh_cells(doubts, graph, catalog);
	weigh_spans(doubts, graph, yardstick, steps);
}

void doubts_deinit(struct doubts *doubts)
{
	free(doubts->thread_ns);
}

struct reach doubts_reach(const struct doubts *doubts, const struct graph *graph,
			  struct cell_set set, const double *speedups)
{
	AUTO_FREE bool *seen = doubts->proxy > 0 ? xcalloc(doubts->thread_count, 1) : NULL;
	double saved_ns = 0, present_ns = 0;
	for (size_t i = 0; i < set.count; i++) {
		const struct replay_cell *cell = &graph->cells.items[set.cells[i]];
		saved_ns += cell->time_ns * (speedups ? speedups[set.cells[i]] : 1);
		if (seen && !seen[cell->thread]) {
			seen[cell->thread] = true;
			present_ns += doubts->thread_ns[cell->thread];
		}
	}
	return (struct reach){saved_ns / MAX(doubts->run_ns, saved_ns),
			      present_ns > 0 ? MAX(1 - present_ns / doubts->busy_ns, 0) : 0};
}

/* The extent is taken as the whole width of a 95% interval. */
void prediction_doubt(struct prediction *prediction, enum doubt doubt, double extent)
{
	prediction->model_error = hypot(prediction->model_error, extent / 4);
	if (fabs(extent) >= NOTABLE_EXTENT)
		prediction->doubts |= doubt;
}

void doubts_apply(const struct doubts *doubts, struct reach reach, double speedup,
		  struct prediction *prediction)
{
	double most = MAX(speedup * reach.saved_share, fabs(prediction->gain.value));
	prediction_doubt(prediction, DOUBT_GUESSED_WAKERS, doubts->guessed * most);
	prediction_doubt(prediction, DOUBT_SPINS, doubts->spins * most);
	prediction_doubt(prediction, DOUBT_UNSEEN_WAITS, doubts->unseen * most);
	prediction_doubt(prediction, DOUBT_SHARED_WORK, doubts->shared * most);
	prediction_doubt(prediction, DOUBT_LOST_EVENTS, doubts->lost * most);
	prediction_doubt(prediction, DOUBT_GAPS,
			 doubts->proxy * MIN(2 * reach.absent_share, 1) * most);
}
