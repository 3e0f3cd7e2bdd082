/*
 * A pipeline whose hottest line does not matter. One thread formats sensor readings as text, and
 * another looks up each sensor and parses its reading. With --fast, the lookup is a binary search.
 *
 * Usage: pipeline SECONDS [--fast]
 */
#include <pthread.h>
#include <search.h>
#include <semaphore.h>
#include <stdbool.h>
#include <string.h>

#include "example.h"

enum {
	SENSORS = 176,
	BATCH = 1000,
	SLOTS = 2
};

struct record {
	char sensor[16], x[32], y[32], z[32];
};

static char sensors[SENSORS][16];
static double totals[SENSORS];
static struct record batches[SLOTS][BATCH];
static sem_t filled, emptied;
static bool fast;

static void put_number(char *text, double value)
{
	snprintf(text, 32, "%.17g", value); /* HOTTEST */
}

static void *produce(void *unused)
{
	for (unsigned slot = 0, n = 1;; slot = (slot + 1) % SLOTS) {
		sem_wait(&emptied);
		for (struct record *at = batches[slot]; at < batches[slot] + BATCH; at++, n++) {
			memcpy(at->sensor, sensors[n * 31 % SENSORS], sizeof at->sensor);
			put_number(at->x, 1.0 / n);
			memcpy(at->y, at->x, sizeof at->y);
			memcpy(at->z, at->x, sizeof at->z);
		}
		sem_post(&filled);
	}
	return unused;
}

static size_t find_sensor(const char *name)
{
	int (*compare)(const void *, const void *) = (int (*)(const void *, const void *))strcmp;
	size_t count = SENSORS;
	char(*found)[16];
	if (fast)
		found = bsearch(name, sensors, count, sizeof *sensors, compare);
	else
		found = lfind(name, sensors, &count, sizeof *sensors, compare); /* BOTTLENECK */
	return (size_t)(found - sensors);
}

static __attribute__((noinline)) void consume(const struct record *batch)
{
	for (const struct record *at = batch; at < batch + BATCH; at++) {
		double *total = &totals[find_sensor(at->sensor)];
		*total += strtod(at->x, NULL);
		*total += strtod(at->y, NULL);
		*total += strtod(at->z, NULL);
	}
}

int main(int argc, char **argv)
{
	struct run run = run_start(argc, argv);
	fast = argc > 2 && strcmp(argv[2], "--fast") == 0;
	for (int i = 0; i < SENSORS; i++)
		snprintf(sensors[i], sizeof *sensors, "sensor-%03d", i);
	sem_init(&filled, 0, 0);
	sem_init(&emptied, 0, SLOTS);
	pthread_t producer;
	pthread_create(&producer, NULL, produce, NULL);

	for (unsigned slot = 0; run_continues(&run); slot = (slot + 1) % SLOTS) {
		sem_wait(&filled);
		consume(batches[slot]);
		sem_post(&emptied);
	}
	return run_report(&run, "batches") + (totals[0] < 0);
}
