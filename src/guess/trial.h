/*
 * What is seen while a function's entries are counted. Pure.
 *
 * The function's members are the threads that enter it or are sampled inside it. The gaps between
 * their visits are taken in virtual time, which leaves out the cost of the traps.
 */
#pragma once

#include "base/common.h"

enum {
	TRIAL_MEMBERS = 32,
	TRIAL_SLICES = 64,
	DIRECTIONS = 2, /* read and written */
};

/* The program's running totals. */
struct gauges {
	int64_t real_ns;
	int64_t busy_ns; /* on processors */
	uint64_t bytes[DIRECTIONS], io_calls;
};

/* A thread, at a visit or a sample. */
struct sighting {
	pid_t tid;
	bool is_main;
	int64_t virtual_ns;
	int64_t woken_ns; /* the real time at which its last wait ended */
};

/* Of one stretch of a trial. */
struct evidence {
	struct gauges spent;
	uint64_t visits;
	uint64_t samples, member_samples, inside_samples;
	bool main_is_member, members_wait, others_wait;
	/* From 0 to 1: how closely the bytes read, or those written, follow the visits. */
	double agreement;
};

struct trial {
	int64_t trap_ns;
	struct member {
		pid_t tid;
		int64_t visited_ns;
	} members[TRIAL_MEMBERS];
	size_t member_count; /* when it is full, every thread is taken for a member */

	struct gauges began, now;
	struct evidence seen;
	uint64_t hurried_visits; /* those that came sooner after the last than a trap takes */
	uint64_t visits_at_tick;
	bool beat; /* there was a visit just before `now` */

	/* The totals at some beats. */
	struct trial_mark {
		struct gauges gauges;
		uint64_t visits;
	} marks[TRIAL_SLICES + 1];
	size_t mark_count;
};

/* The first stretch begins at the next tick, since setting a trap takes a while. */
void trial_begin(struct trial *trial, int64_t trap_ns);
/* Begins a new stretch, with the members known so far. */
void trial_restart(struct trial *trial);

void trial_visit(struct trial *trial, struct sighting thread);
void trial_sample(struct trial *trial, struct sighting thread, bool inside);
void trial_tick(struct trial *trial, struct gauges now);

bool trial_has_member(const struct trial *trial, pid_t tid);
/* Whether the traps take about as long as the work between them, or longer. */
bool trial_is_ruinous(const struct trial *trial);
int64_t trial_age_ns(const struct trial *trial);
struct evidence trial_evidence(const struct trial *trial);
