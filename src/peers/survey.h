/* Keeps a map of the program's descriptors fresh, on a thread of its own and at a small cost. */
#pragma once

#include "base/worker.h"
#include "kernel/proc.h"
#include "peers/descriptors.h"

struct survey {
	struct worker worker;
	struct descriptor_map *map; /* may be NULL */
	int64_t made_ns, next_ns;
};

MUST_USE struct error *survey_init(struct survey *survey);
void survey_deinit(struct survey *survey);

/* Whether to make a new map, having found this in the present one. */
bool survey_is_due(struct survey *survey, struct descriptor found, int64_t now_ns);
/* Takes the list of the traced processes. */
void survey_start(struct survey *survey, struct ids pids);
