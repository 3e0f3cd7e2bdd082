/*
 * Programs whose true causal profile can be measured.
 *
 *   PROGRAM SCENARIO SECONDS [LINE PERCENT]
 *
 * runs one scenario and prints its visits per second. With the last two arguments the line really
 * does PERCENT less in every second slice of the run, and the output is the true program speedup
 * in percent: the figure that a causal profile claims to predict.
 *
 *   PROGRAM --list      prints the name, group and lines of each scenario
 *   PROGRAM --client    writes a byte at each tick, for the scenario that is paced by a client
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

struct scenario {
	const char *name, *group;
	const char *lines; /* a letter for each line to be tested */
	void (*run)(void);
};

/* Each ends with an entry that has no name. */
extern const struct scenario thread_scenarios[], outside_scenarios[];

/* The lines that can be made faster. */
void work_a(long us);     /* A */
void work_b(long us);     /* B */
void read_zeroes(int fd); /* K */
void sleep_line(long us); /* W */
void work_other(long us);

/* The progress point. It also ends the run. */
void unit_done(void);
/* A latency scope, for one thread. Its end counts as a unit. */
void scope_begin(void);
void scope_end(void);

bool measuring_truth(void);
double share_of_run_elapsed(void);

/*
 * Threads are pinned to processor 0 or 1 of those allowed: left alone, some kernels keep two busy
 * threads on one processor for seconds, and the true answer changes from run to run.
 */
void move_to(int processor);
pthread_t spawn(int processor, void *(*body)(void *));

void put(int fd);
void get(int fd);
/* Sleeps until the next absolute deadline, 5 ms after the last. */
void await_tick(void);
