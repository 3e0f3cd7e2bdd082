/*
 * Choosing a progress point for a program that was given none and has no markers.
 *
 * A round takes a census of the stacks, has the reader name the likely functions, and tries them.
 * The census for the next round is taken meanwhile. Experiments wait until a point is chosen, and
 * a new round begins if that point lapses. A point of the program's own ends all guessing.
 */
#pragma once

#include "experiment/experiments.h"
#include "guess/census.h"
#include "guess/guess_point.h"
#include "guess/guess_trials.h"
#include "image/image.h"

enum guess_stage {
	GUESS_UNBEGUN,
	GUESS_GATHERING,
	GUESS_NAMING, /* the reader has `candidates` and `nominees` */
	GUESS_TRYING,
	GUESS_CHOSEN,
	GUESS_OVER,
};

struct guess {
	struct run_status *status;
	struct threads *threads;
	struct ledger *ledger;
	struct experiments *experiments;
	struct points *points;
	struct images *images;

	enum guess_stage stage;
	int64_t due_ns; /* the earliest end of the gathering */
	struct census census, last_census;
	uint64_t samples_at_check;

	uint64_t lineage;
	struct candidates candidates;
	struct nominee nominees[MOST_CANDIDATES]; /* one for each candidate */
	struct guess_trials trials;
	struct guess_point chosen;

	unsigned failures, shifts; /* since the last choice */
	char *rejections;          /* of the last round that failed */
	const char *bare_path;     /* a program that was sampled, and names none of its functions */
	uint64_t bare_samples;
	bool told_idle, told_bare;
};

void guess_observe(struct guess *guess, const struct thread *thread, struct live_addr ip,
		   const struct walk *walk);
void guess_tick(struct guess *guess);
void guess_end(struct guess *guess);
