/* The loadable parts of one file, at the file's own addresses or at those of a process. Pure. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"

struct span {
	uint64_t start, end;
};

static inline bool span_has(struct span span, uint64_t address)
{
	return span.start <= address && address < span.end;
}

static inline uint64_t align_up(uint64_t value, uint64_t power_of_two)
{
	return (value + power_of_two - 1) & -power_of_two;
}

struct segment {
	struct span span; /* of the part that is in the file */
	uint64_t offset;
	const uint8_t *bytes;
	bool executable;
};

struct segments {
	ARRAY_FIELDS(struct segment);
	uint64_t bias; /* what has been added to the file's addresses */
};

static inline const struct segment *segments_find(const struct segments *segments, uint64_t address)
{
	ARRAY_EACH(segment, segments)
		if (span_has(segment->span, address))
			return segment;
	return NULL;
}

/* The bytes from an address to the end of its segment; none if it is in no segment. */
static inline struct cursor segments_at(const struct segments *segments, uint64_t address)
{
	const struct segment *segment = segments_find(segments, address);
	return segment ? cursor_over(segment->bytes + (address - segment->span.start),
				     segment->span.end - address)
		       : cursor_over(NULL, 0);
}

static inline bool segments_have_code_at(const struct segments *segments, uint64_t address)
{
	const struct segment *segment = segments_find(segments, address);
	return segment && segment->executable;
}
