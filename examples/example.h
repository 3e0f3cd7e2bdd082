/* What the examples share: running for a time, and saying how much was done. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct run {
	double start, seconds;
	long units;
};

static inline double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline struct run run_start(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 0;
	if (seconds <= 0) {
		fprintf(stderr, "usage: %s SECONDS\n", argv[0]);
		exit(2);
	}
	return (struct run){now(), seconds, 0};
}

static inline int run_continues(struct run *run)
{
	int continues = now() < run->start + run->seconds;
	run->units += continues;
	return continues;
}

static inline int run_report(const struct run *run, const char *units)
{
	printf("%.0f %s a second\n", (double)run->units / (now() - run->start), units);
	return 0;
}
