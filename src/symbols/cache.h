/* The open binaries. One that no space maps is kept for a while, since its program may run again.
 */
#pragma once

#include "symbols/binary.h"

/* Never NULL. */
struct binary *cache_find_mapped(struct symbols *symbols, pid_t pid, const struct mapping *mapping);
struct binary *cache_find_file(struct symbols *symbols, int fd, const char *path);

/* Whether its path leads to it no more. */
bool cache_is_deleted(const struct binary *binary);
/* Closes binaries whose `mapped_ns` is not `now_ns`: the deleted, the old and the surplus. */
void cache_trim(struct symbols *symbols, int64_t now_ns);
void cache_clear(struct symbols *symbols);
