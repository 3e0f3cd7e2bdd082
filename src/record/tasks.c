#include "record/tasks.h"

#include "base/clock.h"
#include "record/image.h"
#include "record/recorder.h"

struct thread *tasks_thread(const struct tasks *tasks, pid_t tid)
{
	struct thread *thread;
	HASH_FIND_INT(tasks->threads, &tid, thread);
	return thread;
}

struct process *tasks_process(const struct tasks *tasks, pid_t pid)
{
	struct process *process;
	HASH_FIND_INT(tasks->processes, &pid, process);
	return process;
}

static struct process *add_process(struct tasks *tasks, pid_t pid)
{
	struct process *process = NEW(struct process);
	process->pid = pid;
	HASH_ADD_INT(tasks->processes, pid, process);
	return process;
}

static void remove_process(struct recorder *recorder, struct process *process)
{
	image_end(recorder, process);
	link_clear_risk(&process->at_risk);
	HASH_DEL(recorder->tasks.processes, process);
	free(process);
}

struct thread *tasks_add(struct recorder *recorder, pid_t pid, pid_t tid,
			 const struct thread *creator)
{
	struct tasks *tasks = &recorder->tasks;
	struct thread *thread = NEW(struct thread);
	thread->tid = tid;
	thread->process = tasks_process(tasks, pid) ?: add_process(tasks, pid);
	alarm_init(&thread->alarm, tid);
	ledger_open(&recorder->ledger, &thread->account, creator ? &creator->account : NULL,
		    recorder->now_ns);
	HASH_ADD_INT(tasks->threads, tid, thread);
	THREADS_ADD(thread->process->threads, thread, sibling);
	thread->process->thread_count++;
	return thread;
}

void tasks_remove(struct recorder *recorder, struct thread *thread)
{
	struct tasks *tasks = &recorder->tasks;
	struct process *process = thread->process;
	tasks_deactivate(tasks, thread);
	rings_thread_stopped(&recorder->watching.rings, thread->tid);
	ledger_close(&recorder->ledger, &thread->account);
	THREADS_REMOVE(tasks->paused, thread, paused);
	THREADS_REMOVE(tasks->restarting, thread, restarting);
	THREADS_REMOVE(process->threads, thread, sibling);
	HASH_DEL(tasks->threads, thread);
	free(thread);
	if (--process->thread_count == 0)
		remove_process(recorder, process);
}

void tasks_rename(struct tasks *tasks, struct thread *thread, pid_t tid)
{
	HASH_DEL(tasks->threads, thread);
	thread->tid = thread->alarm.tid = tid;
	HASH_ADD_INT(tasks->threads, tid, thread);
}

void tasks_activate(struct tasks *tasks, struct thread *thread)
{
	tasks->active_count += !thread->active.prev;
	THREADS_ADD(tasks->active, thread, active);
}

void tasks_deactivate(struct tasks *tasks, struct thread *thread)
{
	tasks->active_count -= thread->active.prev != NULL;
	THREADS_REMOVE(tasks->active, thread, active);
	alarm_close(&thread->alarm);
}

void tasks_resume(struct tasks *tasks, struct thread *thread, int signo)
{
	thread->hold = HOLD_NONE;
	THREADS_REMOVE(tasks->paused, thread, paused);
	if (thread->restart.state == RESTART_NONE)
		THREADS_REMOVE(tasks->restarting, thread, restarting);
	else
		THREADS_ADD(tasks->restarting, thread, restarting);
	thread->resumed_ns = clock_now_ns();
	ledger_release(&thread->account, thread->resumed_ns);
	restart_resume(&thread->restart, thread->tid, signo);
}

pid_t process_live_thread(const struct process *process)
{
	THREADS_EACH(thread, process->threads, sibling)
		if (!thread->exiting)
			return thread->tid;
	return process->pid;
}
