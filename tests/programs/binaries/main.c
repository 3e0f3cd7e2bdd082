#include "rounds.h"
#include "work.h"

int main(void)
{
	while (!round_done())
		work(); /* caller */
	return 0;
}
