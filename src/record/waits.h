/* Looking at sleeping threads through /proc, to make the events that say what they wait for. */
#pragma once

#include "peers/survey.h"
#include "record/stacks.h"

struct waits {
	struct run_status *status;
	struct threads *threads;
	struct survey *survey;
	struct stacks *stacks;
	bool follow_forks;
};

void waits_tick(struct waits *waits);
