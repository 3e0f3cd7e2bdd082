/* Leaves its parent, and then works for half a second. */
#include <time.h>
#include <unistd.h>

__attribute__((noipa)) void work(void)
{
	for (long i = 0; i < 1000000; i++)
		__asm__ volatile("" : "+r"(i));
}

int main(void)
{
	if (daemon(1, 0) != 0)
		return 1;
	while (clock() < CLOCKS_PER_SEC / 2)
		work();
}
