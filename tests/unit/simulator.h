/*
 * A deterministic model of a program, a scheduler and the supervisor. It feeds the real ledger,
 * inference and window, and it can also really make a line faster, so a prediction can be checked
 * on any number of processors.
 */
#pragma once

#include "causal/catalog.h"
#include "causal/ledger.h"
#include "causal/trace.h"

enum line {
	LINE_OTHER,
	LINE_A,
	LINE_B,
};

enum step_kind {
	STEP_WORK,
	STEP_TAKE, /* from a semaphore, of which locks, queues and connections are made */
	STEP_GIVE,
	STEP_BARRIER,
	STEP_SPIN, /* at a barrier that the kernel cannot see */
	STEP_HINTED_SPIN,
	STEP_SLEEP,
	STEP_AWAIT_TICK, /* sleep until an absolute deadline */
	STEP_SPAWN,
	STEP_ANNOUNCE_EXIT,
	STEP_EXIT, /* gives to the semaphore on which it is joined */
	STEP_VISIT,
	STEP_BEGIN,
	STEP_END,
};

struct step {
	enum step_kind kind;
	enum line line;
	size_t object; /* or the thread to spawn */
	int64_t us;    /* of the work, sleep or tick; of the timeout, if a take has one */
	double spread; /* the length varies evenly by this share, up and down */
};

enum {
	MOST_STEPS = 16,
	MOST_THREADS = 128,
	MOST_OBJECTS = 128,
	MOST_PROCESSORS = 64,
	ANYWHERE = -1,
};

/* A thread repeats its steps until it exits. */
struct script {
	struct step steps[MOST_STEPS];
	size_t length;
	int processor; /* or ANYWHERE */
	bool spawned;
};

struct object {
	int64_t count; /* a semaphore's value, or a barrier's parties */
	uint64_t channel;
};

struct program {
	size_t processor_count, thread_count, object_count;
	struct script scripts[MOST_THREADS];
	struct object objects[MOST_OBJECTS];
	bool latency; /* measure the scope rather than the time per visit */
};

struct shape {
	const char *name;
	void (*build)(struct program *program);
};

extern const struct shape shapes[];
extern const size_t shape_count;
/* No line can raise its rate, and only a probe can tell. */
void deadline_paced(struct program *program);

struct trial {
	enum waker_tier tier;
	enum line line;
	double speedup;
	double held_share; /* for a probe */
	unsigned pairs;    /* of a baseline and an experiment */
	uint64_t seed;
};

struct verdict {
	double gain;             /* by virtual time */
	double real_slowdown;    /* the share by which the visits for each real second fell */
	double baseline_stretch; /* the share of the baselines' real time that was delay */
	int64_t longest_pause_ns;
};

/* The time per visit, or the latency, with no profiler and the line really faster. */
double simulate_cost_ns(const struct program *program, struct trial trial, int64_t length_ns);
struct verdict simulate_profiler(const struct program *program, struct trial trial);

/* A sample's stack is its `enum line`, or this. There is one point, and it is a scope if need be.
 */
enum {
	SPIN_STACK = LINE_B + 1
};

struct recording {
	struct catalog catalog;
	struct trace trace;
};

/* The trial's experiment runs for a fifth of the time, unless its speedup is 0. */
void simulate_recording(const struct program *program, struct trial trial, int64_t length_ns,
			struct recording *recording);
void recording_deinit(struct recording *recording);
