/* Spends its time in the vdso. */
#include <time.h>

void work(void)
{
	struct timespec now;
	for (int i = 0; i < 10000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now); /* hot */
}
