/* A program that was prepared for Coz. Prints "NAME COUNT". */
#include <coz.h>
#include <stdio.h>

static volatile long sink;

static __attribute__((noinline)) void serve(int request)
{
#ifndef ONE_POINT
	COZ_BEGIN("request");
	sink += request;
	COZ_END("request");
#endif
	sink -= request;
}

int main(int argc, __attribute__((unused)) char **argv)
{
	int requests = 300 * argc;
	for (int i = 0; i < requests; i++) {
		serve(i);
#ifndef ONE_POINT
		if (i % 3 == 0) {
			COZ_PROGRESS_NAMED("third");
		}
#endif
		COZ_PROGRESS; /* unnamed */
	}
	printf("request %d\nthird %d\n", requests, requests / 3);
	return 0;
}
