#include "tracee/restart.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "kernel/proc.h"
#include "kernel/ptrace.h"
#include "tracee/writes.h"

static bool interrupts_untraced_too(const struct proc_status *status, int signo)
{
	uint64_t stopping = SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU);
	stopping = status->is_namespace_init ? 0 : stopping & ~status->ignored;
	return signo && (status->caught | stopping | SIGNAL_BIT(SIGSTOP)) & SIGNAL_BIT(signo);
}

/* A filter that we are under too is a container's, and allows what any program needs. */
static bool may_forbid_restart_syscall(const struct proc_status *status)
{
	struct proc_status own;
	return status->seccomp_filters > 0 &&
	       (!proc_status(getpid(), &own) || status->seccomp_filters != own.seccomp_filters);
}

static void again_or_expire(struct restart *restart, pid_t tid)
{
	int64_t deadline_ns = restart->expiry.deadline_ns;
	bool expired = clock_now_ns() >= deadline_ns;
	write_call_result(tid, &restart->call, expired ? restart->expiry.result : -ERESTARTNOHAND);
	bool is_left_to_kernel = deadline_ns == NEVER && !ARCH_FORGETS_CALLS;
	restart->state = expired || is_left_to_kernel ? RESTART_NONE : RESTART_BEFORE_CALL;
}

static uint64_t voluntary_switches(pid_t tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/status", tid, tid);
	AUTO_FREE char *text = read_text_at(AT_FDCWD, path);
	return label_number(text, "\nvoluntary_ctxt_switches:", 10);
}

static bool is_same_place(const struct call_state *a, const struct call_state *b)
{
	return a->ip.value == b->ip.value && a->sp.value == b->sp.value;
}

/*
 * Where the kernel forgets calls, a thread that is back from a handler looks like one that has just
 * been interrupted, but for a first argument that is left over from the handler.
 */
static bool failed_earlier(const struct restart *restart, pid_t tid, const struct call_state *call)
{
	return ARCH_FORGETS_CALLS && call->result == -EINTR &&
	       is_same_place(call, &restart->failed) &&
	       (voluntary_switches(tid) <= restart->failed_switches ||
		call->arguments[0] != restart->failed.arguments[0]);
}

/* Keeps a later stop from repairing an EINTR that the thread would have had untraced. */
static void let_fail(struct restart *restart, pid_t tid, const struct call_state *call)
{
	if (!ARCH_FORGETS_CALLS) {
		if (call_damage(call) == CALL_FAILS)
			write_call_number(tid, call, -1);
	} else if (call->number >= 0) {
		if (!failed_earlier(restart, tid, call))
			restart->failed = *call;
		restart->failed_switches = voluntary_switches(tid);
	}
}

bool restart_at_signal(struct restart *restart, pid_t tid, int signo, int64_t started_ns)
{
	struct call_state call;
	struct proc_status status;
	restart->failed_switches++;
	if (!arch_get_call(tid, &call))
		return true;
	enum call_damage damage = call_damage(&call);
	bool under_way = restart->state != RESTART_NONE, is_short = call_is_short(tid, &call);
	bool may_fail_later = ARCH_FORGETS_CALLS && call.result == ARCH_CALL_REWOUND;
	if ((damage == CALL_UNDAMAGED && !under_way && !is_short && !may_fail_later) ||
	    !proc_status(tid, &status))
		return true;
	if (interrupts_untraced_too(&status, signo)) {
		/* The kernel does not know that it should undo our stepping back. */
		if (may_fail_later && restart->state == RESTART_BEFORE_CALL &&
		    status.caught & SIGNAL_BIT(signo))
			write_call_result(tid, &restart->call, -EINTR);
		let_fail(restart, tid, &call);
		restart->state = RESTART_NONE;
	} else if (is_short) {
		return false;
	} else if (!under_way && damage != CALL_UNDAMAGED && !failed_earlier(restart, tid, &call) &&
		   (damage != CALL_CONTINUES || may_forbid_restart_syscall(&status))) {
		restart->call = call;
		restart->expiry = call_expiry(tid, &call, started_ns, clock_now_ns());
		again_or_expire(restart, tid);
	}
	return true;
}

static void at_return(struct restart *restart, pid_t tid, const struct call_state *call)
{
	restart->state = RESTART_NONE;
	if (call_damage(call) != CALL_UNDAMAGED) {
		/*
		 * The kernel restarts a call only while it looks for signals, and it does not look
		 * if another thread has taken the one that woke this. A trap makes it look.
		 */
		ptrace_interrupt(tid);
		again_or_expire(restart, tid);
	} else if (call->result == -EALREADY && restart->expiry.result == -EINPROGRESS) {
		/* The timeout of a connect that was made again. */
		write_call_result(tid, call, -EINPROGRESS);
	}
}

void restart_at_call(struct restart *restart, pid_t tid)
{
	struct call_state call;
	restart->failed_switches++;
	bool is_there = arch_get_call(tid, &call) && is_same_place(&call, &restart->call);
	/* The kernel had settled on this before we saw the signal. A filter looks only after us. */
	if (is_there && restart->state == RESTART_BEFORE_CALL &&
	    call.number == SYS_restart_syscall) {
		write_call_number(tid, &call, restart->call.number);
		call.number = restart->call.number;
	}
	if (!is_there || call.number != restart->call.number)
		restart->state = RESTART_NONE;
	else if (restart->state == RESTART_BEFORE_CALL)
		restart->state = RESTART_IN_CALL;
	else if (restart->state == RESTART_IN_CALL)
		at_return(restart, tid, &call);
}

void restart_at_group_stop(struct restart *restart, pid_t tid)
{
	struct call_state call;
	restart->failed_switches++;
	if (arch_get_call(tid, &call))
		let_fail(restart, tid, &call);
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
	if (restart->state == RESTART_IN_CALL && now_ns >= restart->expiry.deadline_ns)
		ptrace_interrupt(tid);
}
