/* Carrying out the ledger's orders: setting alarms on threads in debt, and timing their pauses. */
#pragma once

#include "record/tasks.h"

/* Looks at the threads that have run lately. */
void pauses_tick(struct recorder *recorder);
/* For a thread that its alarm has stopped. */
void pauses_begin(struct recorder *recorder, struct thread *thread);
/* Lets go of the threads that have paid. Returns when to call again, or NEVER. */
int64_t pauses_end_due(struct recorder *recorder);
/* After debts have been forgiven. */
void pauses_end_all(struct recorder *recorder);

/* The signal for an alarm in this thread, or 0 if there is none that is safe. */
int pauses_signal_for(struct recorder *recorder, struct thread *thread, bool stop_only);
/* Sets the thread's alarm. `asleep` is the call that it waits in, or NULL if it is running. */
MUST_USE bool pauses_set_alarm(struct recorder *recorder, struct thread *thread,
			       const struct wait *asleep);
