/* The source text around a location, from the file as it is now. */
#pragma once

#include "base/array.h"

struct excerpt {
	unsigned long first_line, line;
	ARRAY(char *) lines; /* safe to print, with tabs expanded; none if the file is not there */
};

/* Reads only regular files, only their first 16 MiB, and only the first 400 bytes of a line. */
void excerpt_init(struct excerpt *excerpt, const char *location, unsigned context);
void excerpt_deinit(struct excerpt *excerpt);
