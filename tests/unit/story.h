/* Made-up traces, told one thread at a time and in any order. Times are milliseconds. */
#pragma once

#include "estimate/replay.h"

enum code {
	CODE_A,
	CODE_B,
	CODE_C,
	CODE_SPIN,
	CODE_KERNEL,
	CODES
};

/* The stacks of waits, after those of the codes. All are in the function of CODE_B. */
enum story_wait {
	STORY_SYNC = CODES,
	STORY_MUTEX,
	STORY_SEMAPHORE,
	STORY_CONDITION,
	STORY_INTERPRETER, /* its lock */
};

enum {
	STORY_THREADS = 64,
	STORY_PROCESSORS = 4,
	/* Threads from this number on are processes of their own. */
	FIRST_PROCESS = 10,
	STORY_CLIENT = STORY_THREADS - 1,
};

struct story {
	ARRAY(struct told_event) events;
	struct time_ranges kept; /* all of it if empty */
	struct surroundings surroundings;
	bool pinned;             /* every thread is */
	bool inferred;           /* the wakers are */
	uint32_t queued_percent; /* of every thread */
	double switch_cost, socket_cost;
	struct catalog catalog;
	struct trace trace;
	struct replay *replay;
	struct goal *goal;
};

void story_tell(struct story *story, double at, struct event event);
void story_start(struct story *story, double at, uint32_t thread, uint32_t creator);
void story_wake(struct story *story, double at, uint32_t thread, uint32_t waker);
void story_visit(struct story *story, double at, uint32_t thread, enum visit_role role);
/* Samples only. */
void story_work(struct story *story, uint32_t thread, double from, double to, enum code code);
/* A switch-in, samples, and an event of kind `end`. */
void story_turn(struct story *story, uint32_t thread, uint32_t processor, double from, double to,
		enum code code, enum event_kind end);

/* Makes the trace, its replay and the goal, which may be NULL. */
void story_replay(struct story *story, double length, enum objective_kind kind);
/* A stretch does not open with the threads' states, so it should begin while all are blocked. */
void story_keep(struct story *story, double from, double to);
void story_deinit(struct story *story);

/* `codes` has a bit for each code that is sped up. */
struct prediction story_gain(const struct story *story, unsigned codes, double speedup);
double story_slope(const struct story *story, enum code code);
struct replay_curve story_curve(const struct story *story, enum code code);
