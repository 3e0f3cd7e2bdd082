/* Looking at sleeping threads through /proc, to make the events that say what they wait for. */
#pragma once

#include "peers/survey.h"
#include "record/stacks.h"

struct waits {
	struct run_status *status;
	struct threads *threads;
	struct survey *survey;
	struct stacks *stacks; /* NULL unless the stacks of waits must be taken from here */
	bool surveys;          /* who is at the other end of a descriptor matters */
	bool follow_forks;
};

void waits_tick(struct waits *waits);
