/* Spends its time in code that is in no file, and that keeps a frame pointer. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void (*generated)(void);
static volatile long calls;

static void generate(void)
{
	static const unsigned char code[] = {
		0x55,                         /* push %rbp */
		0x48, 0x89, 0xe5,             /* mov %rsp, %rbp */
		0xb9, 0x00, 0x00, 0x10, 0x00, /* mov $0x100000, %ecx */
		0xff, 0xc9,                   /* 1: dec %ecx */
		0x75, 0xfc,                   /* jnz 1b */
		0x5d,                         /* pop %rbp */
		0xc3,                         /* ret */
	};
	void *page = mmap(NULL, sizeof code, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED ||
	    mprotect(memcpy(page, code, sizeof code), sizeof code, PROT_READ | PROT_EXEC) != 0)
		abort();
	generated = page;
}

void work(void)
{
	if (!generated)
		generate();
	generated(); /* hot */
	calls++;
}
