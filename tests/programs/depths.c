/*
 * Spends its time below the C library and a signal's frame, until a file called "stop" exists. Each
 * signal is a unit of work, between markers. Prints how many there were.
 */
#include <coztrace.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define OPAQUE __attribute__((noinline, used))

static volatile long rounds;

OPAQUE void innermost(void)
{
	// clang-format off
	for (long i = 0; i < 5000000; i++) __asm__ volatile(""); /* INNERMOST */
	// clang-format on
}

OPAQUE int compare(const void *a, const void *b)
{
	innermost();
	return a < b;
}

// NOLINTBEGIN(bugprone-signal-handler): the program raises the signal itself
OPAQUE void handler(int signo)
{
	qsort((int[]){signo, 0}, 2, sizeof(int), compare);
	rounds++;
}
// NOLINTEND(bugprone-signal-handler)

OPAQUE void outer(void)
{
	COZTRACE_SCOPE("signal");
	raise(SIGUSR1);
	COZTRACE_PROGRESS_NAMED("round");
}

int main(void)
{
	signal(SIGUSR1, handler);
	while (access("stop", F_OK) != 0)
		outer();
	printf("%ld\n", rounds);
	return 0;
}
