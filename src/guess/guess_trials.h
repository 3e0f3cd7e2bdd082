/* The traps of the candidates that are on trial, and the slowing that an examination asks for. */
#pragma once

#include "guess/examination.h"
#include "symbols/symbols.h"

struct guess;
struct thread;
struct image;

/* Where a candidate is. */
struct nominee {
	struct spot spot;
	const char *function;
};

struct guess_trials {
	struct seat {
		struct candidate *candidate; /* NULL if it is free */
		struct live_addr address;
		struct trial trial;
	} seats[MOST_TRIALS];
	struct examination examination; /* has the first seat, and the others are free */
	int64_t charged_ns, delay_at_charge_ns;
};

MUST_USE struct error *guess_trials_start(struct guess *guess, struct candidate *candidate);
void guess_trials_sample(struct guess *guess, const struct thread *thread, const struct walk *walk);
/* Ends the trials that have shown enough. */
void guess_trials_tick(struct guess *guess, int64_t watch_ns);
void guess_trials_end_all(struct guess *guess);
/* Each tick, while experiments are suspended. Outside an examination, it forgives all debts. */
void guess_trials_apply_slowing(struct guess *guess);

/* The live images of a lineage, from NULL to NULL. */
struct image *lineage_next(const struct guess *guess, uint64_t lineage, const struct image *after);
/* Without the bytes. */
struct gauges gauges_of_time(const struct guess *guess);
