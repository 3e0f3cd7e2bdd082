/* What the supervisor does at each kind of ptrace stop. */
#pragma once

#include "record/event_source.h"
#include "record/target.h"
#include "tracee/reaping.h"

/* The first stop of a new thread, which came before its creator's. */
struct early_stop {
	int64_t since_ns;
	struct stop stop;
};

struct stops {
	struct run_status *status;
	struct threads *threads;
	struct images *images;
	struct scans *scans;
	struct event_source *source;
	struct target *target;

	ARRAY(struct early_stop) early;
	struct reaping reaping;
	int64_t next_ns;  /* when to serve more; 0 once none are left */
	int64_t swept_ns; /* when all threads were last found to have no stop waiting */
	bool sweep_owed;  /* only those that have run have been asked since */
};

/* Serves the stops that are waiting. True if there may be more, at `next_ns`. */
bool stops_serve(struct stops *stops);
/* Whether to serve them although no SIGCHLD has come. */
bool stops_are_overdue(const struct stops *stops);
/* Takes in new threads whose creator was killed before it could report them. */
void stops_adopt_orphans(struct stops *stops);
/* For a thread that has ended or been let go. Its image ends with its process. */
void stops_forget(struct stops *stops, struct thread *thread);
/* The same for one that has ended, which may end the recording. */
void stops_retire(struct stops *stops, struct thread *thread);
/* The thread has called exec. */
void stops_replace_image(struct stops *stops, struct thread *thread);
