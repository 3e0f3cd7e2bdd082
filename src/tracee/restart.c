#include "tracee/restart.h"

#include <errno.h>

#include "base/clock.h"
#include "kernel/proc.h"
#include "kernel/ptrace.h"

/* The kernel's own code for "again, unless a handler runs; then EINTR". */
enum {
	ERESTARTNOHAND = 514
};

static bool was_interrupted(pid_t tid, struct call_state *call)
{
	return arch_get_call(tid, call) && call->number >= 0 && call->result == -EINTR;
}

static bool interrupts_untraced_too(pid_t tid, int signo)
{
	const uint64_t stopping = SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) |
				  SIGNAL_BIT(SIGTTOU);
	struct proc_status status;
	return signo && proc_status(tid, &status) &&
	       (status.caught | (stopping & ~status.ignored)) & SIGNAL_BIT(signo);
}

static void again_or_expire(struct restart *restart, pid_t tid)
{
	bool expired = clock_now_ns() >= restart->deadline_ns;
	arch_set_call_result(tid, expired ? restart->timeout_result : -ERESTARTNOHAND);
	restart->state =
		expired || restart->deadline_ns == NEVER ? RESTART_NONE : RESTART_BEFORE_CALL;
}

void restart_at_signal(struct restart *restart, pid_t tid, int signo, int64_t started_ns)
{
	struct call_state call;
	bool interrupted = was_interrupted(tid, &call);
	if (!interrupted && restart->state == RESTART_NONE)
		return;
	if (interrupts_untraced_too(tid, signo)) {
		if (interrupted)
			arch_forget_call(tid);
		restart->state = RESTART_NONE;
		return;
	}
	struct call_wait wait = interrupted ? call_describe(tid, &call) : (struct call_wait){0};
	if (!wait.needs_restart)
		return;
	int64_t timeout_ns = MIN(wait.timeout_ns, call_socket_timeout_ns(tid, &call));
	/* A call that unblocks signals may have found one that was pending long before it began. */
	if (wait.changes_mask)
		started_ns = clock_now_ns();
	*restart = (struct restart){
		.call = call,
		.deadline_ns = timeout_ns == NEVER ? NEVER : started_ns + timeout_ns,
		.timeout_result = wait.timeout_result,
	};
	again_or_expire(restart, tid);
}

static bool is_same_call(const struct call_state *a, const struct call_state *b)
{
	return a->number == b->number && a->ip.value == b->ip.value && a->sp.value == b->sp.value;
}

/*
 * The kernel restarts a call only while it looks for signals, and it does not look if another
 * thread has taken the one that woke this. A trap makes it look.
 */
static void restart_on_leaving(struct restart *restart, pid_t tid)
{
	ptrace_interrupt(tid);
	again_or_expire(restart, tid);
}

void restart_at_call(struct restart *restart, pid_t tid)
{
	struct call_state call;
	bool same = arch_get_call(tid, &call) && is_same_call(&call, &restart->call);
	if (same && restart->state == RESTART_BEFORE_CALL)
		restart->state = RESTART_IN_CALL;
	else if (same && restart->state == RESTART_IN_CALL && call.result == -EINTR)
		restart_on_leaving(restart, tid);
	else
		restart->state = RESTART_NONE;
}

void restart_at_group_stop(struct restart *restart, pid_t tid)
{
	struct call_state call;
	if (was_interrupted(tid, &call))
		arch_forget_call(tid);
	if (restart->state != RESTART_BEFORE_CALL)
		restart->state = RESTART_NONE;
}

void restart_resume(const struct restart *restart, pid_t tid, int signo)
{
	if (restart->state == RESTART_NONE)
		ptrace_resume(tid, signo);
	else
		ptrace_resume_until_call(tid, signo);
}

void restart_check_deadline(struct restart *restart, pid_t tid, int64_t now_ns)
{
	if (restart->state == RESTART_IN_CALL && now_ns >= restart->deadline_ns)
		ptrace_interrupt(tid);
}
