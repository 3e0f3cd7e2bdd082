/* Clocks, and being woken on time. Perf records carry the same clock as clock_now_ns(). */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "base/common.h"

/* 0 for the clock of a thread or a process that has ended. */
int64_t clock_read_ns(clockid_t clock);
int64_t clock_now_ns(void);
int64_t clock_wall_ns(void);
/* The processor time of the calling thread. */
int64_t clock_thread_ns(void);
/* The kernel may tell a process's user time from the rest only by where its ticks fall. */
struct process_times {
	int64_t run_ns;
	int64_t ticked_ns, ticked_user_ns;
};

/* Of any process, with all its threads, past and present. False if it has gone. */
MUST_USE bool clock_process_times(pid_t pid, struct process_times *times);
void clock_sleep(int64_t length_ns);

struct timespec timespec_from_ns(int64_t ns);
/* Saturates, since the value may come from another program. */
int64_t timespec_to_ns(struct timespec time);
