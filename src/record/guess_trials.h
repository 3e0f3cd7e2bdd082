/* The traps of the candidates that are on trial, and the slowing that an examination asks for. */
#pragma once

#include "guess/examination.h"
#include "symbols/symbols.h"

struct recorder;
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

MUST_USE struct error *guess_trials_start(struct recorder *recorder, struct candidate *candidate);
void guess_trials_sample(struct recorder *recorder, const struct thread *thread,
			 const struct walk *walk);
/* Ends the trials that have shown enough. */
void guess_trials_tick(struct recorder *recorder, int64_t watch_ns);
void guess_trials_end_all(struct recorder *recorder);
/* Each tick, while experiments are suspended. Outside an examination, it forgives all debts. */
void guess_trials_apply_slowing(struct recorder *recorder);

/* The live images of a lineage, from NULL to NULL. */
struct image *lineage_next(const struct recorder *recorder, uint64_t lineage,
			   const struct image *after);
/* Without the bytes. */
struct gauges gauges_of_time(const struct recorder *recorder);
