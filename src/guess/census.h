/*
 * Which functions are on the sampled stacks, and how often. Pure.
 *
 * A function is known by its entry, and by the lineage in which that address holds: a process and
 * its forks. All zeroes is an empty census.
 */
#pragma once

#include "guess/candidates.h"

struct census {
	struct census_row *rows;
	uint64_t samples;
};

void census_clear(struct census *census);
/* One stack, innermost first. An entry of 0 is unknown. */
void census_add(struct census *census, uint64_t lineage, const uint64_t *entries, size_t count);
/* The stack just added was sampled close to the entry of its innermost function. */
void census_add_near_entry(struct census *census, uint64_t lineage, uint64_t entry);

/* Returns the busiest lineage, and lists the functions in it that are worth a trial. */
uint64_t census_shortlist(const struct census *census, struct candidates *candidates);
/* Whether most of the time now goes to something that hardly ran before. */
bool census_has_shifted(const struct census *before, const struct census *now);
