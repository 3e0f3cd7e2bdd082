/*
 * A batch job whose hottest function does not matter. It makes words, sorts them and looks each
 * one up, while another thread writes a log that is finished long before anybody needs it.
 *
 * Usage: batch [ROUNDS]
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STAGE static __attribute__((noinline))

enum {
	WORDS = 100000,
	LOG_LINES = 52000 /* in each round */
};

static char words[WORDS][16], sorted[WORDS][16];
static long rounds = 40;

typedef int (*comparison)(const void *, const void *);

STAGE void make_words(unsigned long seed)
{
	for (unsigned long i = 0; i < WORDS; i++)
		snprintf(words[i], sizeof *words, "%lx", (seed + i) * 2654435761UL % 100000007);
}

/* Returns how many differ. */
STAGE size_t sort_words(void)
{
	memcpy(sorted, words, sizeof words);
	qsort(sorted, WORDS, sizeof *sorted, (comparison)strcmp); /* BOTTLENECK */
	size_t count = 1;
	for (size_t i = 1; i < WORDS; i++)
		if (strcmp(sorted[i], sorted[count - 1]) != 0)
			memmove(sorted[count++], sorted[i], sizeof *sorted);
	return count;
}

STAGE long look_up_words(size_t count)
{
	long found = 0;
	for (size_t i = 0; i < WORDS; i += 5)
		found += bsearch(words[i], sorted, count, sizeof *sorted, (comparison)strcmp) !=
			 NULL;
	return found;
}

STAGE void *write_log(void *log)
{
	for (long line = 1; line <= rounds * LOG_LINES; line++)
		fprintf(log, "progress %.17g\n", 1.0 / (double)line); /* HOTTEST */
	return NULL;
}

int main(int argc, char **argv)
{
	rounds = argc > 1 ? strtol(argv[1], NULL, 10) : rounds;
	FILE *log = fopen("/dev/null", "w");
	pthread_t logger;
	if (!log || pthread_create(&logger, NULL, write_log, log) != 0)
		return 1;
	long found = 0;
	for (long round = 0; round < rounds; round++) {
		make_words((unsigned long)round * WORDS);
		found += look_up_words(sort_words());
	}
	pthread_join(logger, NULL);
	printf("%ld words found\n", found);
	return 0;
}
