/* The profile and the tracer's messages, on their way to the thread that writes them. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "profile/records.h"

struct recorder;

struct output {
	char *path;
	int fd;
	bool created; /* by us */
	uint64_t run;
	pid_t pid;
	struct words command;
	const char
		*first_build_id; /* of the first program, for a run in which nothing is counted */
	char *unsent_start;
	bool begun, flowing;
	ARRAY(struct notice_record) notices;
	int64_t totals_due_ns;
};

void output_init(struct recorder *recorder);
/* Removes a profile that we created and left empty. */
void output_deinit(struct output *output);
/* Sends this thread's messages through the writer. */
void output_divert_messages(struct recorder *recorder);

MUST_USE struct error *output_open(struct recorder *recorder, pid_t pid);
void output_note_build(struct recorder *recorder, const char *build_id);
/* Makes the startup record, once. It waits for output_flush_start(), unless that has been. */
void output_begin(struct recorder *recorder, const char *build_id);
/* Writes on this thread, so that a failure is known before the program runs. */
MUST_USE struct error *output_flush_start(struct recorder *recorder);

/* Takes the text. A failure to write ends the recording. */
void output_write(struct recorder *recorder, char *text);
void output_experiment(struct recorder *recorder, const struct experiment_record *experiment);
/* A warning, now and in the report; once for each kind. */
PRINTF_LIKE(3)
void output_notice(struct recorder *recorder, const char *kind, const char *format, ...);
