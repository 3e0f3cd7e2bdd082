/* Usage: visits THREADS   Prints the nanoseconds that a call of visited() takes a thread. */
#include <coztrace.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "../tests/programs/spare_room.h"

enum {
	MOST_THREADS = 64,
	BATCH = 1000,
	LENGTH_NS = 400000000
};

__attribute__((noinline)) uint64_t visited(uint64_t value)
{
	COZTRACE_PROGRESS_NAMED("marker");
	__asm__ volatile("" : "+r"(value));
	return value * 3 + 1;
}

static int64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void *time_visits(void *result_ns)
{
	int64_t start_ns = now_ns(), visits = 0;
	for (; now_ns() - start_ns < LENGTH_NS; visits += BATCH)
		for (uint64_t i = 0; i < BATCH; i++)
			visited(i);
	*(double *)result_ns = (double)(now_ns() - start_ns) / (double)visits;
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	if (count < 1 || count > MOST_THREADS)
		return 2;
	pthread_t threads[MOST_THREADS];
	double results_ns[MOST_THREADS], sum_ns = 0;
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, time_visits, &results_ns[i]);
	for (long i = 0; i < count; i++) {
		pthread_join(threads[i], NULL);
		sum_ns += results_ns[i];
	}
	printf("%.2f\n", sum_ns / (double)count);
	return 0;
}
