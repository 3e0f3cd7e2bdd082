#include "kernel/trace.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* Never PTRACE_O_EXITKILL. With TRACESYSGOOD, a call stop that outlives us raises no SIGTRAP. */
bool trace_seize(pid_t tid, bool follow_forks)
{
	long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
		       PTRACE_O_TRACESYSGOOD;
	if (follow_forks)
		options |= PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
	return ptrace(PTRACE_SEIZE, tid, NULL, options) == 0;
}

static void take_report(pid_t tid, int which)
{
	siginfo_t info;
	waitid(P_PID, (id_t)tid, &info, which | WNOHANG | __WALL);
}

static enum stop_kind classify(int status)
{
	switch (status >> 8) {
	case 0:
		return status == (SIGTRAP | 0x80) ? STOP_CALL : STOP_SIGNAL;
	case PTRACE_EVENT_CLONE:
	case PTRACE_EVENT_FORK:
	case PTRACE_EVENT_VFORK:
		return STOP_CLONE;
	case PTRACE_EVENT_EXEC:
		return STOP_EXEC;
	case PTRACE_EVENT_EXIT:
		return STOP_EXITING;
	default:
		return (status & 0xff) == SIGTRAP ? STOP_TRAP : STOP_GROUP;
	}
}

static int signal_fd(pid_t tid)
{
	siginfo_t info;
	bool from_fd = ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) == 0 && info.si_code == POLL_IN;
	return from_fd ? info.si_fd : -1;
}

static pid_t event_thread(pid_t tid)
{
	unsigned long message = 0;
	ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message);
	return (pid_t)message;
}

bool trace_next_stop(struct stop *stop)
{
	siginfo_t info = {0};
	if (waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0 ||
	    info.si_pid == 0)
		return false;

	*stop = (struct stop){
		.kind = info.si_code == CLD_TRAPPED ? classify(info.si_status) : STOP_GONE,
		.tid = info.si_pid,
		.signo = info.si_status & 0x7f,
		.signal_fd = -1,
	};
	if (stop->kind == STOP_SIGNAL)
		stop->signal_fd = signal_fd(stop->tid);
	else
		take_report(stop->tid, stop->kind == STOP_GONE ? WEXITED : WSTOPPED);
	if (stop->kind == STOP_CLONE || stop->kind == STOP_EXEC)
		stop->other = event_thread(stop->tid);
	return true;
}

void trace_discard_signal(pid_t tid)
{
	take_report(tid, WSTOPPED);
}

void trace_resume(pid_t tid, int signo)
{
	ptrace(PTRACE_CONT, tid, NULL, (long)signo);
}

void trace_resume_until_call(pid_t tid, int signo)
{
	ptrace(PTRACE_SYSCALL, tid, NULL, (long)signo);
}

void trace_listen(pid_t tid)
{
	ptrace(PTRACE_LISTEN, tid, NULL, NULL);
}

void trace_interrupt(pid_t tid)
{
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
}
