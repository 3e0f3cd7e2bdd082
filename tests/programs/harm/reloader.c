/* Loads and unloads plugins, as it is told on standard input, and answers each word with a line. */
#include <sched.h>

#include "plugin_host.h"

enum {
	VISITS = 1000,
	FILL = 0x55,
	JUMP = 0xe9,
	SLEEPERS = 2000,
	STACK_BYTES = 64 << 10,
};

static struct plugin plugin, covered;

static void unload(void)
{
	raise(SIGWINCH); /* coztrace reads the counters at each stop */
	CHECK(dlclose(plugin.handle) == 0);
}

static void swap(const char *path, const char *function)
{
	const uint8_t *start = plugin.start;
	unload();
	plugin = load(path, function);
	CHECK(plugin.start == start);
}

static void unload_and_cover(void)
{
	unload();
	covered = plugin;
	CHECK(cover(&covered, FILL));
}

static void run_other_in_child(void)
{
	pid_t child = fork();
	if (child == 0) {
		swap("./other.so", "other");
		use(&plugin, VISITS);
		_exit(0);
	}
	reap(child);
}

static int wait_for_parent(void *pipe_ends)
{
	const int *ends = pipe_ends;
	char byte;
	syscall(SYS_close, ends[1]);
	return (int)syscall(SYS_read, ends[0], &byte, 1);
}

static void share_memory(void)
{
	static char stack[STACK_BYTES];
	static int ends[2];
	CHECK(pipe(ends) == 0);
	CHECK(clone(wait_for_parent, stack + sizeof stack, CLONE_VM | SIGCHLD, ends) > 0);
}

THREAD(sleeper)
{
	pause();
	return NULL;
}

static void add_sleepers(void)
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_BYTES);
	for (int i = 0; i < SLEEPERS; i++)
		CHECK(pthread_create(&(pthread_t){0}, &small, sleeper, NULL) == 0);
}

static const char *answer(const char *word)
{
	if (strcmp(word, "code") == 0)
		return *(const volatile uint8_t *)plugin.step == JUMP ? "patched" : "original";
	if (strcmp(word, "semaphore") == 0)
		return *plugin.semaphore == 0 ? "down" : *plugin.semaphore == 1 ? "own" : "raised";
	if (strcmp(word, "markers") == 0)
		return ((int (*)(void))dlsym(plugin.handle, "markers_are_on"))() ? "on" : "off";

	if (strcmp(word, "run") == 0)
		use(&plugin, VISITS);
	else if (strcmp(word, "load") == 0)
		plugin = load("./plugin.so", "step");
	else if (strcmp(word, "unload") == 0)
		unload();
	else if (strcmp(word, "reload") == 0)
		swap("./plugin.so", "step");
	else if (strcmp(word, "swap") == 0)
		swap("./other.so", "other");
	else if (strcmp(word, "cover") == 0)
		unload_and_cover();
	else if (strcmp(word, "raise") == 0)
		++*plugin.semaphore;
	else if (strcmp(word, "fork") == 0)
		run_other_in_child();
	else if (strcmp(word, "share") == 0)
		share_memory();
	else if (strcmp(word, "crowd") == 0)
		add_sleepers();
	else
		return "unknown";
	return "done";
}

int main(void)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	plugin = load("./plugin.so", "step");
	puts("ready");
	for (char word[16]; scanf("%15s", word) == 1;)
		puts(answer(word));
	check_cover(&covered, FILL);
}
