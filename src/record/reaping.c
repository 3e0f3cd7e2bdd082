#include "record/reaping.h"

#include "base/clock.h"
#include "record/recorder.h"

/* Each wait is for a runnable thread to get a processor. */
#define PATIENCE_NS LEDGER_LONGEST_PAUSE_NS
#define STEP_NS (50 * MICROSECOND)

static const struct process *parent_in_danger(const struct tasks *tasks, pid_t child)
{
	struct proc_status status;
	const struct process *parent =
		proc_status(child, &status) ? tasks_process(tasks, status.parent) : NULL;
	bool in_danger = parent && parent->thread_count > 1 &&
			 proc_status(process_live_thread(parent), &status) &&
			 !(status.caught & SIGNAL_BIT(SIGCHLD));
	return in_danger ? parent : NULL;
}

/* One that has only just got its processor may still be looking at its signals. */
static bool any_leaving_stop(const struct process *process, int64_t now_ns)
{
	THREADS_EACH(thread, process->threads, sibling) {
		int64_t age_ns = now_ns - thread->resumed_ns;
		const struct account *account = &thread->account;
		if (age_ns < PATIENCE_NS && !thread->exiting &&
		    (account->released_ns || age_ns < STEP_NS))
			return true;
	}
	return false;
}

static bool is_about_to_be_taken(const struct process *process)
{
	struct proc_status status;
	THREADS_EACH(thread, process->threads, sibling) {
		if (!proc_status(thread->tid, &status))
			continue;
		if (!(status.shared_pending & SIGNAL_BIT(SIGCHLD)))
			return false;
		if (status.state == 'R' && !(status.blocked & SIGNAL_BIT(SIGCHLD)))
			return true;
	}
	return false;
}

static void wait_a_step(struct recorder *recorder)
{
	clock_sleep(STEP_NS);
	timeline_catch_up(recorder);
}

void reaping_collect(struct recorder *recorder, struct thread *thread)
{
	if (thread->tid != thread->process->pid)
		return ptrace_collect(thread->tid);
	const struct process *parent = parent_in_danger(&recorder->tasks, thread->tid);
	while (parent && any_leaving_stop(parent, recorder->now_ns))
		wait_a_step(recorder);

	int64_t reaped_ns = recorder->tasks.last_reaped_ns = recorder->now_ns;
	ledger_exit(&recorder->ledger, &thread->account, reaped_ns);
	ptrace_collect(thread->tid);
	while (parent && recorder->now_ns < reaped_ns + PATIENCE_NS && is_about_to_be_taken(parent))
		wait_a_step(recorder);
}
