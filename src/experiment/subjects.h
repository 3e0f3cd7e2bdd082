/*
 * Where the samples and the waits went. Pure. A subject is a site's processor time or its waiting,
 * under the number by which the planner knows it.
 */
#pragma once

#include "causal/catalog.h"
#include "profile/records.h"

#define NO_SITE UINT32_MAX

struct subject_times {
	const char *call; /* of a wait */
	int64_t own_ns;   /* as the innermost frame in scope */
	int64_t inclusive_ns;
};

struct binary_tally {
	const char *name;
	uint64_t samples;
};

struct subjects {
	const struct catalog *catalog;
	int64_t period_ns;
	bool by_function; /* the sites that are counted */

	ARRAY(struct subject_times) times;
	ARRAY(struct binary_tally) out_of_scope;
	int64_t since_ns; /* the counts cover the time from here; 0 until they are restarted */
	uint64_t total, in_scope;
	uint64_t ever; /* of the whole recording */
};

struct samples_records {
	ARRAY_FIELDS(struct samples_record);
};

static inline uint32_t subject_of(uint32_t site, enum experiment_kind kind)
{
	return 2 * site + (kind == EXPERIMENT_WAIT);
}

static inline uint32_t subject_site(uint32_t subject)
{
	return subject / 2;
}

static inline enum experiment_kind subject_kind(uint32_t subject)
{
	return subject % 2 ? EXPERIMENT_WAIT : EXPERIMENT_CPU;
}

void subjects_deinit(struct subjects *subjects);
/* Forgets what came before the program's real work. */
void subjects_restart(struct subjects *subjects, int64_t now_ns);

/* NO_SITE for a stack with no frame in scope. */
uint32_t subjects_innermost(const struct subjects *subjects, uint32_t stack);
void subjects_count_sample(struct subjects *subjects, uint32_t stack);
void subjects_count_wait(struct subjects *subjects, uint32_t stack, int64_t waited_ns);

void subjects_list(const struct subjects *subjects, struct samples_records *records);
/* "97% of the samples are in scope; ...", for the caller to free. */
char *subjects_describe_scope(struct subjects *subjects);
