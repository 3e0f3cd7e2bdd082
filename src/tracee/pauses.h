/* Carrying out the pause policy: setting alarms on threads in debt, and timing their pauses. */
#pragma once

#include "process/supervisor_link.h"
#include "tracee/run_status.h"
#include "tracee/threads.h"

struct pauses {
	struct run_status *status;
	struct threads *threads;
	const struct supervisor_link *link;

	uint64_t count;
	int64_t held_ns;       /* for which any thread was paused; the caller takes it */
	int64_t held_since_ns; /* or 0 */
	int64_t seen_floor_ns; /* the ledger's, which rises when debts are forgiven */
};

/* Whether a thread is free of every other use that we have for its alarm. */
bool pauses_may_stop(const struct thread *thread);

/* Looks at the threads that have run lately. */
void pauses_tick(struct pauses *pauses);
/* For a thread that its alarm has stopped. */
void pauses_begin(struct pauses *pauses, struct thread *thread);
/* Lets go of the threads that have paid or been forgiven. Returns when to call again, or NEVER. */
int64_t pauses_end_due(struct pauses *pauses);

/* The signal for an alarm in this thread, or 0 if there is none that is safe. */
int pauses_signal_for(struct pauses *pauses, struct thread *thread, bool mask_is_temporary);
/* Sets the thread's alarm. `asleep` is the call that it waits in, or NULL if it is running. */
MUST_USE bool pauses_set_alarm(struct pauses *pauses, struct thread *thread,
			       const struct sleep *asleep);
