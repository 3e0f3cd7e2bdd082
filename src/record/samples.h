/*
 * Charging samples to sites. A stack is walked on the spot when the debug data that it needs has
 * been read, and by the reader otherwise. A subject is a site's processor time or its waiting,
 * under the number by which the planner knows it.
 */
#pragma once

#include "profile/records.h"
#include "symbols/symbols.h"

struct recorder;
struct thread;

struct subject {
	const struct site *site; /* NULL if there is no such subject */
	bool is_function;
	const char *call; /* of a wait */
	int64_t own_ns;   /* as the innermost frame in scope */
	int64_t inclusive_ns;
};

struct binary_tally {
	const char *name;
	uint64_t samples;
};

struct samples {
	ARRAY(struct subject) subjects;
	ARRAY(struct binary_tally) out_of_scope;
	int64_t since_ns; /* the counts cover the time from here */
	uint64_t total, in_scope;
	uint64_t ever; /* of the whole recording */
	bool saw_line_tables;
	bool settled; /* `by_function` is final, and the planner hears of samples */
	bool by_function;
};

enum walk_purpose {
	WALK_OF_SAMPLE,
	WALK_OF_WAIT,
};

void samples_walk(struct recorder *recorder, struct thread *thread, const struct stack_copy *taken,
		  enum walk_purpose purpose);
void samples_count_wait(struct recorder *recorder, const struct site *site, const char *call,
			int64_t waited_ns);

/* Forgets what came before the program's real work, and chooses between lines and functions. */
void samples_settle(struct recorder *recorder);
bool samples_by_function(const struct recorder *recorder);
const struct site *samples_innermost(const struct recorder *recorder, const struct walk *walk);

/* Makes the subject if it is new. */
uint32_t samples_subject(struct samples *samples, const struct site *site, bool is_function,
			 enum experiment_kind kind);
enum experiment_kind subject_kind(uint32_t subject);

/* "97% of the samples are in scope; ...", for the caller to free. */
char *samples_describe_scope(struct samples *samples);
