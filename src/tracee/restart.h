/*
 * Repairing what tracing alone does to system calls.
 *
 * The kernel drops an ignored signal at once, but not one for a traced thread. Calls such as
 * epoll_wait then fail with EINTR where they would have slept on, and calls such as poll go on as
 * restart_syscall, which a seccomp filter may forbid. Such a call is made again. Its timeout would
 * start afresh, so the call is then followed to its end, and cut short at the first deadline. No
 * argument is ever changed, so our death leaves nothing to undo.
 */
#pragma once

#include "kernel/calls.h"

struct restart {
	enum {
		RESTART_NONE,
		RESTART_BEFORE_CALL,
		RESTART_IN_CALL
	} state;
	struct call_state call;
	struct call_expiry expiry;
	/* With ARCH_FORGETS_CALLS: the last call that a signal really ended, and how often the
	 * thread has left its processor if it has only stopped since. */
	struct call_state failed;
	uint64_t failed_switches;
};

/*
 * At a stop for a signal, or with 0 for a trap. The call must have been in progress at
 * `started_ns`, or its timeout could expire early. False for a transfer that the signal has cut
 * short: its rest would need other arguments.
 */
bool restart_at_signal(struct restart *restart, pid_t tid, int signo, int64_t started_ns);
void restart_at_call(struct restart *restart, pid_t tid);
/* An untraced thread gets EINTR from being stopped and continued, so this one does too. */
void restart_at_group_stop(struct restart *restart, pid_t tid);

/* Resumes the thread in the way that its repair needs. */
void restart_resume(const struct restart *restart, pid_t tid, int signo);
/* Wakes the thread if the deadline of its call has passed. */
void restart_check_deadline(struct restart *restart, pid_t tid, int64_t now_ns);
