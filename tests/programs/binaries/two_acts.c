/* Works in one function until the file "second" exists, and then in another. */
#include "rounds.h"

static volatile unsigned long sum;

__attribute__((noipa)) static void first_act(void)
{
	for (int i = 0; i < 100000; i++)
		sum += 1;
}

__attribute__((noipa)) static void second_act(void) /* second */
{
	for (int i = 0; i < 100000; i++)
		sum += 2;
}

int main(void)
{
	while (!round_done())
		(access("second", F_OK) ? first_act : second_act)();
	return 0;
}
