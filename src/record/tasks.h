/* The traced threads and processes, and holding and resuming a thread. */
#pragma once

#include <stdatomic.h>

#include "base/table.h"
#include "causal/account.h"
#include "record/waits.h"
#include "tracee/alarm.h"
#include "tracee/restart.h"

struct recorder;

struct process {
	pid_t pid;
	struct thread *threads;
	size_t thread_count;
	struct image *image;    /* NULL until a launched program has called exec */
	_Atomic pid_t *at_risk; /* its slot in the guardian's list, or NULL */
	UT_hash_handle hh;
};

/* Why a thread is in a ptrace stop that we have not ended. */
enum hold {
	HOLD_NONE,
	HOLD_PAUSE,  /* paying its debt */
	HOLD_SCAN,   /* at exec or at the entry point, until its points are set */
	HOLD_FREEZE, /* while its code is changed */
};

/* A thread's links in one list. */
struct thread_link {
	struct thread *prev, *next;
};

struct thread {
	pid_t tid;
	struct process *process;
	struct account account;
	struct alarm alarm;
	struct restart restart;
	struct wait wait;

	enum hold hold;
	int64_t resume_ns;    /* of a pause */
	int64_t held_ns;      /* when its last pause began */
	int64_t resumed_ns;   /* when its last stop ended */
	bool awaited;         /* the first stop of a new thread has yet to come */
	bool bound_for_entry; /* its alarm is at the program's entry point */
	bool armed_asleep;
	bool job_stopped, exiting;
	int64_t sampled_ns;
	int64_t trap_ns; /* lately spent on counting visits */

	struct thread_link sibling, active, paused, restarting;
	UT_hash_handle hh;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
/* A list of threads through one of their links, whose `prev` is NULL outside it. */
#define THREADS_ADD(list, thread, link)                                 \
	do {                                                            \
		if (!(thread)->link.prev)                               \
			DL_APPEND2(list, thread, link.prev, link.next); \
	} while (0)
#define THREADS_REMOVE(list, thread, link)                              \
	do {                                                            \
		if ((thread)->link.prev)                                \
			DL_DELETE2(list, thread, link.prev, link.next); \
		(thread)->link.prev = NULL;                             \
	} while (0)
#define THREADS_EACH(each, list, link)                  \
	for (struct thread *each = (list), *following_; \
	     each && (following_ = each->link.next, true); each = following_)
// NOLINTEND(bugprone-macro-parentheses)

/* A new thread whose first stop came before its creator's. */
struct foundling {
	pid_t tid;
	int64_t since_ns;
	struct stop stop;
};

struct tasks {
	struct thread *threads;    /* by tid */
	struct process *processes; /* by pid */
	struct thread *active;     /* those that have run lately; a tick looks at no others */
	struct thread *paused, *restarting;
	size_t active_count;
	ARRAY(struct foundling) foundlings;
	pid_t root;             /* the launched program, until it ends */
	int64_t last_reaped_ns; /* when we last let a parent have its SIGCHLD */
	int64_t swept_ns;       /* when all threads were last found to have no stop waiting */
	bool sweep_owed;        /* only the active ones have been asked since */
	uint64_t pauses, lineages;
};

struct thread *tasks_thread(const struct tasks *tasks, pid_t tid);
struct process *tasks_process(const struct tasks *tasks, pid_t pid);

/* Makes the process too, if it is new. The account starts from `creator`, which may be NULL. */
struct thread *tasks_add(struct recorder *recorder, pid_t pid, pid_t tid,
			 const struct thread *creator);
/* Removes the process too, with its last thread. */
void tasks_remove(struct recorder *recorder, struct thread *thread);
void tasks_rename(struct tasks *tasks, struct thread *thread, pid_t tid);

void tasks_activate(struct tasks *tasks, struct thread *thread);
void tasks_deactivate(struct tasks *tasks, struct thread *thread);

/* Ends a ptrace stop, and credits the thread for it. */
void tasks_resume(struct tasks *tasks, struct thread *thread, int signo);

/* A thread through which the process's memory can be reached: a leader that has exited has none. */
pid_t process_live_thread(const struct process *process);
