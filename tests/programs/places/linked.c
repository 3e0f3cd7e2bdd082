/* Calls into libraries, through IFUNCs and past USDT probes. Prints "NAME COUNT". */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

enum {
	ROUNDS = 300
};

__attribute__((section(".probes"))) volatile unsigned short shop_sale_semaphore,
	shop_guarded_semaphore;
static volatile long sink;
static const char *volatile text = "some text";

void library_step(void);

static __attribute__((noinline)) void chosen_way(void)
{
	sink++;
}

static __attribute__((noinline)) void other_way(void)
{
	sink--;
}

static void (*choose(void))(void)
{
	return sink == 0 ? chosen_way : other_way;
}

void either_way(void) __attribute__((ifunc("choose")));

static void call_plugin(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW);
	void (*step)(void) = plugin ? dlsym(plugin, "plugin_step") : NULL;
	/* The profiler learns of the library a moment after it is mapped. */
	while (step && access("go", F_OK) != 0)
		usleep(1000);
	for (int i = 0; step && i < ROUNDS; i++)
		step();
}

int main(int argc, char **argv)
{
	for (int i = 0; i < ROUNDS; i++) {
		library_step();
		either_way();
		sink += getppid() + (long)strspn(text, text);
		DTRACE_PROBE(shop, sale);
		if (i % 3 == 0)
			DTRACE_PROBE(shop, sale);
		if (shop_guarded_semaphore)
			DTRACE_PROBE(shop, guarded);
	}
	if (argc > 1)
		call_plugin(argv[1]);
	printf("round %d\nsale %d\n", ROUNDS, ROUNDS + ROUNDS / 3);
	return 0;
}
