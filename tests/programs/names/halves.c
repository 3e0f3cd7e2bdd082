/* Two functions with the same code, of which only the second is called, for half a second. */
#include <time.h>

#define SPIN                               \
	for (long i = 0; i < 1000000; i++) \
	__asm__ volatile("" : "+r"(i))

__attribute__((noipa)) void check_header(void)
{
	SPIN;
}

__attribute__((noipa)) void check_body(void) /* body */
{
	SPIN; /* hot */
}

int main(int argc, __attribute__((unused)) char **argv)
{
	if (argc > 1)
		check_header();
	while (clock() < CLOCKS_PER_SEC / 2)
		check_body();
}
