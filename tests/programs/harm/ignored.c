/* Ignored signals, which reach only a traced thread, during the calls that fail with EINTR. */
#include <linux/aio_abi.h>
#include <sys/epoll.h>
#include <sys/ipc.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "subject.h"

#define TIMEOUT_NS (30 * MILLISECOND)
#define TIMEOUT_MS ((int)(TIMEOUT_NS / MILLISECOND))
#define TIMEOUT (&(struct timespec){0, TIMEOUT_NS})
/* The kernel counts a socket's timeout in jiffies, of up to this length. */
#define JIFFY_NS (10 * MILLISECOND)

static int epoll, semaphores, full, listener;
static aio_context_t aio;

static void remove_semaphores(void)
{
	semctl(semaphores, 0, IPC_RMID);
}

static int with_timeouts(int socket)
{
	struct timeval time = {0, (TIMEOUT_NS + JIFFY_NS) / 1000};
	CHECK(setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &time, sizeof time) == 0);
	CHECK(setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &time, sizeof time) == 0);
	return socket;
}

static void prepare(void)
{
	int ends[2];
	epoll = epoll_create1(0);
	semaphores = semget(IPC_PRIVATE, 1, 0600);
	atexit(remove_semaphores);
	syscall(SYS_io_setup, 1, &aio);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	full = with_timeouts(ends[0]);
	while (send(full, "", 1, MSG_DONTWAIT) == 1)
		continue;
	listener = with_timeouts(socket(AF_UNIX, SOCK_STREAM, 0));
	struct sockaddr unnamed = {AF_UNIX, ""};
	CHECK(bind(listener, &unnamed, sizeof(sa_family_t)) == 0 && listen(listener, 1) == 0);
}

#define EXPIRES(disturb, condition)                       \
	do {                                              \
		disturb;                                  \
		int64_t start_ns = now_ns();              \
		CHECK(condition);                         \
		CHECK(now_ns() - start_ns >= TIMEOUT_NS); \
	} while (0)
#define AGAIN(call) ((call) < 0 && errno == EAGAIN)

static void expire_each(void (*disturb)(void))
{
	struct epoll_event event;
	struct io_event done;
	sigset_t none;
	sigemptyset(&none);
	char byte = 0;
	EXPIRES(disturb(), epoll_wait(epoll, &event, 1, TIMEOUT_MS) == 0);
	EXPIRES(disturb(), epoll_pwait(epoll, &event, 1, TIMEOUT_MS, &none) == 0);
	EXPIRES(disturb(), syscall(SYS_epoll_pwait2, epoll, &event, 1, TIMEOUT, NULL, 0) == 0);
	EXPIRES(disturb(), AGAIN(syscall(SYS_rt_sigtimedwait, &none, NULL, TIMEOUT, 8)));
	EXPIRES(disturb(), AGAIN(read(full, &byte, 1)));
	EXPIRES(disturb(), AGAIN(recv(full, &byte, 1, 0)));
	EXPIRES(disturb(), AGAIN(send(full, &byte, 1, 0)));
	EXPIRES(disturb(), AGAIN(accept(listener, NULL, NULL)));
	if (semaphores >= 0)
		EXPIRES(disturb(),
			AGAIN(semtimedop(semaphores, &(struct sembuf){0, -1, 0}, 1, TIMEOUT)));
	if (aio)
		EXPIRES(disturb(), syscall(SYS_io_getevents, aio, 1, 1, &done, TIMEOUT) == 0);
	note("rounds", 1);
}

static void fork_children(void)
{
	while (waitpid(-1, NULL, WNOHANG) > 0)
		continue;
	for (unsigned i = 1; i <= 3; i++) {
		if (fork() == 0) {
			usleep(i * 5000);
			_exit(0);
		}
	}
}

THREAD(children)
{
	while (running())
		expire_each(fork_children);
	return NULL;
}

THREAD(pester)
{
	static const int signals[] = {SIGHUP, SIGWINCH, SIGTSTP, SIGURG};
	for (size_t i = 0; pthread_kill(*(pthread_t *)argument, signals[i % 4]) == 0; i++) {
		pthread_testcancel();
		usleep(2000);
	}
	return NULL;
}

static void do_nothing(void)
{
}

/* The signals come faster than the timeout, so a call that merely starts again never ends. */
THREAD(stream)
{
	signal(SIGHUP, SIG_IGN);
	signal(SIGTSTP, SIG_IGN);
	pthread_t self = pthread_self(), other = start(pester, &self);
	while (running())
		expire_each(do_nothing);
	pthread_cancel(other);
	join(other);
	return NULL;
}

static void take(__attribute__((unused)) int signo)
{
}

THREAD(interrupt)
{
	for (;; usleep(5000)) {
		pthread_kill(*(pthread_t *)argument, SIGWINCH);
		usleep(2000);
		pthread_kill(*(pthread_t *)argument, SIGUSR1);
	}
	return NULL;
}

/* A signal with a handler still ends the call, also after an ignored one. */
THREAD(handled)
{
	struct epoll_event event;
	signal(SIGUSR1, take);
	pthread_t self = pthread_self(), other = start(interrupt, &self);
	for (int round = 1; running(); round++) {
		CHECK(epoll_wait(epoll, &event, 1, round % 2 ? -1 : 20000) < 0 && errno == EINTR);
		if (round % 20 == 0)
			note("rounds", 1);
	}
	pthread_cancel(other);
	join(other);
	return NULL;
}

int main(__attribute__((unused)) int argc, char **argv)
{
	static const struct scenario scenarios[] = {{"children", children},
						    {"stream", stream},
						    {"handled", handled},
						    {"worker", worker}};
	prepare();
	return play(argv + 1, scenarios, COUNT_OF(scenarios));
}
