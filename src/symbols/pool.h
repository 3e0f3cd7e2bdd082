/* A set of strings. Equal strings from one pool are the same pointer, and live as long as it. */
#pragma once

#include "base/array.h"

struct pool {
	struct pooled *strings;
};

const char *pool_add(struct pool *pool, const char *text);
/* The same, and frees `text`. */
const char *pool_take(struct pool *pool, char *text);
bool pool_has(const struct pool *pool, const char *text);
void pool_deinit(struct pool *pool);

/* For strings that are the same pointer when they are equal. */
void words_add_once(struct words *words, const char *pooled);
/* The first few, for a message: "a, b, c and 4 more". */
MUST_USE char *words_listed(const struct words *words);

/* Empties a uthash table whose items each are one allocation, with their handle in `hh`. */
#define FREE_TABLE(head)                              \
	do {                                          \
		__typeof__(head) item_ = (head);      \
		HASH_CLEAR(hh, head);                 \
		while (item_) {                       \
			void *next_ = item_->hh.next; \
			free(item_);                  \
			item_ = next_;                \
		}                                     \
	} while (0)
