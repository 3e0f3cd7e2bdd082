#include "record/reaping.h"

#include "base/clock.h"

/* Each wait is for a runnable thread to get a processor. */
#define PATIENCE_NS LEDGER_LONGEST_PAUSE_NS
#define STEP_NS (50 * MICROSECOND)

static const struct process *parent_in_danger(const struct threads *threads, pid_t child)
{
	struct proc_status status;
	const struct process *parent =
		proc_status(child, &status) ? threads_find_process(threads, status.parent) : NULL;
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
		const struct account *account = thread->account;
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

static void wait_a_step(struct event_source *source)
{
	clock_sleep(STEP_NS);
	event_source_catch_up(source);
}

void reaping_collect(struct event_source *source, const struct thread *thread, int64_t *reaped_ns)
{
	const struct run_status *status = source->status;
	if (thread->tid != thread->process->pid)
		return ptrace_collect(thread->tid);

	const struct process *parent = parent_in_danger(source->threads, thread->tid);
	while (parent && any_leaving_stop(parent, status->now_ns))
		wait_a_step(source);
	*reaped_ns = status->now_ns;
	event_emit(source->threads->events,
		   (struct event){*reaped_ns, EVENT_EXIT, .thread = thread->number});
	ptrace_collect(thread->tid);
	while (parent && status->now_ns < *reaped_ns + PATIENCE_NS && is_about_to_be_taken(parent))
		wait_a_step(source);
}
