/*
 * Where to count, so that each visit to a piece of source passes exactly one address. Pure.
 *
 * A line has many rows: several on one path, where it has several statements or its instructions
 * were shuffled, and one on each path where the compiler has copied it. A row is dropped if control
 * can reach it only from another row of the same visit.
 */
#pragma once

#include "symbols/flow.h"

/* The marks at one address are in the order in which they take effect. */
struct mark {
	struct file_addr address;
	uint64_t origin; /* equal for copies of one expression */
	bool is_wanted;  /* or else it shows that control is somewhere else in the source */
};

struct marks {
	ARRAY_FIELDS(struct mark);
};

enum mark_kind {
	/* Marks keep the source's order, so any return from elsewhere is a new visit. */
	MARKS_OF_STATEMENTS,
	/* Lines may interleave, so only going round a loop makes a new visit. */
	MARKS_OF_INSTRUCTIONS,
};

/* The marks are sorted by address. Adds nothing for code that only an exception can reach. */
void visits_choose(const struct flow *flow, const struct marks *marks, enum mark_kind kind,
		   struct file_addrs *chosen);
/* For a wanted mark's address: whether paths that do not pass the mark may come there too. */
bool visits_may_be_shared(const struct flow *flow, const struct marks *marks,
			  struct file_addr address);
