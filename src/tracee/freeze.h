/*
 * Doing something to a process while none of its threads executes. In a frozen process each thread
 * is in a ptrace stop, or asleep with an alarm at the instruction to which it will return. No
 * system call is interrupted for this.
 */
#pragma once

#include "tracee/pauses.h"

/* In a ptrace stop, or asleep in a system call and sure to stop before its next instruction. */
struct held_thread {
	struct live_addr ip, sp;
};

struct held_threads {
	ARRAY_FIELDS(struct held_thread);
};

struct frozen_work {
	/* False to let the threads run for a while, and be called again. */
	bool (*run)(void *context, const struct held_threads *held);
	void (*give_up)(void *context);
	void *context;
};

struct freezes {
	struct pauses *pauses;
	ARRAY(struct process *) processes;
};

/* Does the work now or in a later tick. It replaces work that is waiting for that process. */
void freezes_request(struct freezes *freezes, struct process *process, struct frozen_work work);
/* Drops the work without a call. */
void freezes_cancel(struct freezes *freezes, struct process *process);
void freezes_tick(struct freezes *freezes);
/* Holds a thread that has stopped, if its process is being frozen. */
bool freezes_take(struct freezes *freezes, struct thread *thread);
