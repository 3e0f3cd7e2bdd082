/* Clocks, and being woken on time. Perf records carry the same clock as clock_now_ns(). */
#pragma once

#include <time.h>

#include "base/common.h"

int64_t clock_now_ns(void);
int64_t clock_wall_ns(void);
/* The processor time of the calling thread. */
int64_t clock_thread_ns(void);
void clock_sleep(int64_t length_ns);

struct timespec timespec_from_ns(int64_t ns);
/* Saturates, since the value may come from another program. */
int64_t timespec_to_ns(struct timespec time);

/* Asks the scheduler to run the calling thread as soon as it wakes, as far as it may. */
void clock_be_punctual(void);
