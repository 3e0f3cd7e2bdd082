#include "symbols/scope.h"

#include <string.h>

#include "symbols/names.h"
#include "symbols/paths.h"

static bool names_binary(const struct words *globs, const char *path, enum owner owner)
{
	ARRAY_EACH(glob, globs)
		if (strcmp(*glob, "MAIN") == 0 ? owner == OWNER_PROGRAM
					       : path_names_binary(path, *glob))
			return true;
	return path_matches_any(path, globs);
}

bool scope_has_binary(const struct scope_rules *rules, const char *path, enum owner owner)
{
	if (names_binary(&rules->excluded, path, owner))
		return false;
	return rules->binaries.count > 0 ? names_binary(&rules->binaries, path, owner)
					 : owner != OWNER_SYSTEM;
}

/* A system library is in scope only by name, and then its own sources are what is meant. */
bool is_own_source(const char *path, struct origin origin)
{
	if (path_is_system_header(path))
		return false;
	return origin.owner == OWNER_SYSTEM ||
	       !(path_is_toolchain_source(path) ||
		 (origin.go_root && path_is_go_library(path, origin.go_root)));
}

bool scope_has_source(const struct scope_rules *rules, const char *path, struct origin origin)
{
	if (path_matches_any(path, &rules->excluded))
		return false;
	return rules->sources.count > 0 ? path_matches_any(path, &rules->sources)
					: is_own_source(path, origin);
}

bool scope_has_bare_function(const struct scope_rules *rules, const char *name,
			     struct origin origin)
{
	return rules->sources.count == 0 && !path_matches_any(name, &rules->excluded) &&
	       (origin.owner == OWNER_SYSTEM || !name_is_toolchain(name));
}
