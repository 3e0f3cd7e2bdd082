/*
 * Two threads meet at a barrier, until a file called "stop" exists or the given number of rounds is
 * done. Prints the number of rounds, and exits with the given status.
 *
 * Usage: rounds [ROUNDS [STATUS]]
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OPAQUE __attribute__((noinline, used))

#ifndef SCALE
#define SCALE 1L
#endif

static pthread_barrier_t barrier;
static volatile long rounds, sink;
static char buffer[1 << 20];

// clang-format off
OPAQUE void long_side(void) { for (long i = 0; i < 1500000 * SCALE; i++) sink = i; } /* LONG */
OPAQUE void short_side(void) { for (volatile long i = 0; i < 100000 * SCALE; i++) continue; } /* SHORT */
// clang-format on

/* NO CODE */

OPAQUE void round_done(void)
{
	rounds++; /* PROGRESS */
}

OPAQUE void never_called(void)
{
	sink = -1;
}

static void *peer(void *unused)
{
	for (;;) {
		short_side();
		pthread_barrier_wait(&barrier);
	}
	return unused;
}

/* $EXTRA adds time that is not the program's own code. */
static void do_extra(const char *extra, int zero)
{
	if (strcmp(extra, "libc") == 0)
		for (int i = 0; i < 200; i++)
			memset(buffer, i, sizeof buffer - (size_t)rounds % 2); /* LIBC */
	if (strcmp(extra, "kernel") == 0)
		for (int i = 0; i < 200; i++)
			sink = read(zero, buffer, sizeof buffer); /* KERNEL */
	if (strcmp(extra, "sleep") == 0)
		sink = usleep(5000); /* SLEEP */
}

int main(int argc, char **argv)
{
	long most = argc > 1 ? strtol(argv[1], NULL, 10) : -1;
	int zero = open("/dev/zero", O_RDONLY);
	close(open("started", O_CREAT | O_WRONLY, 0666));
	pthread_t thread;
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, peer, NULL);
	while (rounds != most && access("stop", F_OK) != 0) {
		long_side();
		do_extra(getenv("EXTRA") ?: "", zero);
		pthread_barrier_wait(&barrier); /* BARRIER */
		round_done();
	}
	printf("%ld\n", rounds);
	return argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
}
