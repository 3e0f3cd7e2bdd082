/* Calls the library's function HARD for most of a second, and an easy one in between. */
#include <time.h>

#ifndef HARD
#define HARD big_frame
#endif

void plain(void), HARD(void);

int main(void)
{
	while (clock() < CLOCKS_PER_SEC * 2 / 3) {
		plain();
		HARD(); /* hard */
	}
}
