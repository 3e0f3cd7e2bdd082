#include "kernel/ptrace.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "arch/arch.h"

/* Never PTRACE_O_EXITKILL. With TRACESYSGOOD, a call stop that outlives us raises no SIGTRAP. */
static long options_for(bool follow_forks, bool lightly)
{
	return PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD |
	       (lightly ? 0 : PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXIT) |
	       (follow_forks ? PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK : 0);
}

bool ptrace_seize(pid_t tid, bool follow_forks)
{
	return ptrace(PTRACE_SEIZE, tid, NULL, options_for(follow_forks, false)) == 0;
}

/* The thread may have ended, and its id have gone to a stranger. */
bool ptrace_seize_lightly(pid_t pid, pid_t tid, bool follow_forks)
{
	return (tgkill(pid, tid, 0) == 0 || errno == EPERM) &&
	       ptrace(PTRACE_SEIZE, tid, NULL, options_for(follow_forks, true)) == 0;
}

bool ptrace_set_lightness(pid_t tid, bool follow_forks, bool lightly)
{
	return ptrace(PTRACE_SETOPTIONS, tid, NULL, options_for(follow_forks, lightly)) == 0;
}

static bool next_report(idtype_t among, pid_t tid, int options, siginfo_t *info)
{
	*info = (siginfo_t){0};
	return waitid(among, (id_t)tid, info, options | WNOHANG | __WALL) == 0 && info->si_pid != 0;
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

static void read_origin(struct stop *stop)
{
	siginfo_t info = {0};
	ptrace(PTRACE_GETSIGINFO, stop->tid, NULL, &info);
	stop->code = info.si_code;
	stop->fd = info.si_fd;
	stop->other = info.si_code <= 0 ? info.si_pid : 0;
}

static pid_t event_thread(pid_t tid)
{
	unsigned long message = 0;
	ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message);
	return (pid_t)message;
}

static struct stop decode(const siginfo_t *info)
{
	return (struct stop){
		.kind = info->si_code == CLD_TRAPPED ? classify(info->si_status) : STOP_GONE,
		.tid = info->si_pid,
		.signo = info->si_status & 0x7f,
	};
}

/* SIGKILL moves a thread on from the stop that was seen, so the report that is taken counts. */
bool ptrace_next_stop(pid_t tid, struct stop *stop)
{
	siginfo_t info;
	do {
		if (!next_report(tid ? P_PID : P_ALL, tid, WEXITED | WSTOPPED | WNOWAIT, &info))
			return false;
		*stop = decode(&info);
		if (stop->kind == STOP_SIGNAL)
			read_origin(stop);
		/* A thread that is stepping reports its entry to a handler so, and gets no signal.
		 */
		if (stop->kind == STOP_SIGNAL && stop->signo == SIGTRAP && stop->code == SIGTRAP) {
			stop->kind = STOP_TRAP;
			return true;
		}
		if (stop->kind == STOP_SIGNAL || stop->kind == STOP_GONE)
			return true;
	} while (!next_report(P_PID, stop->tid, WSTOPPED, &info));

	*stop = decode(&info);
	if (stop->kind == STOP_CLONE || stop->kind == STOP_EXEC)
		stop->other = event_thread(stop->tid);
	return true;
}

void ptrace_discard_signal(pid_t tid)
{
	next_report(P_PID, tid, WSTOPPED, &(siginfo_t){0});
}

void ptrace_collect(pid_t tid)
{
	next_report(P_PID, tid, WEXITED, &(siginfo_t){0});
}

void ptrace_resume(pid_t tid, int signo)
{
	ptrace(arch_step_is_pending(tid) ? PTRACE_SINGLESTEP : PTRACE_CONT, tid, NULL, (long)signo);
}

void ptrace_resume_until_call(pid_t tid, int signo)
{
	ptrace(arch_step_is_pending(tid) ? PTRACE_SINGLESTEP : PTRACE_SYSCALL, tid, NULL,
	       (long)signo);
}

void ptrace_listen(pid_t tid)
{
	ptrace(PTRACE_LISTEN, tid, NULL, NULL);
}

void ptrace_detach(pid_t tid)
{
	ptrace(PTRACE_DETACH, tid, NULL, NULL);
}

void ptrace_interrupt(pid_t tid)
{
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
}
