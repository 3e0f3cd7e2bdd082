#include "base/clock.h"

#include <errno.h>

int64_t clock_read_ns(clockid_t clock)
{
	struct timespec time = {0};
	clock_gettime(clock, &time);
	return timespec_to_ns(time);
}

int64_t clock_now_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

int64_t clock_wall_ns(void)
{
	return clock_read_ns(CLOCK_REALTIME);
}

int64_t clock_thread_ns(void)
{
	return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* The last two bits of a processor clock's id say what it counts (linux/posix-timers.h). */
bool clock_process_times(pid_t pid, struct process_times *times)
{
	enum {
		TICKED,
		TICKED_USER,
		RUN,
		KINDS
	};
	struct timespec values[KINDS];
	for (unsigned kind = 0; kind < KINDS; kind++)
		if (clock_gettime((clockid_t)(~(unsigned)pid << 3 | kind), &values[kind]) != 0)
			return false;
	*times = (struct process_times){timespec_to_ns(values[RUN]), timespec_to_ns(values[TICKED]),
					timespec_to_ns(values[TICKED_USER])};
	return true;
}

void clock_sleep(int64_t length_ns)
{
	struct timespec left = timespec_from_ns(length_ns);
	while (nanosleep(&left, &left) != 0 && errno == EINTR)
		continue;
}

struct timespec timespec_from_ns(int64_t ns)
{
	ns = MAX(ns, 0);
	return (struct timespec){.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
}

int64_t timespec_to_ns(struct timespec time)
{
	const int64_t most_seconds = NEVER / SECOND / 2;
	return CLAMP(time.tv_sec, 0, most_seconds) * SECOND + CLAMP(time.tv_nsec, 0, SECOND);
}
