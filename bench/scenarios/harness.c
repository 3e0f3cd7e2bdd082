#include "harness.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef WITH_COZ
#include <coz.h>
#else
#define COZ_PROGRESS
#define COZ_BEGIN(name)
#define COZ_END(name)
#endif

#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

#define STEPS_PER_US 800 /* roughly; only ratios matter */
#define STEP(x)                         \
	__asm__ volatile("" : "+r"(x)); \
	(x) = (x)*6364136223846793005UL + 1

#define SETTLE_SECONDS 0.04
#define SLICE_SECONDS 0.08

enum {
	MOST_SLICES = 4096,
	ZEROES = 1 << 20,
	TICK_NS = 5000000,
	SECOND_NS = 1000000000,
};

static const char line_letters[] = "ABKW";
static volatile double *scale; /* of each line; shared with child processes */
static double seconds, started, faster_scale;
static long faster_line = -1;
static atomic_long visits;
static char zeroes[ZEROES];
static volatile double scope_began, time_in_scope;

static long scaled(long amount, int line)
{
	return (long)((double)amount * scale[line]);
}

/* All of a line's time must be on one line of source. */
// clang-format off
OPAQUE void work_a(long us) { unsigned long x = 1; for (long n = scaled(us * STEPS_PER_US, 0); n > 0; n--) { STEP(x); } } /* LINE A */
OPAQUE void work_b(long us) { unsigned long x = 2; for (long n = scaled(us * STEPS_PER_US, 1); n > 0; n--) { STEP(x); } } /* LINE B */
OPAQUE void read_zeroes(int fd) { for (long n = scaled(100, 2); n > 0; n--) if (read(fd, zeroes, ZEROES) < 0) abort(); } /* LINE K */
OPAQUE void sleep_line(long us) { if (usleep((useconds_t)scaled(us, 3)) != 0) abort(); } /* LINE W */
OPAQUE void work_other(long us) { unsigned long x = 3; for (long n = us * STEPS_PER_US; n > 0; n--) { STEP(x); } }
// clang-format on

static _Noreturn void fail(const char *message)
{
	fprintf(stderr, "%s\n", message);
	exit(2);
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

bool measuring_truth(void)
{
	return faster_line >= 0;
}

double share_of_run_elapsed(void)
{
	return (now() - started) / seconds;
}

static double cost[MOST_SLICES]; /* the time per visit, or the latency if there is a scope */
static int slices;

/*
 * Neighbouring slices see the same machine, so their ratio survives a noisy one. A slice starts
 * once queues have settled after the switch, and is a multiple of four visits, which is the longest
 * cycle that a scenario may have.
 */
static void advance_slice(long count, double time)
{
	static long first;
	static double switched_time, first_time, first_spent;
	double spent = time_in_scope > 0 ? time_in_scope : time;
	if (first_time <= switched_time) {
		if (time - switched_time > SETTLE_SECONDS) {
			first = count;
			first_time = time;
			first_spent = spent;
		}
	} else if (count > first && (count - first) % 4 == 0 && time - first_time > SLICE_SECONDS &&
		   slices < MOST_SLICES) {
		cost[slices++] = (spent - first_spent) / (double)(count - first);
		scale[faster_line] = slices % 2 ? faster_scale : 1;
		switched_time = time;
	}
}

static int ascending(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;
	return (a > b) - (a < b);
}

static double true_speedup(void)
{
	static double gain[MOST_SLICES];
	if (slices < 4)
		fail("the run was too short");
	for (int i = 1; i < slices; i++)
		gain[i - 1] = 100 * (1 - (i % 2 ? cost[i] / cost[i - 1] : cost[i - 1] / cost[i]));
	qsort(gain, (size_t)slices - 1, sizeof *gain, ascending);
	return gain[(slices - 1) / 2];
}

OPAQUE void unit_done(void)
{
	static atomic_flag taken = ATOMIC_FLAG_INIT;
	long count = ++visits; /* LINE PROGRESS */
	COZ_PROGRESS;
	if (atomic_flag_test_and_set(&taken))
		return;
	double elapsed = now() - started;
	if (measuring_truth())
		advance_slice(count, elapsed);
	if (elapsed > seconds) {
		printf("%.3f\n", measuring_truth() ? true_speedup() : (double)count / elapsed);
		exit(0);
	}
	atomic_flag_clear(&taken);
}

OPAQUE void scope_begin(void)
{
	COZ_BEGIN("scope");
	scope_began = now(); /* LINE BEGIN */
}

OPAQUE void scope_end(void)
{
	time_in_scope += now() - scope_began; /* LINE END */
	COZ_END("scope");
	unit_done();
}

static cpu_set_t processors[2];

static void find_processors(void)
{
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2)
		fail("two processors are needed");
	for (size_t id = 0, found = 0; found < 2; id++)
		if (CPU_ISSET(id, &allowed))
			CPU_SET(id, &processors[found++]);
}

void move_to(int processor)
{
	sched_setaffinity(0, sizeof *processors, &processors[processor]);
}

pthread_t spawn(int processor, void *(*body)(void *))
{
	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof *processors, &processors[processor]);
	if (pthread_create(&thread, &attributes, body, NULL) != 0)
		fail("cannot create a thread");
	pthread_attr_destroy(&attributes);
	return thread;
}

void put(int fd)
{
	if (write(fd, "x", 1) != 1)
		_exit(1);
}

void get(int fd)
{
	char byte;
	if (read(fd, &byte, 1) != 1)
		_exit(1);
}

void await_tick(void)
{
	static struct timespec deadline;
	if (!deadline.tv_sec)
		clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_nsec += TICK_NS;
	deadline.tv_sec += deadline.tv_nsec / SECOND_NS;
	deadline.tv_nsec %= SECOND_NS;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
}

static const struct scenario *const tables[] = {thread_scenarios, outside_scenarios, NULL};

static int list_scenarios(void)
{
	for (const struct scenario *const *table = tables; *table; table++)
		for (const struct scenario *at = *table; at->name; at++)
			printf("%s %s %s\n", at->name, at->group, at->lines);
	return 0;
}

static const struct scenario *find_scenario(const char *name)
{
	for (const struct scenario *const *table = tables; *table; table++)
		for (const struct scenario *at = *table; at->name; at++)
			if (strcmp(at->name, name) == 0)
				return at;
	fail("no such scenario: see --list");
}

static _Noreturn void be_client(void)
{
	for (;;) {
		await_tick();
		put(STDOUT_FILENO);
	}
}

static double parse_number(const char *text, double most)
{
	char *end;
	double number = strtod(text, &end);
	if (end == text || *end || !(number >= 0 && number <= most))
		fail("SECONDS must be from 0 to 3600, and PERCENT from 0 to 100");
	return number;
}

static void choose_line(const char *letter, const char *percent)
{
	if (strlen(letter) != 1 || !strchr(line_letters, *letter))
		fail("LINE must be A, B, K or W");
	faster_line = strchr(line_letters, *letter) - line_letters;
	faster_scale = 1 - parse_number(percent, 100) / 100;
}

static void share_scales(void)
{
	size_t count = strlen(line_letters);
	scale = mmap(NULL, count * sizeof *scale, PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (scale == MAP_FAILED)
		fail("out of memory");
	for (size_t i = 0; i < count; i++)
		scale[i] = 1;
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "--list") == 0)
		return list_scenarios();
	if (argc == 2 && strcmp(argv[1], "--client") == 0)
		be_client();
	if (argc != 3 && argc != 5)
		fail("arguments: SCENARIO SECONDS [LINE PERCENT], or --list, or --client");
	const struct scenario *scenario = find_scenario(argv[1]);
	seconds = parse_number(argv[2], 3600);
	if (argc == 5)
		choose_line(argv[3], argv[4]);
	share_scales();
	find_processors();
	move_to(0);
	started = now();
	scenario->run();
	return 1;
}
