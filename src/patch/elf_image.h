/* A copy of one loaded ELF file, taken from a process's memory, and the room after its segments. */
#pragma once

#include "base/address.h"
#include "base/array.h"
#include "base/cursor.h"
#include "base/error.h"

struct live_range {
	uint64_t start, end;
};

static inline bool range_has(struct live_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

static inline uint64_t align_up(uint64_t value, uint64_t power_of_two)
{
	return (value + power_of_two - 1) & -power_of_two;
}

struct elf_segment {
	struct live_range range; /* without its bss */
	uint8_t *bytes;
	bool executable;
};

struct elf_image {
	ARRAY(struct elf_segment) segments;
	uint64_t bias; /* a live address less the file's */
	/* The rest of the last page of the code, and of the data, which nothing uses. May be empty.
	 */
	struct live_range spare_code, spare_data;
};

/* The file that has code at `address`. Fails for one whose code or spare room is not safe to use.
 */
MUST_USE struct error *elf_image_read(struct elf_image *image, pid_t tid, struct live_addr address);
void elf_image_deinit(struct elf_image *image);

/* These are pure. The cursor runs to the end of the segment, and is empty outside all of them. */
const struct elf_segment *elf_image_segment_at(const struct elf_image *image, uint64_t address);
struct cursor elf_image_cursor(const struct elf_image *image, uint64_t address);
bool elf_image_has_code_at(const struct elf_image *image, uint64_t address);
