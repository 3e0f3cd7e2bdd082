/*
 * Searching an image for the user's places and for markers, and setting what counts them.
 *
 * A new program is held at exec for this, and if a place is missing again at its entry point, when
 * its libraries are there, so that no visit goes uncounted. Later mappings are searched as it runs.
 */
#pragma once

#include "record/image.h"

void scan_at_exec(struct recorder *recorder, struct thread *thread);
void scan_at_entry(struct recorder *recorder, struct thread *thread);
void scan_on_attach(struct recorder *recorder, struct image *image);

/* Notes that the image has changed, for scan_tick(). */
void scan_later(struct recorder *recorder, struct image *image);
void scan_forget(struct recorder *recorder, struct image *image);
void scan_tick(struct recorder *recorder);
