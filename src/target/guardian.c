#include "target/guardian.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel/clock.h"

/* How long the supervisor may take to note a signal that came to the whole process group. */
#define WITNESS_NS (50 * MILLISECOND)

static void suffer(int signo)
{
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, signo);
	signal(signo, SIG_DFL);
	raise(signo);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

void guardian_exit_like(int status)
{
	if (!WIFSIGNALED(status))
		exit(WEXITSTATUS(status));
	fflush(NULL);
	/* A core of ours would overwrite the program's. */
	prctl(PR_SET_DUMPABLE, 0L);
	suffer(WTERMSIG(status));
	_exit(128 + WTERMSIG(status));
}

static bool reap_supervisor(struct guardian *guardian)
{
	const struct lifeline *lifeline = guardian->lifeline;
	if (guardian->supervisor_ended ||
	    waitpid(lifeline->supervisor, &guardian->supervisor_status, WNOHANG) <= 0)
		return false;
	guardian->supervisor_ended = true;
	lifeline_rescue(lifeline);
	return true;
}

/*
 * A SIGSTOP from elsewhere is meant for the program alone, and whoever sent it will continue the
 * program alone. The stops of job control are the ones to copy, also SIGSTOP after a SIGTSTP that
 * the program handled.
 */
static bool reap_program(struct guardian *guardian, bool asked_to_stop)
{
	int status;
	if (!guardian->program || waitpid(guardian->program, &status, WNOHANG | WUNTRACED) <= 0)
		return false;
	if (!WIFSTOPPED(status)) {
		guardian->program = 0;
		guardian->program_status = status;
		return true;
	}
	if (WSTOPSIG(status) != SIGSTOP || asked_to_stop)
		suffer(WSTOPSIG(status));
	return false;
}

static bool came_to_group(const struct guardian *guardian, const siginfo_t *info)
{
	/* From the terminal. Its hang-up goes to a session's leader alone. */
	if (info->si_code == SI_KERNEL && info->si_signo != SIGALRM)
		return info->si_signo != SIGHUP || getsid(0) != getpid();
	if (info->si_pid == guardian->program)
		return true;
	int64_t now_ns = clock_now_ns();
	_Atomic int64_t *witnessed_ns = &guardian->lifeline->bulletin->witnessed_ns[info->si_signo];
	while (!guardian->supervisor_ended && clock_now_ns() < now_ns + WITNESS_NS) {
		if (atomic_exchange(witnessed_ns, 0) > now_ns - SECOND)
			return true;
		clock_sleep(MILLISECOND);
	}
	return false;
}

static void pass_on(const struct guardian *guardian, const siginfo_t *info)
{
	bool our_own = info->si_signo == SIGCHLD || info->si_pid == getpid();
	if (our_own || (came_to_group(guardian, info) && getpgid(guardian->program) == getpgrp()))
		return;
	if (info->si_code == SI_QUEUE)
		sigqueue(guardian->program, info->si_signo, info->si_value);
	else if (info->si_code != SI_KERNEL || getpgid(guardian->program) == getpgrp())
		kill(guardian->program, info->si_signo);
}

static bool asks_for_end(int signo)
{
	return signo == SIGINT || signo == SIGTERM || signo == SIGHUP || signo == SIGQUIT;
}

void guardian_wait(struct guardian *guardian)
{
	sigset_t all;
	sigfillset(&all);
	bool asked_to_stop = false;
	while (!reap_supervisor(guardian) && !reap_program(guardian, asked_to_stop)) {
		siginfo_t info;
		int signo = sigwaitinfo(&all, &info);
		if (signo < 0)
			continue;
		guardian->interrupted |= asks_for_end(signo);
		if (signo == SIGTSTP || signo == SIGCONT)
			asked_to_stop = signo == SIGTSTP;
		if (guardian->program)
			pass_on(guardian, &info);
		else if (asks_for_end(signo))
			lifeline_ask_to_finish(guardian->lifeline);
		else if (signo == SIGTSTP)
			suffer(signo);
	}
}
