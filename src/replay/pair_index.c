#include "replay/pair_index.h"

#include "base/table.h"

struct indexed_pair {
	UT_hash_handle hh;
	uint64_t key;
	uint32_t number;
};

uint32_t pair_index_find(struct pair_index *index, uint32_t high, uint32_t low)
{
	uint64_t key = (uint64_t)high << 32 | low;
	unsigned hash = (unsigned)(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) ^ high;
	struct indexed_pair *pair;
	HASH_FIND_BYHASHVALUE(hh, index->pairs, &key, sizeof key, hash, pair);
	if (!pair) {
		pair = NEW(struct indexed_pair);
		*pair = (struct indexed_pair){.key = key, .number = index->count++};
		HASH_ADD_BYHASHVALUE(hh, index->pairs, key, sizeof key, hash, pair);
	}
	return pair->number;
}

void pair_index_deinit(struct pair_index *index)
{
	HASH_FREE_ALL(index->pairs);
}
