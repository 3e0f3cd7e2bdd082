/*
 * Making a thread stop itself in user mode, where no system call can be broken.
 *
 * A perf event raises a signal in the thread after a moment of running, or at an address. The
 * signal brings it to a ptrace stop, and is discarded there. Where it can be, the signal is one
 * that is ignored by default, so that one left over by our death does nothing. Otherwise it is
 * SIGSTOP, which cannot be blocked or seen, and the guardian must be told.
 */
#pragma once

#include "kernel/proc.h"
#include "kernel/ptrace.h"

struct alarm {
	pid_t tid;
	int clock_fd, address_fd, status_fd, call_fd; /* opened on demand */
	struct live_addr address;
	int signo;
	bool clock_on, address_on;
	bool may_be_pending;
	bool thread_ended;                /* that is why it could not be set */
	uint64_t ever_used, ever_blocked; /* sets of SIGNAL_BIT */
};

void alarm_init(struct alarm *alarm, pid_t tid);
/* Gives back the descriptors. The alarm can still be used. */
void alarm_close(struct alarm *alarm);

/* The signal for a thread in this state, or 0 if any would do harm. Pure. */
int alarm_signal_for(const struct proc_status *status, uint64_t unusable);
/* `stop_only` is for a thread that might block a signal before it arrives, and then find it. */
MUST_USE int alarm_choose_signal(struct alarm *alarm, bool stop_only);

MUST_USE bool alarm_set_clock(struct alarm *alarm, int signo);
/* Needs a free debug register. */
MUST_USE bool alarm_set_address(struct alarm *alarm, int signo, struct live_addr address);
void alarm_clear(struct alarm *alarm);

static inline bool alarm_is_set(const struct alarm *alarm)
{
	return alarm->clock_on || alarm->address_on;
}

/* Whether the stop is for this alarm's signal. */
bool alarm_owns(const struct alarm *alarm, const struct stop *stop);
/* Whether a signal of a cleared alarm has yet to reach its stop, and would be noticed. */
bool alarm_is_pending(struct alarm *alarm);

/* False unless the thread is asleep. */
MUST_USE bool alarm_read_call(struct alarm *alarm, struct call_state *call);
