#include "tracee/alarm.h"

#include <errno.h>
#include <sys/resource.h>

#include "kernel/perf.h"

/* So many descriptors are left for following the program, and so many more for clocks. */
enum {
	RESERVE_FOR_TRACING = 64,
	RESERVE_FOR_CLOCKS = 128,
};

/* The kernel gives out the lowest free number, so a high one means that few are left. */
static void close_if_scarce(int *fd, int reserve)
{
	struct rlimit limit;
	if (*fd >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	    (rlim_t)*fd + (rlim_t)reserve >= limit.rlim_cur)
		close_fd(fd);
}

void alarm_init(struct alarm *alarm, pid_t tid)
{
	*alarm = (struct alarm){
		.tid = tid, .clock_fd = -1, .address_fd = -1, .status_fd = -1, .call_fd = -1};
}

void alarm_close(struct alarm *alarm)
{
	close_fd(&alarm->clock_fd);
	close_fd(&alarm->address_fd);
	close_fd(&alarm->status_fd);
	close_fd(&alarm->call_fd);
	alarm->clock_on = alarm->address_on = false;
}

/*
 * Two signals of a kind merge while they are pending on one thread. SIGWINCH will do even with a
 * handler, since it is sent to processes, whose queue is another; SIGURG is sent to threads by Go.
 */
int alarm_signal_for(const struct proc_status *status, uint64_t unusable)
{
	unusable |= status->blocked;
	if (!((unusable | status->caught) & SIGNAL_BIT(SIGURG)))
		return SIGURG;
	if (!(unusable & SIGNAL_BIT(SIGWINCH)))
		return SIGWINCH;
	/* Raising SIGSTOP throws away a pending SIGCONT. */
	return (status->pending | status->shared_pending) & SIGNAL_BIT(SIGCONT) ? 0 : SIGSTOP;
}

static bool read_status(struct alarm *alarm, struct proc_status *status)
{
	if (alarm->status_fd >= 0)
		return proc_status_from(alarm->status_fd, status);
	alarm->status_fd = proc_open(alarm->tid, "status");
	bool known = proc_status_from(alarm->status_fd, status);
	close_if_scarce(&alarm->status_fd, RESERVE_FOR_CLOCKS);
	return known;
}

int alarm_choose_signal(struct alarm *alarm, bool stop_only)
{
	struct proc_status status;
	if (!read_status(alarm, &status))
		return 0;
	/* glibc blocks everything, its own signals too, for a moment around creating a thread. */
	if (!(status.blocked & SIGNAL_BIT(SIGRTMIN - 1)))
		alarm->ever_blocked |= status.blocked;
	return alarm_signal_for(&status, stop_only ? UINT64_MAX : alarm->ever_blocked);
}

static bool use_signal(struct alarm *alarm, int signo)
{
	if (signo == alarm->signo)
		return true;
	alarm->signo = signo;
	alarm->ever_used |= SIGNAL_BIT(signo);
	return (alarm->clock_fd < 0 || perf_set_alarm_signal(alarm->clock_fd, alarm->tid, signo)) &&
	       (alarm->address_fd < 0 ||
		perf_set_alarm_signal(alarm->address_fd, alarm->tid, signo));
}

static int with_signal(const struct alarm *alarm, int fd, int reserve)
{
	close_if_scarce(&fd, reserve);
	if (fd >= 0 && !perf_set_alarm_signal(fd, alarm->tid, alarm->signo))
		close_fd(&fd);
	return fd;
}

bool alarm_set_clock(struct alarm *alarm, int signo)
{
	if (!use_signal(alarm, signo))
		return false;
	if (alarm->clock_fd < 0) {
		int fd = perf_open_clock_alarm(alarm->tid);
		alarm->thread_ended = fd < 0 && errno == ESRCH;
		alarm->clock_fd = with_signal(alarm, fd, RESERVE_FOR_TRACING);
	}
	alarm->may_be_pending = true;
	if (!alarm->clock_on)
		alarm->clock_on = perf_switch(alarm->clock_fd, true);
	return alarm->clock_on;
}

bool alarm_set_address(struct alarm *alarm, int signo, struct live_addr address)
{
	if (!use_signal(alarm, signo))
		return false;
	if (alarm->address_fd < 0)
		alarm->address_fd = with_signal(alarm, perf_open_address_alarm(alarm->tid, address),
						RESERVE_FOR_CLOCKS);
	else if (address.value != alarm->address.value &&
		 !perf_move_alarm(alarm->address_fd, address))
		return false;
	alarm->address = address;
	alarm->may_be_pending = true;
	alarm->address_on = perf_switch(alarm->address_fd, true);
	return alarm->address_on;
}

void alarm_clear(struct alarm *alarm)
{
	if (alarm->clock_on)
		perf_switch(alarm->clock_fd, false);
	if (alarm->address_on)
		perf_switch(alarm->address_fd, false);
	alarm->clock_on = alarm->address_on = false;
}

/* The signal's descriptor says nothing: it may have been closed long before the thread ran. */
bool alarm_owns(const struct alarm *alarm, const struct stop *stop)
{
	return stop->from_descriptor && alarm->ever_used & SIGNAL_BIT(stop->signo);
}

bool alarm_is_pending(struct alarm *alarm)
{
	struct proc_status status;
	if (alarm->may_be_pending)
		alarm->may_be_pending =
			proc_status(alarm->tid, &status) && status.state != 'Z' &&
			status.pending & alarm->ever_used & (status.caught | ~status.blocked);
	return alarm->may_be_pending;
}

bool alarm_read_call(struct alarm *alarm, struct call_state *call)
{
	if (alarm->call_fd >= 0)
		return proc_call_from(alarm->call_fd, call);
	alarm->call_fd = proc_open(alarm->tid, "syscall");
	bool asleep = proc_call_from(alarm->call_fd, call);
	close_if_scarce(&alarm->call_fd, RESERVE_FOR_CLOCKS);
	return asleep;
}
