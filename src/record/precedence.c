#include "record/precedence.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "os/kernel/proc.h"

/* From Linux 6.12, a thread with a shorter slice preempts one with a longer. The usual is 3 ms at
 * most. */
#define SHORT_SLICE_NS (100 * MICROSECOND)
#define LONG_SLICE_NS (4 * MILLISECOND)
#define CHECK_GAP_NS (100 * MILLISECOND)
/* One turn of another thread makes no crowd. */
#define LEAST_QUEUED_NS (20 * MILLISECOND)

/* Beside a busy thread, one that is so much nicer queues for so many times as long as it runs. */
enum {
	NICE_STEPS_BACK = 10,
	QUEUEING_WHEN_BACK = 9,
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

bool precedence_finds_crowd(struct queueing queueing)
{
	return queueing.actual_ns > MAX(queueing.beside_busy_ns / 2, LEAST_QUEUED_NS);
}

/* Returns the queueing since the last call. */
static struct queueing read_queueing(struct precedence *precedence)
{
	struct ids tids = {0};
	struct queueing all = {0}, before = precedence->queueing;
	proc_threads(getpid(), &tids);
	ARRAY_EACH(tid, &tids) {
		struct thread_times times = proc_thread_times(*tid);
		bool is_back = getpriority(PRIO_PROCESS, (id_t)*tid) > precedence->given_nice;
		all.actual_ns += times.queued_ns;
		all.beside_busy_ns += times.run_ns * (is_back ? QUEUEING_WHEN_BACK : 1);
	}
	ARRAY_FREE(&tids);
	precedence->queueing = all;
	precedence->checked_ns = clock_now_ns();
	return (struct queueing){all.actual_ns - before.actual_ns,
				 all.beside_busy_ns - before.beside_busy_ns};
}

/* The set-up is judged first, and after that only time in which the threads stood back. */
static void check_for_crowd(struct precedence *precedence)
{
	bool is_due = precedence->standing == STANDING_BACK &&
		      clock_now_ns() > precedence->checked_ns + CHECK_GAP_NS;
	if (precedence->is_crowded || (precedence->checked_ns && !is_due))
		return;
	precedence->is_crowded = precedence_finds_crowd(read_queueing(precedence));
	/* A kernel that keeps no such times could not tell us of a crowd. */
	precedence->is_crowded |= precedence->queueing.beside_busy_ns == 0;
}

static void go_first(struct precedence *precedence)
{
	precedence_leave(precedence);
	prctl(PR_SET_TIMERSLACK, 1UL);
	set_nice(gettid(), PRIO_MIN);
	set_own_slice(SHORT_SLICE_NS);
	precedence->standing = STANDING_FIRST;
}

/* The tracer thread keeps its priority, since it is the one that gives the others theirs back. */
static void stand_back(struct precedence *precedence)
{
	bool may_raise_priority = set_nice(gettid(), PRIO_MIN);
	set_nice(gettid(), precedence->given_nice);
	if (may_raise_priority)
		set_nice_of_others(precedence->given_nice + NICE_STEPS_BACK);
	set_own_slice(LONG_SLICE_NS);
	precedence->standing = STANDING_BACK;
	read_queueing(precedence);
}

void precedence_choose(struct precedence *precedence, bool is_awaited)
{
	if (!is_awaited)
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
