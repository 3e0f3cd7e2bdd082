/* Its input chooses where its time goes. */
#include <stdio.h>
#include <time.h>

#define SPIN(turns)                        \
	for (long i = 0; i < (turns); i++) \
	__asm__ volatile("" : "+r"(i))

int main(void)
{
	int choice = getchar();
	while (clock() < CLOCKS_PER_SEC / 3) {
		SPIN(choice == 'a' ? 1000000 : 1000);
		SPIN(choice == 'b' ? 1000000 : 2000);
	}
}
