/*
 * Programs with a tail, a lock or a wait, whose true gains can be measured.
 *
 *   PROGRAM SCENARIO SECONDS [PART PERCENT]
 *
 * runs one scenario, in which PART really takes PERCENT less. It prints the time for a unit of work
 * in nanoseconds or, if it has requests, the 99th percentile of their latency.
 */
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa, aligned(64)))

enum {
	MOST_REQUESTS = 1 << 20,
	STEPS_PER_US = 750,
};

static struct {
	atomic_long units;
	sem_t semaphore;
} * shared;
static long times_ns[MOST_REQUESTS], latencies_ns[MOST_REQUESTS], ended;
static const char *faster = "";
static long percent;

static long now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long scaled(const char *part, long amount)
{
	return strcmp(part, faster) == 0 ? amount * (100 - percent) / 100 : amount;
}

/* A macro, so that the time is its user's own. */
#define COMPUTE(part, us)                                                         \
	for (long i = scaled(part, (long)(us)*STEPS_PER_US), x = 1; i > 0; i--) { \
		x = (long)((unsigned long)x * 6364136223846793005UL + 1);         \
		__asm__ volatile("" : "+r"(x));                                   \
	}

APART void unit_done(void)
{
	shared->units++;
}

APART void request_begins(long id)
{
	times_ns[id % MOST_REQUESTS] = now_ns();
}

APART void request_ends(__attribute__((unused)) int status, long id)
{
	latencies_ns[ended++ % MOST_REQUESTS] = now_ns() - times_ns[id % MOST_REQUESTS];
}

/* Left alone, some kernels keep two busy threads on one processor for seconds. */
static void move_to(int nth)
{
	cpu_set_t allowed, one;
	sched_getaffinity(getpid(), sizeof allowed, &allowed);
	CPU_ZERO(&one);
	for (int i = 0; i < CPU_SETSIZE; i++)
		if (CPU_ISSET(i, &allowed) && nth-- == 0)
			CPU_SET(i, &one);
	sched_setaffinity(0, sizeof one, &one);
}

struct role {
	void (*run)(void);
	int processor;
};

static void *play(void *role)
{
	move_to(((struct role *)role)->processor);
	((struct role *)role)->run();
	return NULL;
}

APART static void parse(void)
{
	COMPUTE("parse", 200);
}

APART static void rebuild(long us)
{
	COMPUTE("rebuild", us);
}

/* One request in 50 takes ten times as long. */
static void serve_in_turn(void)
{
	for (long id = 0;; id++) {
		request_begins(id);
		parse();
		if (id % 50 == 0)
			rebuild(1800);
		request_ends(0, id);
	}
}

static int ends[2][2];

static void put(int pipe_number, long value)
{
	if (write(ends[pipe_number][1], &value, sizeof value) < 0)
		abort();
}

static long get(int pipe_number)
{
	long value;
	if (read(ends[pipe_number][0], &value, sizeof value) < 0)
		abort();
	return value;
}

static void submit(void)
{
	for (long id = 0, due_ns = now_ns();; id++) {
		due_ns += 600000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){due_ns / 1000000000, due_ns % 1000000000}, NULL);
		request_begins(id);
		put(0, id);
	}
}

/* Too few requests are slow to reach the 99th percentile, but others queue behind them. */
static void serve_queue(void)
{
	for (;;) {
		long id = get(0);
		parse();
		if (id % 250 == 0)
			rebuild(6000);
		request_ends(0, id);
	}
}

/* A long request stays open while later ones come and go. */
static void serve_interleaved(void)
{
	for (long id = 0, open = -1;; id++) {
		request_begins(id);
		if (id % 40 == 0) {
			open = id;
			continue;
		}
		parse();
		request_ends(0, id);
		if (id % 40 <= 10)
			rebuild(300);
		if (id % 40 == 10)
			request_ends(0, open);
	}
}

APART static void look_up(long us)
{
	COMPUTE("held", us);
}

APART static void update(long us)
{
	COMPUTE("held", us);
}

APART static void prepare(long us)
{
	COMPUTE("prepare", us);
}

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

/* The threads fall into step, so that none ever waits during the first half of a hold. */
static void use_mutex(void)
{
	for (;; unit_done()) {
		prepare(400);
		pthread_mutex_lock(&table_lock); /* TAKES */
		look_up(300);                    /* HOLDS FIRST */
		update(300);                     /* HOLDS SECOND */
		pthread_mutex_unlock(&table_lock);
	}
}

static long around(long us)
{
	static _Thread_local unsigned seed;
	seed = seed ?: (unsigned)gettid();
	return rand_r(&seed) % (2 * us);
}

static void use_rwlock(void)
{
	static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
	for (;; unit_done()) {
		prepare(around(500));
		pthread_rwlock_wrlock(&index_lock);
		update(around(400));
		pthread_rwlock_unlock(&index_lock);
	}
}

static atomic_int gate;

static void use_futex(void)
{
	for (;; unit_done()) {
		prepare(around(400));
		int free = 0;
		if (!atomic_compare_exchange_strong(&gate, &free, 1))
			while (atomic_exchange(&gate, 2))
				syscall(SYS_futex, &gate, FUTEX_WAIT_PRIVATE, 2, NULL);
		update(around(500));
		if (atomic_exchange(&gate, 0) == 2)
			syscall(SYS_futex, &gate, FUTEX_WAKE_PRIVATE, 1);
	}
}

static void use_semaphore(void)
{
	for (;; unit_done()) {
		prepare(300);
		sem_wait(&shared->semaphore); /* TAKES SEMAPHORE */
		update(500);
		sem_post(&shared->semaphore);
	}
}

static void fork_semaphore_user(void)
{
	if (fork() != 0)
		for (;;)
			pause();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	use_semaphore();
}

/* A sleep stands for the disk, since it can be made shorter. */
APART static void write_through(void)
{
	nanosleep(&(struct timespec){.tv_nsec = scaled("commit", 1200000)}, NULL); /* SLEEPS */
}

APART static void commit(void)
{
	COMPUTE("commit", 300);
	write_through();
	__asm__ volatile("");
}

static void transact(void)
{
	for (;; unit_done()) {
		prepare(400);
		commit();
	}
}

static void ask(void)
{
	pthread_setname_np(pthread_self(), "asker");
	for (;; unit_done()) {
		prepare(300);
		put(0, 0);
		get(1);
	}
}

static void answer(void)
{
	pthread_setname_np(pthread_self(), "answerer");
	for (;;) {
		get(0);
		rebuild(900);
		put(1, 0);
	}
}

static sem_t items;

/* This semaphore is no lock. */
static void produce(void)
{
	for (;;) {
		prepare(600);
		sem_post(&items);
	}
}

static void consume(void)
{
	for (;; unit_done()) {
		sem_wait(&items);
		update(200);
	}
}

static struct {
	const char *name;
	struct role roles[2];
} scenarios[] = {
	{"rare", {{serve_in_turn, 0}}},
	{"queue", {{submit, 0}, {serve_queue, 1}}},
	{"interleaved", {{serve_interleaved, 0}}},
	{"mutex", {{use_mutex, 0}, {use_mutex, 1}}},
	{"rwlock", {{use_rwlock, 0}, {use_rwlock, 1}}},
	{"futex", {{use_futex, 0}, {use_futex, 1}}},
	{"semaphore", {{use_semaphore, 0}, {fork_semaphore_user, 1}}},
	{"commit", {{transact, 0}}},
	{"relay", {{ask, 0}, {answer, 1}}},
	{"items", {{produce, 0}, {consume, 1}}},
};

static int ascending(const void *left, const void *right)
{
	long a = *(const long *)left, b = *(const long *)right;
	return (a > b) - (a < b);
}

static void print_result(long length_ns)
{
	static long sorted[MOST_REQUESTS];
	size_t count = (size_t)(ended < MOST_REQUESTS ? ended : MOST_REQUESTS);
	qsort(memcpy(sorted, latencies_ns, count * sizeof *sorted), count, sizeof *sorted,
	      ascending);
	printf("%ld\n", count ? sorted[count * 99 / 100] : length_ns / (shared->units ?: 1));
}

int main(int argc, char **argv)
{
	shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	if (argc < 3 || pipe(ends[0]) != 0 || pipe(ends[1]) != 0)
		return 2;
	sem_init(&shared->semaphore, 1, 1);
	sem_init(&items, 0, 0);
	prctl(PR_SET_TIMERSLACK, 1);
	faster = argc > 4 ? argv[3] : "";
	percent = argc > 4 ? strtol(argv[4], NULL, 10) : 0;
	long start_ns = now_ns();
	for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
		for (size_t k = 0; k < 2 && strcmp(scenarios[i].name, argv[1]) == 0; k++) {
			pthread_t thread;
			if (scenarios[i].roles[k].run)
				pthread_create(&thread, NULL, play, &scenarios[i].roles[k]);
		}
	}
	usleep((useconds_t)(1e6 * strtod(argv[2], NULL)));
	print_result(now_ns() - start_ns);
}
