/* All that a walk needs to know of one address in a binary, worked out once and then kept. */
#pragma once

#include "symbols/binary.h"

struct code_point {
	uint64_t address;
	struct frame_rule rule;
	struct file_addr entry; /* of its function; 0 if unknown */
	const char *name;       /* of its symbol; this and the next two may be NULL */
	const char *called;     /* by the instruction that ends here */
	const char *inlined;    /* into the innermost frame in scope, and itself out of scope */
	uint32_t line_count, function_count;
	UT_hash_handle hh;
	struct site_entry *sites[]; /* the lines and then the functions, innermost first */
};

/* NULL for an address that has not been worked out. */
const struct code_point *code_point_find(const struct binary *binary, struct file_addr address);
/* Whether that would take only microseconds, with no file or unit to read. */
bool code_point_is_cheap(const struct binary *binary, struct file_addr address);
const struct code_point *code_point_add(struct binary *binary, struct file_addr address);
