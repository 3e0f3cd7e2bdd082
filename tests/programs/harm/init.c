/* For the first process of a PID namespace: it takes signals that it must not see, then crashes. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/epoll.h>
#include <sys/prctl.h>

#include "subject.h"

static void wait_through_signals(void)
{
	static const int signals[] = {SIGTERM, SIGTSTP, SIGSTOP, SIGSEGV, SIGKILL};
	int ends[2], epoll = epoll_create1(0);
	struct epoll_event event = {.events = EPOLLIN};
	CHECK(getpid() == 1 && pipe(ends) == 0 &&
	      epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event) == 0);
	pid_t child = fork();
	if (child == 0) {
		for (size_t i = 0; i < 4 * COUNT_OF(signals); i++, usleep(1000))
			kill(1, signals[i % COUNT_OF(signals)]);
		_exit(write(ends[1], "", 1) != 1);
	}
	CHECK(epoll_wait(epoll, &event, 1, -1) == 1);
	reap(child);
}

static void make_forbidden_call(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(filter), filter});
	getppid();
}

THREAD(crash)
{
	if (strcmp(argument, "abort") == 0)
		abort();
	if (strcmp(argument, "illegal") == 0)
		__builtin_trap();
	if (strcmp(argument, "trap") == 0)
		__asm__ volatile("int3");
	if (strcmp(argument, "seccomp") == 0)
		make_forbidden_call();
	return NULL;
}

int main(int argc, char **argv)
{
	tick();
	wait_through_signals();
	if (argc > 2)
		join(start(crash, argv[1]));
	else
		crash(argv[1]);
	return 0;
}
