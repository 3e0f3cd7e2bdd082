/* Ways for threads to depend on each other. */
#include <err.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness.h"

static pthread_barrier_t barrier;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int link_fd[2];

/* One thread: the gain is each line's share of the time. */
static void serial(void)
{
	for (;;) {
		work_a(600);
		work_b(400);
		unit_done();
	}
}

/* Two threads meet at a barrier: A helps until B is the longer one, and B never helps. */
static long round_us;

static void *barrier_peer(void *unused)
{
	for (;;) {
		work_b(round_us * 7 / 10);
		pthread_barrier_wait(&barrier);
	}
	return unused;
}

static void barrier_rounds(long us, int peer_cpu)
{
	round_us = us;
	pthread_barrier_init(&barrier, NULL, 2);
	spawn(peer_cpu, barrier_peer);
	for (;;) {
		work_a(us);
		pthread_barrier_wait(&barrier);
		unit_done();
	}
}

static void coarse_barrier(void)
{
	barrier_rounds(10000, 1);
}

static void fine_barrier(void)
{
	barrier_rounds(400, 1);
}

/* On one processor the two take turns, so both help. */
static void one_core_barrier(void)
{
	barrier_rounds(5000, 0);
}

/* The same shape with new threads each round. */
static void *once_a(void *unused)
{
	work_a(10000);
	return unused;
}

static void *once_b(void *unused)
{
	work_b(7000);
	return unused;
}

static void fork_join(void)
{
	for (;;) {
		pthread_t b = spawn(1, once_b), a = spawn(0, once_a);
		pthread_join(a, NULL);
		pthread_join(b, NULL);
		unit_done();
	}
}

/* The same shape with busy waiting, which the kernel cannot see. */
static atomic_long rounds_a, rounds_b;

static void *spin_peer(void *unused)
{
	for (;;) {
		work_b(7000);
		long r = ++rounds_b;
		while (rounds_a < r) {
		}
	}
	return unused;
}

static void spin_barrier(void)
{
	spawn(1, spin_peer);
	for (;;) {
		work_a(10000);
		long r = ++rounds_a;
		while (rounds_b < r) {
		}
		unit_done();
	}
}

/* A bounded queue whose consumer is the slower side. */
static int queued;

static void queue_move(int blocked_at, int step)
{
	pthread_mutex_lock(&lock);
	while (queued == blocked_at)
		pthread_cond_wait(&changed, &lock);
	queued += step;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
}

static void *producer(void *unused)
{
	for (;;) {
		work_b(1400);
		queue_move(4, 1);
	}
	return unused;
}

static void pipeline(void)
{
	spawn(1, producer);
	for (;;) {
		queue_move(0, -1);
		work_a(2000);
		unit_done();
	}
}

/* A is inside a contended lock, B outside it. */
static void *locker(void *unused)
{
	for (;;) {
		work_b(1000);
		pthread_mutex_lock(&lock);
		work_a(2000);
		pthread_mutex_unlock(&lock);
		unit_done();
	}
	return unused;
}

static void contended_lock(void)
{
	spawn(1, locker);
	locker(NULL);
}

/* Request and reply over a socket: both sides are on the critical path. */
static void *server(void *unused)
{
	int poller = epoll_create1(0);
	struct epoll_event event = {.events = EPOLLIN};
	epoll_ctl(poller, EPOLL_CTL_ADD, link_fd[1], &event);
	for (;;) {
		if (epoll_wait(poller, &event, 1, -1) != 1)
			continue;
		get(link_fd[1]);
		work_a(1200);
		put(link_fd[1]);
	}
	return unused;
}

static void client(void)
{
	for (;;) {
		work_b(800);
		put(link_fd[0]);
		get(link_fd[0]);
		unit_done();
	}
}

/* The same over loopback TCP, where the wake-up comes from a soft interrupt. */
static void loopback_tcp(void)
{
	struct sockaddr_in address = {.sin_family = AF_INET,
				      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	struct sockaddr *name = (struct sockaddr *)&address;
	socklen_t size = sizeof address;
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	link_fd[0] = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, name, size) || listen(listener, 1) ||
	    getsockname(listener, name, &size) || connect(link_fd[0], name, size))
		err(2, "cannot connect over loopback");
	link_fd[1] = accept(listener, NULL, NULL);
	spawn(1, server);
	client();
}

static void socket_threads(void)
{
	socketpair(AF_UNIX, SOCK_STREAM, 0, link_fd);
	spawn(1, server);
	client();
}

static void socket_processes(void)
{
	socketpair(AF_UNIX, SOCK_STREAM, 0, link_fd);
	if (fork() == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		move_to(1);
		server(NULL);
	}
	client();
}

/* Taking turns on a raw futex, as Rust's and Go's runtimes do. */
static atomic_int turn;

static void await_turn(int mine)
{
	while (turn != mine)
		syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, !mine, NULL);
}

static void give_turn(int next)
{
	turn = next;
	syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1);
}

static void *futex_peer(void *unused)
{
	for (;;) {
		await_turn(1);
		work_b(2000);
		give_turn(0);
	}
	return unused;
}

static void raw_futex(void)
{
	spawn(1, futex_peer);
	for (;;) {
		work_a(3000);
		give_turn(1);
		await_turn(0);
		unit_done();
	}
}

/* A overlaps a longer wait for a device, so it never helps; B follows the wait and does. */
static void *sleeper(void *unused)
{
	for (;;) {
		usleep(6000);
		work_b(3000);
		pthread_barrier_wait(&barrier);
	}
	return unused;
}

static void device_wait(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	spawn(1, sleeper);
	for (;;) {
		work_a(6500);
		pthread_barrier_wait(&barrier);
		unit_done();
	}
}

/* Three threads for each processor, all independent. */
static void *independent(void *unused)
{
	serial();
	return unused;
}

static void oversubscribed(void)
{
	for (int i = 1; i < 6; i++)
		spawn(i % 2, independent);
	serial();
}

/* Two threads take turns while a third, which nothing waits for, runs B. */
static void *bystander_loop(void *unused)
{
	for (;;)
		work_b(1000);
	return unused;
}

static void *turn_peer(void *unused)
{
	for (;;) {
		await_turn(1);
		work_other(400);
		give_turn(0);
	}
	return unused;
}

static void bystander(void)
{
	spawn(1, bystander_loop);
	spawn(0, turn_peer);
	for (;;) {
		work_a(600);
		give_turn(1);
		await_turn(0);
		unit_done();
	}
}

/* A barrier whose slower side changes from round to round. */
static const long uneven_a[] = {6000, 1500, 4500, 3000}, uneven_b[] = {2000, 5500, 3500, 4000};

static void *uneven_peer(void *unused)
{
	for (unsigned i = 0;; i++) {
		work_b(uneven_b[i % 4]);
		pthread_barrier_wait(&barrier);
	}
	return unused;
}

static void uneven_barrier(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	spawn(1, uneven_peer);
	for (unsigned i = 0;; i++) {
		work_a(uneven_a[i % 4]);
		pthread_barrier_wait(&barrier);
		unit_done();
	}
}

/* A timer sets the pace, from a thread that is hardly ever running: nothing helps. */
static sem_t ticks;

static void *ticker(void *unused)
{
	for (;;) {
		usleep(4000);
		sem_post(&ticks);
	}
	return unused;
}

static void timer_paced(void)
{
	sem_init(&ticks, 0, 0);
	spawn(1, ticker);
	for (;;) {
		sem_wait(&ticks);
		work_a(1500);
		work_b(1000);
		unit_done();
	}
}

const struct scenario thread_scenarios[] = {
	{"serial", "threads", "AB", serial},
	{"coarse-barrier", "threads", "AB", coarse_barrier},
	{"fine-barrier", "threads", "AB", fine_barrier},
	{"one-core-barrier", "threads", "AB", one_core_barrier},
	{"fork-join", "threads", "AB", fork_join},
	{"spin-barrier", "threads", "AB", spin_barrier},
	{"pipeline", "threads", "AB", pipeline},
	{"contended-lock", "threads", "AB", contended_lock},
	{"socket-threads", "threads", "AB", socket_threads},
	{"socket-processes", "threads", "AB", socket_processes},
	{"raw-futex", "threads", "AB", raw_futex},
	{"device-wait", "threads", "AB", device_wait},
	{"oversubscribed", "threads", "AB", oversubscribed},
	{"bystander", "threads", "AB", bystander},
	{"uneven-barrier", "threads", "AB", uneven_barrier},
	{"timer-paced", "threads", "AB", timer_paced},
	{"loopback-tcp", "tcp", "AB", loopback_tcp},
	{0},
};
