/*
 * The one way to read bytes that come from outside. A read past the end gives zeroes and sets
 * `overrun`, which stays set, so that a parser checks once when it is done.
 */
#pragma once

#include <string.h>

#include "base/common.h"

struct cursor {
	const uint8_t *at;
	size_t left;
	bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){.at = bytes, .left = size};
}

/* The next `size` bytes, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, size_t size)
{
	if (cursor->overrun || size > cursor->left) {
		cursor->overrun = true;
		return NULL;
	}
	const uint8_t *start = cursor->at;
	cursor->at += size;
	cursor->left -= size;
	return start;
}

static inline void cursor_read(struct cursor *cursor, void *out, size_t size)
{
	const void *bytes = cursor_take(cursor, size);
	if (bytes)
		memcpy(out, bytes, size);
	else
		memset(out, 0, size);
}

#define CURSOR_READER(name, type)                          \
	static inline type name(struct cursor *cursor)     \
	{                                                  \
		type value;                                \
		cursor_read(cursor, &value, sizeof value); \
		return value;                              \
	}

CURSOR_READER(cursor_u8, uint8_t)
CURSOR_READER(cursor_u16, uint16_t)
CURSOR_READER(cursor_u32, uint32_t)
CURSOR_READER(cursor_u64, uint64_t)

/* A string that ends within the bytes, or NULL. */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
	return cursor_take(cursor, length + 1);
}
