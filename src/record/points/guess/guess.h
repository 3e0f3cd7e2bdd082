/*
 * A progress point for a program that was given none: counts what the chooser asks for, and tells
 * the user. A point of the program's own ends it.
 */
#pragma once

#include "os/ebpf/loader.h"
#include "os/peers/survey.h"
#include "record/points/guess/chooser.h"
#include "record/points/image/image.h"

struct guess {
	struct run_status *status;
	struct threads *threads;
	struct points *points;
	struct images *images;
	struct survey *survey;
	struct ebpf *ebpf; /* or NULL */
	int64_t warmup_ns;
	bool may_end_soon; /* a command that was given no time limit */

	struct chooser chooser;
	bool over;
	bool sees_sends;          /* BPF tells of each, so replies need no trap */
	uint64_t counted_in_gaps; /* the caller takes these, to pay for them */

	/* Of the chooser's current candidate. */
	unsigned serial, lookups;
	bool counted, missed; /* in some process */
	bool avoids_breakpoint;
	const char *description, *build_id;
	struct point *point; /* once it is chosen */
};

void guess_take(struct guess *guess, const struct event *event);
/* A listener of the event source, whose context is the guess. */
void guess_take_send(void *context, struct thread *thread, int64_t time_ns,
		     struct ebpf_socket socket, bool is_inner);
/* For a time in which its traps were off. */
void guess_skip(struct guess *guess, int64_t length_ns);
void guess_tick(struct guess *guess);
void guess_end(struct guess *guess);
