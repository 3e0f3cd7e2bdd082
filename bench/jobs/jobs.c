/*
 * Batch jobs with no progress point. Usage: jobs JOB SECONDS, or jobs --list.
 * The function that the variable FASTER names does half of its work.
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	STEPS_PER_US = 800
};

static const char *faster = "";
static cpu_set_t allowed;
static long size_ms;

#define PIECE(name)                                                                             \
	__attribute__((noinline, aligned(128))) static void name(long us)                       \
	{                                                                                       \
		unsigned long state = __LINE__;                                                 \
		for (long left = us * STEPS_PER_US / (strcmp(faster, #name) ? 1 : 2); left > 0; \
		     left--) {                                                                  \
			__asm__ volatile("" : "+r"(state));                                     \
			state = state * 6364136223846793005UL + 1;                              \
		}                                                                               \
	}

PIECE(split)
PIECE(encode)
PIECE(merge)
PIECE(audit)

/* Left alone, two busy threads may share a processor in one run and not in the next. */
static void pin(long which)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	for (int id = 0; id < CPU_SETSIZE; id++)
		if (CPU_ISSET(id, &allowed) && which-- == 0)
			CPU_SET(id, &one);
	sched_setaffinity(0, sizeof one, &one);
}

static pthread_t spawn(void *(*body)(void *), long number)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, body, (void *)number) != 0)
		abort();
	return thread;
}

static bool receive(int fd)
{
	char byte;
	return read(fd, &byte, 1) == 1;
}

static void send_one(int fd)
{
	if (write(fd, "", 1) != 1)
		abort();
}

/* Two workers take tasks of uneven length from a counter, between a serial start and end. */
static atomic_long next_task;

static void *take_tasks(void *number)
{
	pin((long)number);
	for (long task; (task = next_task++) < size_ms / 2;)
		encode(500 + task * 7919 % 4000);
	return NULL;
}

static void task_counter(void)
{
	split(size_ms * 150);
	pthread_t workers[] = {spawn(take_tasks, 0), spawn(take_tasks, 1)};
	pthread_join(workers[0], NULL);
	pthread_join(workers[1], NULL);
	merge(size_ms * 220);
}

/* Three processes in a row, of which the first and the last share a processor. */
static void shell_pipeline(void)
{
	int first[2], second[2];
	if (pipe(first) != 0 || pipe(second) != 0)
		abort();
	if (fork() == 0) {
		close(first[1]);
		for (pin(1); receive(first[0]); send_one(second[1]))
			encode(2000);
		_exit(0);
	}
	close(second[1]);
	if (fork() == 0) {
		close(first[1]);
		while (receive(second[0]))
			merge(500);
		_exit(0);
	}
	for (long i = 0; i < size_ms / 2; i++, send_one(first[1]))
		split(900);
	close(first[1]);
	while (wait(NULL) > 0)
		continue;
}

/* One buffer is filled while the other is written to a slow device. */
static sem_t filled, emptied;

static void *write_buffers(void *unused)
{
	pin(1);
	for (long i = 0; i < size_ms / 8; i++) {
		sem_wait(&filled);
		merge(2000);
		usleep(4000);
		sem_post(&emptied);
	}
	return unused;
}

static void double_buffer(void)
{
	sem_init(&filled, 0, 0);
	sem_init(&emptied, 0, 2);
	pthread_t writer = spawn(write_buffers, 0);
	for (long i = 0; i < size_ms / 8; i++) {
		sem_wait(&emptied);
		encode(8000);
		sem_post(&filled);
	}
	pthread_join(writer, NULL);
}

/* A helper process answers each question, while the asker does something shorter. */
static void co_process(void)
{
	int ends[2];
	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	if (fork() == 0) {
		close(ends[0]);
		for (pin(1); receive(ends[1]); send_one(ends[1]))
			encode(1500);
		_exit(0);
	}
	for (long i = 0; i < size_ms / 2; i++) {
		split(500);
		send_one(ends[0]);
		audit(600);
		receive(ends[0]);
	}
	close(ends[0]);
	wait(NULL);
}

/* Rounds that meet at a barrier. One side has more to do early in the run, and the other late. */
static pthread_barrier_t barrier;

static void *shrinking_side(void *unused)
{
	pin(1);
	for (long round = 0, rounds = size_ms / 3; round < rounds; round++) {
		split(4000 * (rounds - round) / rounds);
		pthread_barrier_wait(&barrier);
	}
	return unused;
}

static void shifting_load(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_t other = spawn(shrinking_side, 0);
	for (long round = 0, rounds = size_ms / 3; round < rounds; round++) {
		encode(4000 * round / rounds);
		pthread_barrier_wait(&barrier);
	}
	pthread_join(other, NULL);
}

/* A monitor is busy throughout, shares a brief lock with the worker, and is told to stop. */
static pthread_mutex_t statistics = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool stopping;

static void *monitor(void *unused)
{
	for (pin(1); !stopping; audit(900)) {
		pthread_mutex_lock(&statistics);
		audit(30);
		pthread_mutex_unlock(&statistics);
	}
	return unused;
}

static void monitored(void)
{
	pthread_t other = spawn(monitor, 0);
	for (long i = 0; i < size_ms; i++) {
		encode(700);
		pthread_mutex_lock(&statistics);
		merge(20);
		pthread_mutex_unlock(&statistics);
		split(280);
	}
	stopping = true;
	pthread_join(other, NULL);
}

static const struct {
	const char *name, *pieces;
	void (*run)(void);
} jobs[] = {
	{"task-counter", "split encode merge", task_counter},
	{"shell-pipeline", "split encode merge", shell_pipeline},
	{"double-buffer", "encode merge", double_buffer},
	{"co-process", "split encode audit", co_process},
	{"shifting-load", "split encode", shifting_load},
	{"monitored", "split encode audit", monitored},
};

int main(int argc, char **argv)
{
	faster = getenv("FASTER") ?: "";
	sched_getaffinity(0, sizeof allowed, &allowed);
	pin(0);
	for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
		if (argc != 3) {
			printf("%s %s\n", jobs[i].name, jobs[i].pieces);
		} else if (strcmp(argv[1], jobs[i].name) == 0) {
			size_ms = (long)(1000 * strtod(argv[2], NULL));
			jobs[i].run();
			return 0;
		}
	}
	return argc == 3;
}
