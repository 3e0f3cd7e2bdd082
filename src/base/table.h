/* uthash's tables and lists. Include this instead of them, so that they fail as we do. */
#pragma once

#include "base/memory.h"

#define uthash_fatal(message) out_of_memory()

#include <uthash.h>
#include <utlist.h>

/* Empties a table whose items own nothing else, and frees them. */
#define HASH_FREE_ALL(table)                              \
	do {                                              \
		__typeof__(table) item_ = (table);        \
		HASH_CLEAR(hh, table);                    \
		for (void *next_; item_; item_ = next_) { \
			next_ = item_->hh.next;           \
			free(item_);                      \
		}                                         \
	} while (0)
