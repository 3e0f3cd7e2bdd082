/* Which binaries, sources and functions are the user's to change. Pure. */
#pragma once

#include "symbols/symbols.h"

/* Whose a binary is. A search for a name goes through them in this order. */
enum owner {
	OWNER_PROGRAM,
	OWNER_USER,
	OWNER_SYSTEM,
};

/* What the judgement of a source needs to know of the binary that it went into. */
struct origin {
	enum owner owner;
	const char *go_root; /* NULL unless it is a Go binary */
};

bool scope_has_binary(const struct scope_rules *rules, const char *path, enum owner owner);
/* These two are for binaries that are in scope. */
bool scope_has_source(const struct scope_rules *rules, const char *path, struct origin origin);
bool scope_has_bare_function(const struct scope_rules *rules, const char *name,
			     struct origin origin);
/* By default, whatever the rules. */
bool is_own_source(const char *path, struct origin origin);
