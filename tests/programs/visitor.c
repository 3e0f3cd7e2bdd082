/*
 * Visits step() from many threads, as its standard input tells it, and checks every result.
 *   run   8 threads make 50,000 visits each      fork  a child does the same
 *   spin  threads visit until the input ends     code  says whether step() is as it was at first
 *   open  begins a scope that never ends
 */
#include <coztrace.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spare_room.h"

enum {
	THREADS = 8,
	SPINNERS = 3,
	VISITS_EACH = 50000
};

static atomic_bool input_ended;

/* Its second instruction is the head of a loop, so no jump fits at its entry. */
int countdown(int from);
__asm__(".pushsection .text; .globl countdown; .type countdown, @function\n"
#ifdef __x86_64__
	"countdown: xor %eax, %eax; 1: inc %eax; dec %edi; jg 1b; ret\n"
#else
	"countdown: ret\n"
#endif
	".size countdown, . - countdown; .popsection");

__attribute__((noinline)) uint64_t step(uint64_t value)
{
	__asm__ volatile("" : "+r"(value));
	return value * 3 + 1;
}

static void visit(uint64_t value)
{
	COZTRACE_SCOPE("visit");
	if (step(value) != value * 3 + 1) /* CHECK */
		abort();
	COZTRACE_PROGRESS_NAMED("step");
}

static void *visit_often(void *unused)
{
	for (uint64_t i = 0; i < VISITS_EACH; i++)
		visit(i);
	if (countdown(3) != 3)
		abort();
	COZTRACE_PROGRESS(); /* UNNAMED */
	return unused;
}

static void *spin(void *unused)
{
	for (uint64_t i = 0; !input_ended; i++)
		visit(i);
	return unused;
}

static void run(void)
{
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, visit_often, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void run_in_child(void)
{
	int status;
	if (fork() == 0) {
		run();
		_exit(0);
	}
	if (wait(&status) < 0 || status != 0)
		abort();
}

static uint64_t code_of_step(void)
{
	const volatile uint64_t *volatile code = (const uint64_t *)step;
	return *code;
}

int main(void)
{
	uint64_t first_code = code_of_step();
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	for (char command[16]; scanf("%15s", command) == 1;) {
		pthread_t spinner;
		if (strcmp(command, "run") == 0)
			run();
		if (strcmp(command, "fork") == 0)
			run_in_child();
		if (strcmp(command, "open") == 0)
			COZTRACE_BEGIN("visit");
		for (int i = 0; strcmp(command, "spin") == 0 && i < SPINNERS; i++)
			pthread_create(&spinner, NULL, spin, NULL);
		if (strcmp(command, "code") == 0)
			puts(code_of_step() == first_code ? "original" : "patched");
		else
			puts("done");
	}
	input_ended = true;
	return 0;
}
