#include "record/lineage.h"

#include <unistd.h>

#define CHECK_GAP_NS SECOND

static void take_fork(const struct lineage *lineage, const struct thread *creator,
		      const struct perf_record *record)
{
	struct stops *stops = lineage->stops;
	pid_t pid, tid;
	if (!perf_decode_fork(record->body, &pid, &tid) || threads_find(stops->threads, tid))
		return;
	bool is_process = pid != creator->process->pid;
	bool follow_forks = stops->target->settings->follow_forks;
	if (is_process ? !follow_forks || creator->tracing != TRACING_NONE
		       : creator->tracing == TRACING_WHOLE)
		return;
	struct thread *child = threads_add(stops->threads, pid, tid, creator, record->time_ns);
	child->process->followed_late = true;
	child->tracing = lineage->seizes && ptrace_seize_lightly(pid, tid, follow_forks)
				 ? TRACING_LIGHT
				 : TRACING_NONE;
	if (is_process && creator->process->image)
		images_fork(stops->images, creator->process->image, child->process);
	run_fail(stops->status, rings_thread_forked(&stops->source->setup->rings, creator->tid, tid,
						    record->time_ns));
}

static bool is_traced(pid_t tid)
{
	struct proc_status status;
	return proc_status(tid, &status) && status.tracer == gettid();
}

/* The caller has the leader's id by now, and every other thread has left a record of its exit. */
static void take_exec(const struct lineage *lineage, pid_t pid)
{
	struct stops *stops = lineage->stops;
	struct process *process = threads_find_process(stops->threads, pid);
	if (!process || !process->followed_late || (lineage->seizes && is_traced(pid)))
		return;
	struct thread *caller = threads_find(stops->threads, process_live_thread(process));
	if (!caller)
		return;
	caller->tracing = TRACING_NONE;
	stops_replace_image(stops, caller);
}

void lineage_take(void *context, struct thread *thread, const struct perf_record *record)
{
	struct lineage *lineage = context;
	if (record->kind == RECORD_EXEC)
		take_exec(lineage, record->pid);
	else if (thread && record->kind == RECORD_FORK)
		take_fork(lineage, thread, record);
	else if (thread && thread->tracing == TRACING_LIGHT)
		thread->exiting = true;
	else if (thread && thread->tracing == TRACING_NONE)
		stops_retire(lineage->stops, thread);
}

void lineage_tick(struct lineage *lineage)
{
	struct stops *stops = lineage->stops;
	if (stops->status->now_ns < lineage->checked_ns + CHECK_GAP_NS)
		return;
	lineage->checked_ns = stops->status->now_ns;
	for (struct process *at = stops->threads->processes, *next; at; at = next) {
		next = at->hh.next;
		struct proc_status status;
		if (!at->followed_late ||
		    (proc_status(at->pid, &status) && (status.state != 'Z' || status.threads > 1)))
			continue;
		THREADS_EACH(thread, at->threads, sibling)
			if (thread->tracing == TRACING_NONE)
				stops_retire(stops, thread);
	}
}
