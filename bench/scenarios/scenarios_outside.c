/* Timeouts, pacing, waits and kernel time, and points that are hard to measure at. */
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness.h"

enum {
	TIMEOUT_MS = 6
};

static pthread_barrier_t barrier;
static int link_fd[2], poller;

/* A overlaps a timeout that always expires, so it never helps; B follows the timeout and does. */
static void (*time_out)(void);

static void *timing_out(void *unused)
{
	for (;;) {
		time_out();
		work_b(3000);
		pthread_barrier_wait(&barrier);
	}
	return unused;
}

static void overlap_timeout(void (*wait)(void))
{
	socketpair(AF_UNIX, SOCK_STREAM, 0, link_fd);
	poller = epoll_create1(0);
	epoll_ctl(poller, EPOLL_CTL_ADD, link_fd[0], &(struct epoll_event){.events = EPOLLIN});
	time_out = wait;
	pthread_barrier_init(&barrier, NULL, 2);
	spawn(1, timing_out);
	for (;;) {
		work_a(5000);
		pthread_barrier_wait(&barrier);
		unit_done();
	}
}

static void wait_in_futex(void)
{
	static int word;
	struct timespec timeout = {.tv_nsec = TIMEOUT_MS * 1000000L};
	syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &timeout);
}

static void wait_in_poll(void)
{
	poll(&(struct pollfd){.fd = link_fd[0], .events = POLLIN}, 1, TIMEOUT_MS);
}

static void wait_in_epoll(void)
{
	struct epoll_event event;
	epoll_wait(poller, &event, 1, TIMEOUT_MS);
}

static void futex_timeout(void)
{
	overlap_timeout(wait_in_futex);
}

static void poll_timeout(void)
{
	overlap_timeout(wait_in_poll);
}

static void epoll_timeout(void)
{
	overlap_timeout(wait_in_epoll);
}

/* About 90,000 visits a second, so that counting them costs as much as a line. */
static void rapid_point(void)
{
	for (;;) {
		work_a(7);
		work_b(4);
		unit_done();
	}
}

/* A is inside the scope and shortens it; B is outside and does not. */
static void serial_latency(void)
{
	for (;;) {
		work_b(1000);
		scope_begin();
		work_a(1500);
		work_other(500);
		scope_end();
	}
}

/* The same, with the scope's work on another thread. */
static void *replier(void *unused)
{
	for (;;) {
		get(link_fd[1]);
		work_a(1500);
		work_other(500);
		put(link_fd[1]);
	}
	return unused;
}

static void request_latency(void)
{
	socketpair(AF_UNIX, SOCK_STREAM, 0, link_fd);
	spawn(1, replier);
	for (;;) {
		work_b(1000);
		scope_begin();
		put(link_fd[0]);
		get(link_fd[0]);
		scope_end();
	}
}

/*
 * A is all of the first third of the run, and B all of the rest. Slices must be alike, so the truth
 * is measured on the same work in many short runs, each of which is one unit.
 */
static void phases(void)
{
	while (measuring_truth()) {
		work_a(1000);
		work_b(2000);
		unit_done();
	}
	while (share_of_run_elapsed() < 1.0 / 3) {
		work_a(1000);
		unit_done();
	}
	for (;;) {
		work_b(1000);
		unit_done();
	}
}

/* Absolute deadlines set the rate: nothing helps. */
static void deadline_paced(void)
{
	for (;;) {
		await_tick();
		work_a(1500);
		work_b(1000);
		unit_done();
	}
}

/* So does a client that is not traced, whose requests come on standard input. */
static void client_paced(void)
{
	while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0)
		get(STDIN_FILENO);
	for (;;) {
		get(STDIN_FILENO);
		work_a(1500);
		work_b(1000);
		unit_done();
	}
}

/* Nearly all of K's time is spent in the kernel. */
static void kernel_time(void)
{
	int fd = open("/dev/zero", O_RDONLY);
	if (fd < 0)
		err(2, "/dev/zero");
	for (;;) {
		read_zeroes(fd);
		work_a(300);
		unit_done();
	}
}

/* The sleep is three quarters of the time. */
static void sleep_and_compute(void)
{
	for (;;) {
		sleep_line(3000);
		work_a(1000);
		unit_done();
	}
}

/* The sleep overlaps longer work, so only the work matters. */
static void *napper(void *unused)
{
	for (;;) {
		sleep_line(3000);
		pthread_barrier_wait(&barrier);
	}
	return unused;
}

static void hidden_sleep(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	spawn(1, napper);
	for (;;) {
		work_a(8000);
		pthread_barrier_wait(&barrier);
		unit_done();
	}
}

const struct scenario outside_scenarios[] = {
	{"futex-timeout", "timeouts", "AB", futex_timeout},
	{"poll-timeout", "timeouts", "AB", poll_timeout},
	{"epoll-timeout", "timeouts", "AB", epoll_timeout},
	{"rapid-point", "rapid", "AB", rapid_point},
	{"serial-latency", "latency", "AB", serial_latency},
	{"request-latency", "latency", "AB", request_latency},
	{"first-third", "phases", "AB", phases},
	{"deadline-paced", "pacing", "AB", deadline_paced},
	{"client-paced", "pacing", "AB", client_paced},
	{"kernel-time", "kernel", "KA", kernel_time},
	{"sleep-and-compute", "waits", "WA", sleep_and_compute},
	{"hidden-sleep", "waits", "WA", hidden_sleep},
	{0},
};
