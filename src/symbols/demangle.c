#include "symbols/demangle.h"

#include <libiberty/demangle.h>

/* Rust's older names are valid C++ names too, but with a hash at their end. */
char *demangle(const char *symbol, bool with_parameters)
{
	char *name = rust_demangle(symbol, DMGL_NO_OPTS);
	int options = with_parameters ? DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP : DMGL_NO_OPTS;
	return name ? name : cplus_demangle_v3(symbol, options);
}
