/*
 * Visits that the program counts itself, and that we read from outside: the markers of coztrace.h
 * and the stubs of --fast-count. A count names no thread, so it is stamped with the global delay.
 */
#pragma once

#include "symbols/symbols.h"

struct recorder;
struct image;
struct thread;
struct marker;

struct counting_patch {
	struct patch *patch;
	struct point *point;
	uint64_t visits; /* at the last reading */
};

struct polled {
	struct markers *markers; /* or NULL */
	ARRAY(struct counting_patch) patches;
	bool listed;
};

/* False if the file is not wholly mapped yet. */
MUST_USE bool polled_add_markers(struct recorder *recorder, struct image *image,
				 struct section section);
/* Takes a patch that has been installed. */
void polled_add_patch(struct recorder *recorder, struct image *image, struct patch *patch,
		      struct point *point);
void polled_fork(struct recorder *recorder, const struct image *parent, struct image *child);
/* Switches the markers' events off in a program that goes on without us. */
void polled_withdraw(struct image *image);
void polled_release(struct recorder *recorder, struct image *image);

/* A marker's events must be read before its ring is full, and its count dates a slow visit. */
bool polled_needs_every_tick(const struct recorder *recorder);
/* Reading comes before the rings are merged, and the counts are told after. */
void polled_read(struct recorder *recorder);
void polled_tell_counts(struct recorder *recorder);
void polled_marker_event(struct recorder *recorder, const struct marker *marker, size_t processor,
			 int64_t time_ns);
/* The memory is reached through another thread from now on. */
void polled_before_exit(struct recorder *recorder, struct thread *thread);

/* Where an instruction runs, if a patch has moved it into a stub. */
struct live_addr polled_moved_address(const struct image *image, struct live_addr address);
/* Where in the program's own code an address in a stub belongs. */
struct live_addr polled_original_address(const struct image *image, struct live_addr ip);
