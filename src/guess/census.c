#include "guess/census.h"

#include "base/order.h"
#include "base/table.h"

#define LEAST_SHARE 0.01
#define HARDLY_SHARE 0.1

enum {
	FEWEST_SAMPLES = 2
};

/* The row with an entry of 0 counts all samples of its lineage. */
struct census_key {
	uint64_t lineage, entry;
};

struct census_row {
	struct census_key key;
	uint64_t samples, near_entry_samples, depths;
	uint64_t last_sample; /* so that recursion counts once */
	UT_hash_handle hh;
};

void census_clear(struct census *census)
{
	struct census_row *row = census->rows;
	HASH_CLEAR(hh, census->rows);
	while (row) {
		AUTO_FREE struct census_row *done = row;
		row = done->hh.next;
	}
	census->samples = 0;
}

static unsigned hash_of(struct census_key key)
{
	return (unsigned)(((key.entry + key.lineage) * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

static struct census_row *find_row(const struct census *census, struct census_key key)
{
	struct census_row *row;
	HASH_FIND_BYHASHVALUE(hh, census->rows, &key, sizeof key, hash_of(key), row);
	return row;
}

static void count_frame(struct census *census, struct census_key key, size_t depth)
{
	struct census_row *row = find_row(census, key);
	if (!row) {
		row = NEW(struct census_row);
		row->key = key;
		HASH_ADD_BYHASHVALUE(hh, census->rows, key, sizeof key, hash_of(key), row);
	}
	if (row->last_sample == census->samples)
		return;
	row->last_sample = census->samples;
	row->samples++;
	row->depths += depth;
}

void census_add(struct census *census, uint64_t lineage, const uint64_t *entries, size_t count)
{
	census->samples++;
	count_frame(census, (struct census_key){lineage, 0}, 0);
	for (size_t depth = 0; depth < count; depth++)
		count_frame(census, (struct census_key){lineage, entries[depth]}, depth);
}

void census_add_near_entry(struct census *census, uint64_t lineage, uint64_t entry)
{
	find_row(census, (struct census_key){lineage, entry})->near_entry_samples++;
}

static const struct census_row *busiest_lineage(const struct census *census)
{
	const struct census_row *best = NULL;
	for (const struct census_row *row = census->rows; row; row = row->hh.next)
		if (row->key.entry == 0 && (!best || row->samples > best->samples))
			best = row;
	return best;
}

/* The outer frames of a deep stack are all on every sample, and are the least likely to recur. */
static int by_promise(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return ORDER(MIN(b->share, AMPLE_SHARE), MIN(a->share, AMPLE_SHARE))
		       ?: ORDER(a->depth, b->depth)
				  ?: ORDER(a->entry, b->entry);
}

uint64_t census_shortlist(const struct census *census, struct candidates *candidates)
{
	const struct census_row *all = busiest_lineage(census);
	ARRAY(struct candidate) found = {0};
	for (const struct census_row *row = census->rows; all && row; row = row->hh.next) {
		double share = (double)row->samples / (double)all->samples;
		if (row->key.lineage != all->key.lineage || row == all || share < LEAST_SHARE ||
		    row->samples < FEWEST_SAMPLES)
			continue;
		struct candidate candidate = {
			.entry = row->key.entry,
			.share = share,
			.near_entry_share = (double)row->near_entry_samples / (double)all->samples,
			.depth = (double)row->depths / (double)row->samples,
		};
		ARRAY_PUSH(&found, candidate);
	}
	ARRAY_SORT(&found, by_promise);
	*candidates = (struct candidates){0};
	ARRAY_EACH(candidate, &found)
		if (candidates->count < MOST_CANDIDATES)
			candidates->items[candidates->count++] = *candidate;
	ARRAY_FREE(&found);
	return all ? all->key.lineage : 0;
}

bool census_has_shifted(const struct census *before, const struct census *now)
{
	for (const struct census_row *row = now->rows; row; row = row->hh.next) {
		if (2 * row->samples < now->samples)
			continue;
		const struct census_row *old = find_row(before, row->key);
		if (!old || (double)old->samples < HARDLY_SHARE * (double)before->samples)
			return true;
	}
	return false;
}
