/* Puts a copy in the place of a page of its code, as is done for huge pages, and then runs it. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
	PAGE = 65536
};

#define OWN_PAGE __attribute__((noinline, aligned(PAGE)))

OWN_PAGE void moved(void)
{
	// clang-format off
	for (long i = 0; i < 1000000; i++) __asm__ volatile("" : "+r"(i)); /* hot */
	// clang-format on
}

OWN_PAGE void round_done(void)
{
	__asm__ volatile("");
}

/* With an argument, it runs until it is killed. */
int main(int argc, __attribute__((unused)) char **argv)
{
	static char copy[PAGE];
	void *code = (void *)moved;
	memcpy(copy, code, PAGE);
	if (mmap(code, PAGE, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1,
		 0) != code ||
	    mprotect(memcpy(code, copy, PAGE), PAGE, PROT_READ | PROT_EXEC) != 0)
		return 1;
	puts("ready");
	fflush(stdout);
	for (; argc > 1 || clock() < CLOCKS_PER_SEC / 2; round_done())
		moved();
}
