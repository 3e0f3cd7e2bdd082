#pragma once

#include <string.h>

void work(void);

static inline __attribute__((always_inline)) size_t search(const char *bytes, size_t size)
{
	return memchr(bytes, 1, size) != NULL; /* inlined */
}
