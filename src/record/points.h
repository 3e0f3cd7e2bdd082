/* The progress points and latency scopes, wherever they come from and however they are counted. */
#pragma once

#include "record/settings.h"
#include "record/traps.h"

struct recorder;
struct image;

struct point {
	char *name;
	bool is_scope, guessed;
	size_t index;     /* here and in the window */
	uint64_t visits;  /* of a scope: arrivals */
	int64_t armed_ns; /* when it was first counted anywhere; or 0 */
	uint64_t untold;  /* visits that were polled, and that the window has yet to hear of */
	int64_t in_flight_by_markers;
	bool warned;
};

/* How the search for one of the user's places has gone, over all images. */
struct search {
	bool found, reported;
	struct error *error; /* the most telling so far */
};

struct points {
	ARRAY(struct point *) all;
	struct search *searches; /* for each place, and last for the fixed line */
	const struct site *fixed_site;
	bool has_begun;     /* some program has been let run, so it is too late to refuse it */
	size_t first_scans; /* those that an attach still waits for */
	ARRAY(struct image *) stale, polled, frozen;
	bool lost_marker_events;
	struct trap_kit kit;
};

void points_init(struct recorder *recorder);
void points_deinit(struct points *points);

/* Makes it if it is new. */
struct point *points_find(struct recorder *recorder, const char *name, bool is_scope);
/* Something in this image now counts it. */
void points_armed(struct recorder *recorder, struct point *point, const struct image *image);

/* Takes an image out of one of the lists above, if it is there. */
#define IMAGES_REMOVE(list, image)                                     \
	do {                                                           \
		ARRAY_EACH(at_, list)                                  \
			if (*at_ == (image))                           \
				*at_ = (list)->items[--(list)->count]; \
	} while (0)
