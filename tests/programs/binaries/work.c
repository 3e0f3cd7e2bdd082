/* Nearly all of its time is in libc, called from an inlined function, called from one line. */
#include <string.h>

#include "work.h"

static char haystack[1 << 20];
static volatile size_t size = sizeof haystack, found;

__attribute__((noinline)) void work(void)
{
	for (int i = 0; i < 16; i++) {
		found += search(haystack, size); /* hot */
		haystack[i] ^= 2;
	}
}
