/* System calls that a signal or a ptrace interrupt would cut short. */
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "subject.h"

enum {
	BLOCK = 1 << 20
};

THREAD(drain)
{
	char bytes[4096];
	ssize_t size;
	while ((size = read(*(int *)argument, bytes, sizeof bytes)) != 0)
		CHECK(size > 0);
	return NULL;
}

THREAD(long_writes)
{
	static char block[BLOCK];
	int ends[2], zero = open("/dev/zero", O_RDONLY);
	CHECK(pipe(ends) == 0);
	pthread_t reader = start(drain, &ends[0]);
	while (work()) {
		CHECK(read(zero, block, BLOCK) == BLOCK);
		CHECK(write(ends[1], block, BLOCK / 4) == BLOCK / 4);
	}
	close(ends[1]);
	join(reader);
	return NULL;
}

THREAD(echo_blocks)
{
	static char block[BLOCK];
	int socket = *(int *)argument;
	for (ssize_t size; (size = recv(socket, block, BLOCK, MSG_WAITALL)) != 0;)
		CHECK(size == BLOCK && write(socket, "", 1) == 1);
	return NULL;
}

THREAD(epoll_for_peer)
{
	static char block[BLOCK];
	int ends[2], epoll = epoll_create1(0);
	struct epoll_event event = {.events = EPOLLIN};
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event) == 0);
	pthread_t peer = start(echo_blocks, &ends[1]);
	while (work()) {
		CHECK(send(ends[0], block, BLOCK, 0) == BLOCK);
		CHECK(epoll_wait(epoll, &event, 1, -1) == 1 && read(ends[0], block, 1) == 1);
	}
	close(ends[0]);
	join(peer);
	return NULL;
}

#define TAKES(least_ns, condition)                        \
	do {                                              \
		int64_t start_ns = now_ns();              \
		CHECK(condition);                         \
		CHECK(now_ns() - start_ns >= (least_ns)); \
		work();                                   \
	} while (0)

static bool semaphore_expires(void)
{
	sem_t semaphore;
	sem_init(&semaphore, 0, 0);
	int64_t end_ns = now_ns() + MILLISECOND;
	struct timespec end = {end_ns / (1000 * MILLISECOND), end_ns % (1000 * MILLISECOND)};
	return sem_clockwait(&semaphore, CLOCK_MONOTONIC, &end) < 0 && errno == ETIMEDOUT;
}

THREAD(timeouts)
{
	int epoll = epoll_create1(0);
	struct epoll_event event;
	while (work()) {
		TAKES(MILLISECOND, usleep(1000) == 0);
		TAKES(MILLISECOND, poll(NULL, 0, 1) == 0);
		TAKES(MILLISECOND, select(0, NULL, NULL, NULL, &(struct timeval){0, 1000}) == 0);
		TAKES(MILLISECOND, epoll_wait(epoll, &event, 1, 1) == 0);
		TAKES(MILLISECOND, semaphore_expires());
	}
	return NULL;
}

/* It hardly runs, so it can be held only where its call returns: a second stop in one call. */
THREAD(sleeper)
{
	int epoll = epoll_create1(0);
	struct epoll_event event;
	for (long held = 0; running();) {
		long stops = stops_so_far();
		int64_t start_ns = now_ns();
		CHECK(epoll_wait(epoll, &event, 1, 8) == 0);
		CHECK(now_ns() - start_ns >= 8 * MILLISECOND);
		if (stops_so_far() > stops + 1 && ++held % PAUSES == 0)
			note("paused", gettid());
	}
	return NULL;
}

int main(__attribute__((unused)) int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{"writes", long_writes}, {"epoll", epoll_for_peer}, {"timeouts", timeouts},
		{"sleeper", sleeper},    {"worker", worker},
	};
	return play(argv + 1, scenarios, COUNT_OF(scenarios));
}
