#include "record/stops.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/launch.h"
#include "record/freeze.h"
#include "record/image.h"
#include "record/pauses.h"
#include "record/polled.h"
#include "record/reaping.h"
#include "record/recorder.h"
#include "record/scan.h"

#define ORPHAN_NS (200 * MILLISECOND)
#define SWEEP_NS (20 * MILLISECOND)

enum {
	STOPS_AT_ONCE = 32, /* so that a storm of stops cannot keep the ticks from coming */
	SWEPT_PER_CALL = 16 /* threads that the kernel looks at in the time of one system call */
};

static void dispatch(struct recorder *recorder, struct thread *thread, const struct stop *stop);

/*
 * A signal may have come just as the call began, when the thread's last wait belongs to an earlier
 * call. Only of a SIGCHLD that we let through do we know that it came during that wait.
 */
static int64_t call_start_bound(const struct recorder *recorder, const struct thread *thread,
				int signo)
{
	const struct account *account = &thread->account;
	int64_t reaped_ns = recorder->tasks.last_reaped_ns;
	bool woke_it = signo == SIGCHLD && account->last_wait_start_ns < reaped_ns &&
		       reaped_ns < account->last_wait_end_ns;
	return woke_it ? account->last_wait_start_ns : recorder->now_ns;
}

static void forward_signal(struct recorder *recorder, struct thread *thread, int signo)
{
	restart_at_signal(&thread->restart, thread->tid, signo,
			  call_start_bound(recorder, thread, signo));
	tasks_resume(&recorder->tasks, thread, signo);
}

static void answer_alarm(struct recorder *recorder, struct thread *thread)
{
	ptrace_discard_signal(thread->tid);
	restart_at_signal(&thread->restart, thread->tid, 0, recorder->now_ns);
	if (thread->bound_for_entry)
		scan_at_entry(recorder, thread);
	else if (!freeze_takes(recorder, thread))
		pauses_begin(recorder, thread);
}

static void stay_stopped(struct recorder *recorder, struct thread *thread)
{
	thread->job_stopped = true;
	link_clear_risk(&thread->process->at_risk);
	experiments_spoil(recorder, SPOILT_QUIETLY);
	restart_at_group_stop(&thread->restart, thread->tid);
	ptrace_listen(thread->tid);
}

static struct thread *add_child(struct recorder *recorder, const struct thread *creator, pid_t tid)
{
	struct proc_status status;
	if (!proc_status(tid, &status) || status.tracer != gettid() ||
	    tasks_thread(&recorder->tasks, tid))
		return NULL;
	bool new_process = !tasks_process(&recorder->tasks, status.pid);
	struct thread *child = tasks_add(recorder, status.pid, tid, creator);
	child->awaited = true;
	tasks_activate(&recorder->tasks, child);
	if (new_process && creator && creator->process->image)
		image_fork(recorder, creator->process->image, child->process);
	return child;
}

static struct stop take_foundling(struct tasks *tasks, struct foundling *foundling)
{
	struct stop stop = foundling->stop;
	*foundling = tasks->foundlings.items[--tasks->foundlings.count];
	return stop;
}

/* One that cannot be taken in must not be left waiting. */
static void serve_foundling(struct recorder *recorder, struct foundling *foundling,
			    struct thread *thread)
{
	struct stop first = take_foundling(&recorder->tasks, foundling);
	if (thread)
		dispatch(recorder, thread, &first);
	else
		ptrace_resume(first.tid, 0);
}

static struct foundling *find_foundling(const struct tasks *tasks, pid_t tid)
{
	ARRAY_EACH(foundling, &tasks->foundlings)
		if (foundling->tid == tid)
			return foundling;
	return NULL;
}

static void follow_clone(struct recorder *recorder, struct thread *creator, pid_t tid)
{
	struct tasks *tasks = &recorder->tasks;
	struct thread *child = add_child(recorder, creator, tid);
	recorder_fail(recorder, rings_thread_cloned(&recorder->watching.rings, creator->tid, tid));
	struct foundling *foundling = find_foundling(tasks, tid);
	if (foundling)
		serve_foundling(recorder, foundling, child);
	tasks_resume(tasks, creator, 0);
}

void stops_adopt_orphans(struct recorder *recorder)
{
	struct tasks *tasks = &recorder->tasks;
	struct foundling *foundling = tasks->foundlings.items;
	if (tasks->foundlings.count == 0 || recorder->now_ns < foundling->since_ns + ORPHAN_NS)
		return;
	serve_foundling(recorder, foundling, add_child(recorder, NULL, foundling->tid));
}

static void warn_of_lost_privileges(struct recorder *recorder, const struct thread *thread)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", thread->tid);
	AUTO_FREE char *path = realpath(link, NULL);
	if (!path && errno == EACCES)
		output_notice(recorder, "unreadable-program",
			      "process %d runs a program that cannot be read; if it is setuid, it "
			      "lacks its privileges: use --no-follow-forks to leave children alone",
			      thread->tid);
	else if (path && launch_needs_privileges(path))
		output_notice(recorder, "lost-privileges",
			      "%s is setuid or has capabilities, and runs without them while "
			      "traced: use --no-follow-forks to leave children alone",
			      path);
}

/* An exec ends all other threads. If the caller was not the leader, it takes the leader's id. */
static void follow_exec(struct recorder *recorder, struct thread *thread)
{
	struct process *process = thread->process;
	THREADS_EACH(other, process->threads, sibling)
		if (other != thread)
			tasks_remove(recorder, other);
	alarm_close(&thread->alarm);
	tasks_rename(&recorder->tasks, thread, process->pid);
	thread->restart.state = RESTART_NONE;
	thread->bound_for_entry = thread->exiting = false;

	warn_of_lost_privileges(recorder, thread);
	image_end(recorder, process);
	image_begin(recorder, process);
	scan_at_exec(recorder, thread);
}

static void let_exit(struct recorder *recorder, struct thread *thread)
{
	polled_before_exit(recorder, thread);
	thread->restart.state = RESTART_NONE;
	tasks_resume(&recorder->tasks, thread, 0);
}

static void retire(struct recorder *recorder, struct thread *thread)
{
	reaping_collect(recorder, thread);
	if (thread->tid == recorder->tasks.root) {
		experiments_end_run(recorder, thread);
		recorder->tasks.root = 0;
	}
	tasks_remove(recorder, thread);
}

static void dispatch(struct recorder *recorder, struct thread *thread, const struct stop *stop)
{
	if (!thread->bound_for_entry)
		alarm_clear(&thread->alarm);
	if (stop->kind != STOP_CLONE)
		rings_thread_stopped(&recorder->watching.rings, thread->tid);
	bool first = thread->awaited;
	thread->awaited = thread->job_stopped = false;

	switch (stop->kind) {
	case STOP_SIGNAL:
		if (alarm_owns(&thread->alarm, stop))
			return answer_alarm(recorder, thread);
		return forward_signal(recorder, thread, stop->signo);
	case STOP_TRAP:
		if (!first)
			return forward_signal(recorder, thread, 0);
		if (!freeze_takes(recorder, thread))
			tasks_resume(&recorder->tasks, thread, 0);
		return;
	case STOP_CALL:
		restart_at_call(&thread->restart, thread->tid);
		return tasks_resume(&recorder->tasks, thread, 0);
	case STOP_GROUP:
		return stay_stopped(recorder, thread);
	case STOP_CLONE:
		return follow_clone(recorder, thread, stop->other);
	case STOP_EXEC:
		return follow_exec(recorder, thread);
	case STOP_EXITING:
		return let_exit(recorder, thread);
	case STOP_GONE:
		return retire(recorder, thread);
	}
}

/* A new thread waits for its creator's stop, which says where its credit and its image come from.
 */
static void meet_stranger(struct recorder *recorder, const struct stop *stop)
{
	struct tasks *tasks = &recorder->tasks;
	struct foundling *known = find_foundling(tasks, stop->tid);
	if (known)
		take_foundling(tasks, known);
	if (stop->kind == STOP_TRAP || stop->kind == STOP_GROUP)
		ARRAY_PUSH(&tasks->foundlings,
			   (struct foundling){stop->tid, recorder->now_ns, *stop});
	else if (stop->kind == STOP_GONE)
		ptrace_collect(stop->tid);
	else
		ptrace_resume(stop->tid, stop->kind == STOP_SIGNAL ? stop->signo : 0);
}

/* An exec is reported under the leader's id, and a leader that had exited was never seized. */
static struct thread *thread_of(const struct tasks *tasks, const struct stop *stop)
{
	struct thread *former = stop->kind == STOP_EXEC ? tasks_thread(tasks, stop->other) : NULL;
	return former ?: tasks_thread(tasks, stop->tid);
}

bool stops_are_overdue(const struct recorder *recorder)
{
	return recorder->tasks.sweep_owed &&
	       recorder->now_ns >= recorder->tasks.swept_ns + SWEEP_NS;
}

/*
 * A thread must run to reach a stop, so among many idle ones it is enough to ask the active. A
 * later sweep finds the rest: one that we do not know yet, or whose switch record was lost.
 */
static bool next_stop(struct recorder *recorder, struct stop *stop)
{
	struct tasks *tasks = &recorder->tasks;
	tasks->sweep_owed = true;
	if (SWEPT_PER_CALL * (tasks->active_count + 1) < HASH_COUNT(tasks->threads) &&
	    !recorder->finishing && !stops_are_overdue(recorder)) {
		THREADS_EACH(thread, tasks->active, active)
			if (ptrace_next_stop(thread->tid, stop))
				return true;
		return false;
	}
	if (ptrace_next_stop(0, stop))
		return true;
	tasks->swept_ns = recorder->now_ns;
	tasks->sweep_owed = false;
	return false;
}

bool stops_serve(struct recorder *recorder)
{
	struct stop stop;
	for (size_t served = 0; served < STOPS_AT_ONCE; served++) {
		timeline_catch_up(recorder);
		if (!next_stop(recorder, &stop))
			return false;
		/* What the thread did before it stopped may have come since the last look. */
		if (stop.kind != STOP_GONE)
			timeline_catch_up(recorder);
		struct thread *thread = thread_of(&recorder->tasks, &stop);
		if (thread)
			dispatch(recorder, thread, &stop);
		else
			meet_stranger(recorder, &stop);
	}
	return true;
}
