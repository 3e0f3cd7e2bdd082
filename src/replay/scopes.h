/*
 * Pairs the ends of a latency scope with its beginnings. Pure. An end takes the oldest beginning on
 * its own thread, and if there is none the oldest of all.
 */
#pragma once

#include "replay/graph.h"
#include "replay/pair_index.h"

struct open_scope;
struct scope_queue;

/* All zeroes has none open. */
struct scopes {
	ARRAY(struct open_scope) begun;
	struct pair_index queue_index;
	ARRAY(struct scope_queue) queues;
};

void scopes_deinit(struct scopes *scopes);

void scopes_begin(struct scopes *scopes, const struct graph *graph, uint32_t point, uint32_t step);
/* The step of its beginning, or NO_STEP. */
uint32_t scopes_end(struct scopes *scopes, struct graph *graph, uint32_t point, uint32_t step);
