#include "record/precedence.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* From Linux 6.12, a thread with a shorter slice preempts one with a longer. The usual is 3 ms at
 * most. */
#define SHORT_SLICE_NS (100 * MICROSECOND)
#define LONG_SLICE_NS (4 * MILLISECOND)
#define CHECK_GAP_NS (100 * MILLISECOND)
/* One turn of another thread makes no crowd. */
#define LEAST_QUEUED_NS (20 * MILLISECOND)

enum {
	NICE_STEPS_BACK = 10 /* which leaves a thread a tenth of a processor that it shares */
};

/* glibc 2.36 has no wrapper, and <linux/sched/types.h> clashes with <sched.h>. */
static void set_own_slice(int64_t slice_ns)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t slice_ns, deadline_ns, period_ns;
	} attributes = {.size = sizeof attributes,
			.policy = SCHED_OTHER,
			.nice = getpriority(PRIO_PROCESS, (id_t)gettid()),
			.slice_ns = (uint64_t)slice_ns};
	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static bool set_nice(pid_t tid, int nice)
{
	return setpriority(PRIO_PROCESS, (id_t)tid, nice) == 0;
}

static void set_nice_of_others(int nice)
{
	struct ids tids = {0};
	proc_threads(getpid(), &tids);
	ARRAY_EACH(tid, &tids)
		if (*tid != gettid())
			set_nice(*tid, nice);
	ARRAY_FREE(&tids);
}

void precedence_init(struct precedence *precedence)
{
	*precedence = (struct precedence){.given_nice = getpriority(PRIO_PROCESS, 0)};
	set_own_slice(LONG_SLICE_NS);
}

/*
 * Beside one busy thread for each processor, ours queue for as long as they run, or for nine times
 * as long if they stand back. Half of that counts as a crowd.
 */
bool precedence_finds_crowd(enum standing standing, struct thread_times times)
{
	int64_t beside_busy_ns = times.run_ns * (standing == STANDING_BACK ? 9 : 1);
	return times.queued_ns > MAX(beside_busy_ns / 2, LEAST_QUEUED_NS);
}

static void check_for_crowd(struct precedence *precedence)
{
	struct ids tids = {0};
	struct thread_times all = {0}, before = precedence->times;
	proc_threads(getpid(), &tids);
	ARRAY_EACH(tid, &tids) {
		struct thread_times own = proc_thread_times(*tid);
		all.run_ns += own.run_ns;
		all.queued_ns += own.queued_ns;
	}
	ARRAY_FREE(&tids);
	precedence->times = all;
	precedence->checked_ns = clock_now_ns();
	/* A kernel that keeps no such times could not tell us of a crowd. */
	precedence->is_crowded =
		all.run_ns == 0 ||
		precedence_finds_crowd(precedence->standing,
				       (struct thread_times){all.run_ns - before.run_ns,
							     all.queued_ns - before.queued_ns});
}

static void go_first(struct precedence *precedence)
{
	precedence_leave(precedence);
	prctl(PR_SET_TIMERSLACK, 1UL);
	set_nice(gettid(), PRIO_MIN);
	set_own_slice(SHORT_SLICE_NS);
	precedence->standing = STANDING_FIRST;
}

/* Only a user who may raise a priority could undo lowering one. The tracer thread keeps its own. */
static void stand_back(struct precedence *precedence)
{
	if (set_nice(gettid(), PRIO_MIN))
		set_nice_of_others(precedence->given_nice + NICE_STEPS_BACK);
	set_nice(gettid(), precedence->given_nice);
	set_own_slice(LONG_SLICE_NS);
	precedence->standing = STANDING_BACK;
}

void precedence_choose(struct precedence *precedence, bool is_awaited)
{
	if (!is_awaited && !precedence->is_crowded &&
	    clock_now_ns() > precedence->checked_ns + CHECK_GAP_NS)
		check_for_crowd(precedence);
	bool goes_first = is_awaited || precedence->is_crowded;
	if (goes_first && precedence->standing != STANDING_FIRST)
		go_first(precedence);
	else if (!goes_first && precedence->standing != STANDING_BACK)
		stand_back(precedence);
}

void precedence_leave(struct precedence *precedence)
{
	if (precedence->standing == STANDING_BACK)
		set_nice_of_others(precedence->given_nice);
	precedence->standing = STANDING_AS_GIVEN;
}
