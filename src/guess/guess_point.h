/* A guessed point's life: counting it wherever the same program runs, and noticing its lapse. */
#pragma once

#include "guess/candidates.h"
#include "symbols/symbols.h"

struct guess;
struct image;

struct guess_point {
	struct point *point; /* NULL while there is none */
	struct candidate candidate;
	uint64_t file_offset;
	char *place; /* NULL for a function with no name */
	const char *build_id;
	unsigned lapses;

	struct tenure_span last_tick; /* from the start of the recording */
	struct tenure_span under_review;
};

MUST_USE struct error *guess_point_adopt(struct guess *guess, const struct candidate *candidate);
/* Takes the point into an image that was sampled, if that is another start of the same program. */
void guess_point_follow(struct guess *guess, struct image *image, const struct walk *walk);
bool guess_point_has_lapsed(struct guess *guess);
void guess_point_withdraw(struct guess *guess);
