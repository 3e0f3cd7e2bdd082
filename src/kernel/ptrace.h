/*
 * ptrace. All calls come from one thread, and when that thread ends, in whatever way, every tracee
 * runs on. A tracee may vanish at any moment, so most calls have nothing to report.
 */
#pragma once

#include "base/common.h"

enum stop_kind {
	STOP_SIGNAL,  /* a signal is about to be delivered, from `other` as the thread sees it */
	STOP_GROUP,   /* stopped by job control */
	STOP_TRAP,    /* a new thread, a SIGCONT, or ptrace_interrupt() */
	STOP_CALL,    /* entering or leaving a system call */
	STOP_CLONE,   /* it has created the thread or process `other` */
	STOP_EXEC,    /* it has a new program, and was `other` before */
	STOP_EXITING, /* its memory is still there */
	STOP_GONE,
};

struct stop {
	enum stop_kind kind;
	pid_t tid, other;
	int signo;
	int code, fd; /* the si_code and si_fd of a STOP_SIGNAL */
};

/* Leaves the reason for a failure in errno. */
MUST_USE bool ptrace_seize(pid_t tid, bool follow_forks);
/* A lightly traced thread does not stop when it creates another or exits. */
MUST_USE bool ptrace_seize_lightly(pid_t pid, pid_t tid, bool follow_forks);
/* For a thread that is in a stop. */
bool ptrace_set_lightness(pid_t tid, bool follow_forks, bool lightly);

/*
 * The stop of one thread, without waiting; for 0, of any, which makes the kernel look at them all.
 * A STOP_SIGNAL is not taken from the kernel, so that the signal survives our death: it is reported
 * again until the thread is resumed or the signal is discarded. STOP_GONE is reported again until
 * the thread is collected.
 */
MUST_USE bool ptrace_next_stop(pid_t tid, struct stop *stop);
void ptrace_discard_signal(pid_t tid);
void ptrace_collect(pid_t tid);

void ptrace_resume(pid_t tid, int signo);
void ptrace_resume_until_call(pid_t tid, int signo);
/* Leaves it in its group stop, to be continued by SIGCONT. */
void ptrace_listen(pid_t tid);
/* Ends the stop, without its signal, and the tracing of this thread. */
void ptrace_detach(pid_t tid);
/* This breaks the system call that the thread is in. */
void ptrace_interrupt(pid_t tid);
