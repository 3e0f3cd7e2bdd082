/* The source text around locations, from the files as they are now. */
#pragma once

#include "base/array.h"

struct source_line {
	uint64_t number;
	char *text; /* safe to print, with tabs expanded */
};

struct source_file {
	char *path;
	ARRAY(uint64_t) wanted;
	ARRAY(struct source_line) lines; /* ascending; none if the file is not there */
};

/* All zeroes is empty. */
struct sources {
	ARRAY_FIELDS(struct source_file);
};

/* A location that is not FILE:LINE is ignored. */
void sources_want(struct sources *sources, const char *location);
/*
 * Reads each file once, and keeps `context` lines on either side of the wanted ones. Reads only
 * regular files, only their first 16 MiB, and only the first 400 bytes of a line.
 */
void sources_read(struct sources *sources, unsigned context);
void sources_deinit(struct sources *sources);

/* The text of one line without its indentation, or "". */
MUST_USE char *source_text(const char *location);
