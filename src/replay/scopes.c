#include "replay/scopes.h"

#define ANY_ACTOR UINT32_MAX

enum {
	OF_ACTOR,
	OF_ALL
};

/* Scopes are linked by their index + 1, so that 0 is none. */
struct open_scope {
	uint32_t step; /* NO_STEP once it has ended */
	uint32_t next[2];
};

struct scope_queue {
	uint32_t first, last;
	uint32_t after_end; /* the step of the actor's last end + 1 */
};

void scopes_deinit(struct scopes *scopes)
{
	ARRAY_FREE(&scopes->begun);
	ARRAY_FREE(&scopes->queues);
	pair_index_deinit(&scopes->queue_index);
}

static struct scope_queue *queue_of(struct scopes *scopes, uint32_t point, uint32_t actor)
{
	uint32_t index = pair_index_find(&scopes->queue_index, point, actor);
	return ARRAY_AT(&scopes->queues, index);
}

static void append(struct scopes *scopes, struct scope_queue *queue, int which)
{
	uint32_t link = (uint32_t)scopes->begun.count;
	*(queue->first ? &scopes->begun.items[queue->last - 1].next[which] : &queue->first) = link;
	queue->last = link;
}

void scopes_begin(struct scopes *scopes, const struct graph *graph, uint32_t point, uint32_t step)
{
	ARRAY_PUSH(&scopes->begun, (struct open_scope){.step = step});
	append(scopes, queue_of(scopes, point, graph->steps.items[step].actor), OF_ACTOR);
	append(scopes, queue_of(scopes, point, ANY_ACTOR), OF_ALL);
}

static uint32_t take_oldest(struct scopes *scopes, struct scope_queue *queue, int which)
{
	uint32_t step = NO_STEP;
	while (queue->first && step == NO_STEP) {
		struct open_scope *scope = &scopes->begun.items[queue->first - 1];
		queue->first = scope->next[which];
		step = scope->step;
		scope->step = NO_STEP;
	}
	return step;
}

/* A thread that found its next request waiting could not have taken it before it was there. */
static void await_request(struct graph *graph, uint32_t previous_end, uint32_t begin)
{
	struct graph_step *first = &graph->steps.items[graph->steps.items[previous_end].next];
	if (begin < previous_end && first->link == LINK_NONE) {
		first->link = LINK_HANDOVER;
		first->awaited = begin;
	}
}

uint32_t scopes_end(struct scopes *scopes, struct graph *graph, uint32_t point, uint32_t step)
{
	struct scope_queue *own = queue_of(scopes, point, graph->steps.items[step].actor);
	uint32_t after_end = own->after_end;
	own->after_end = step + 1;
	uint32_t begin = take_oldest(scopes, own, OF_ACTOR);
	if (begin != NO_STEP)
		return begin;
	begin = take_oldest(scopes, queue_of(scopes, point, ANY_ACTOR), OF_ALL);
	if (begin != NO_STEP && after_end)
		await_request(graph, after_end - 1, begin);
	return begin;
}
