#include "tracee/freeze.h"

#include <sys/syscall.h>

#include "base/clock.h"

/* Of the longest pause, the rest is for letting the threads go. */
#define WAIT_NS (LEDGER_LONGEST_PAUSE_NS * 3 / 10)
#define WAIT_AND_WORK_NS (LEDGER_LONGEST_PAUSE_NS * 6 / 10)
/* The time between two attempts grows by this much with each. */
#define REST_NS (5 * MILLISECOND)

enum {
	MOST_ATTEMPTS = 20,
	/* Opening or closing an alarm is slow, and every stop waits for us meanwhile. */
	ALARMS_A_STEP = 32,
	PROCESSES_AT_ONCE = 4,
};

enum freeze_phase {
	FREEZE_RESTING,
	FREEZE_ARMING,
	FREEZE_HOLDING,
	FREEZE_DISARMING,
};

struct freeze {
	struct frozen_work work;
	enum freeze_phase phase;
	int64_t requested_ns, since_ns;
	unsigned attempts;
	struct ids left; /* the threads that the phase has yet to see to */
};

/* From best to worst. */
enum pin {
	PIN_DONE,
	PIN_COMING, /* it has been given an alarm, or a stop is on its way */
	PIN_IMPOSSIBLE,
};

static void enter(struct process *process, enum freeze_phase phase)
{
	struct freeze *freeze = process->freeze;
	freeze->phase = phase;
	freeze->since_ns = clock_now_ns();
	freeze->left.count = 0;
	THREADS_EACH(thread, process->threads, sibling)
		ARRAY_PUSH(&freeze->left, thread->tid);
}

/* Calls `visit` for a few more of the threads. True when none is left. */
static bool visit_some(struct freezes *freezes, struct freeze *freeze,
		       void (*visit)(struct pauses *pauses, struct thread *thread))
{
	for (size_t i = 0; i < ALARMS_A_STEP && freeze->left.count > 0; i++) {
		struct thread *thread = threads_find(freezes->pauses->threads,
						     freeze->left.items[--freeze->left.count]);
		if (thread && !thread->bound_for_entry)
			visit(freezes->pauses, thread);
	}
	return freeze->left.count == 0;
}

static void resume_those_in(struct freezes *freezes, const struct process *process, enum hold hold)
{
	THREADS_EACH(thread, process->threads, sibling)
		if (thread->hold == hold)
			threads_resume(freezes->pauses->threads, thread, 0);
}

/*
 * These change mappings, may share the memory with a new process, or do not return to their next
 * instruction. Nor does a page fault, which has no number, meet a breakpoint on its way back.
 */
static bool may_sleep_through(const struct call_state *call)
{
	static const long unsafe[] = {SYS_mmap,     SYS_munmap,        SYS_mremap,
				      SYS_mprotect, SYS_pkey_mprotect, SYS_remap_file_pages,
				      SYS_madvise,  SYS_brk,           SYS_shmat,
				      SYS_shmdt,    SYS_execve,        SYS_execveat,
				      SYS_clone,    SYS_clone3,        SYS_rt_sigreturn,
#ifdef SYS_fork
				      SYS_fork,     SYS_vfork
#endif
	};
	for (size_t i = 0; i < COUNT_OF(unsafe); i++)
		if (call->number == unsafe[i])
			return false;
	return call->number >= 0;
}

static bool is_stopped(const struct thread *thread)
{
	return thread->hold != HOLD_NONE || thread->job_stopped;
}

/* Each stop clears the alarm, so while that is set the thread has not left its call. */
static bool is_pinned_asleep(const struct thread *thread)
{
	return thread->pinned_sp.value && thread->alarm.address_on;
}

/* The second look shows that the alarm was set before the thread could have left that call. */
static enum pin pin_sleeper(struct pauses *pauses, struct thread *thread)
{
	struct sleep sleep = {0};
	struct call_state again;
	thread->pinned_sp.value = 0;
	if (!alarm_read_call(&thread->alarm, &sleep.state) || !may_sleep_through(&sleep.state))
		return PIN_COMING;
	sleep.call = call_describe(thread->tid, &sleep.state);
	if (!pauses_set_alarm(pauses, thread, &sleep))
		return PIN_IMPOSSIBLE;
	if (!alarm_read_call(&thread->alarm, &again) || again.number != sleep.state.number ||
	    again.ip.value != sleep.state.ip.value)
		return PIN_COMING;
	thread->pinned_sp = again.sp;
	return PIN_DONE;
}

static void arm_if_asleep(struct pauses *pauses, struct thread *thread)
{
	if (!is_stopped(thread) && !thread->exiting && !thread->awaited &&
	    !is_pinned_asleep(thread))
		pin_sleeper(pauses, thread);
}

static void disarm(__attribute__((unused)) struct pauses *pauses, struct thread *thread)
{
	alarm_close(&thread->alarm);
}

static enum pin pin(struct pauses *pauses, struct thread *thread, int64_t until_ns)
{
	if (thread->exiting || is_stopped(thread) || is_pinned_asleep(thread))
		return PIN_DONE;
	if (thread->awaited || thread->bound_for_entry || clock_now_ns() > until_ns)
		return PIN_COMING;
	enum pin result = pin_sleeper(pauses, thread);
	if (result == PIN_COMING && !thread->alarm.clock_on &&
	    !pauses_set_alarm(pauses, thread, NULL))
		return PIN_IMPOSSIBLE;
	return result;
}

static enum pin pin_all(struct pauses *pauses, const struct process *process)
{
	enum pin worst = PIN_DONE;
	for (struct thread *at = process->threads; at && worst != PIN_IMPOSSIBLE;
	     at = at->sibling.next) {
		enum pin result = pin(pauses, at, process->freeze->since_ns + WAIT_NS);
		worst = MAX(worst, result);
	}
	return worst;
}

/* A child of vfork or of clone(CLONE_VM) may be untraced, so all processes are asked. */
static const char *find_sharer(const struct process *process)
{
	pid_t tid = process_live_thread(process);
	if (!proc_share_memory(tid, tid))
		return "without kcmp(2), it is not known who else uses its memory";
	struct ids pids = {0};
	proc_processes(&pids);
	bool shared = false;
	ARRAY_EACH(pid, &pids)
		shared |= *pid != process->pid && proc_share_memory(tid, *pid);
	ARRAY_FREE(&pids);
	return shared ? "another process shares its memory" : NULL;
}

static bool add_held_threads(struct frozen *frozen, const struct process *process)
{
	THREADS_EACH(thread, process->threads, sibling) {
		struct call_state state = {.ip = thread->alarm.address, .sp = thread->pinned_sp};
		if (thread->exiting)
			continue;
		if (is_stopped(thread) && !arch_get_call(thread->tid, &state) &&
		    !alarm_read_call(&thread->alarm, &state))
			return false;
		ARRAY_PUSH(&frozen->threads, (struct held_thread){state.ip, state.sp});
	}
	return true;
}

/* Returns what was in the way, or NULL. */
static const char *do_work(const struct process *process)
{
	const struct freeze *freeze = process->freeze;
	const char *sharer = find_sharer(process);
	if (sharer)
		return sharer;
	AUTO_FROZEN struct frozen frozen =
		frozen_open(process_live_thread(process), freeze->since_ns + WAIT_AND_WORK_NS);
	bool done = add_held_threads(&frozen, process) &&
		    freeze->work.run(freeze->work.context, &frozen);
	return done ? NULL : "its threads were never all out of the way";
}

static void hold(struct freezes *freezes, struct process *process)
{
	struct freeze *freeze = process->freeze;
	enum pin pinned = pin_all(freezes->pauses, process);
	if (pinned == PIN_COMING && clock_now_ns() < freeze->since_ns + WAIT_NS)
		return;
	const char *obstacle = pinned == PIN_DONE ? do_work(process)
			       : pinned == PIN_COMING
				       ? "its threads never all stopped in time"
				       : "one of its threads cannot be stopped safely";
	resume_those_in(freezes, process, HOLD_FREEZE);
	bool again = obstacle && ++freeze->attempts < MOST_ATTEMPTS;
	enter(process, again ? FREEZE_RESTING : FREEZE_DISARMING);
	if (obstacle && !again)
		freeze->work.give_up(freeze->work.context, obstacle);
}

static void forget(struct freezes *freezes, struct process *process)
{
	ARRAY_REMOVE(&freezes->processes, process);
	ARRAY_FREE(&process->freeze->left);
	free(TAKE(process->freeze));
}

void freezes_step(struct freezes *freezes, struct process *process)
{
	struct freeze *freeze = process->freeze;
	if (!freeze)
		return;
	if (freeze->phase == FREEZE_RESTING &&
	    clock_now_ns() >= freeze->since_ns + freeze->attempts * REST_NS)
		enter(process, FREEZE_ARMING);
	if (freeze->phase == FREEZE_ARMING && visit_some(freezes, freeze, arm_if_asleep)) {
		/* A pause and a hold together could outlast the longest pause. */
		resume_those_in(freezes, process, HOLD_PAUSE);
		enter(process, FREEZE_HOLDING);
	}
	if (freeze->phase == FREEZE_HOLDING)
		hold(freezes, process);
	if (freeze->phase == FREEZE_DISARMING && visit_some(freezes, freeze, disarm))
		forget(freezes, process);
}

/* No thread of the process is paused until the freeze is over, which spoils an experiment. */
static void tell_if_long(const struct pauses *pauses, const struct process *process)
{
	const struct run_status *status = pauses->status;
	if (!status->finishing && status->now_ns > process->freeze->requested_ns + WAIT_NS)
		event_emit(pauses->threads->events,
			   (struct event){status->now_ns, EVENT_DISTURBANCE,
					  .thread = process->threads->number});
}

void freezes_tick(struct freezes *freezes)
{
	for (size_t i = freezes->processes.count; i-- > 0;) {
		struct process *process = freezes->processes.items[i];
		tell_if_long(freezes->pauses, process);
		if (i < PROCESSES_AT_ONCE || process->freeze->phase == FREEZE_HOLDING)
			freezes_step(freezes, process);
	}
}

void freezes_request(struct freezes *freezes, struct process *process, struct frozen_work work)
{
	if (process->followed_late)
		return work.give_up(work.context,
				    "not all of its threads are traced from their start");
	if (!process->freeze) {
		process->freeze = NEW(struct freeze);
		process->freeze->requested_ns = clock_now_ns();
		ARRAY_PUSH(&freezes->processes, process);
		THREADS_EACH(thread, process->threads, sibling)
			thread->pinned_sp.value = 0;
	}
	struct freeze *freeze = process->freeze;
	freeze->work = work;
	if (freeze->phase == FREEZE_DISARMING) {
		freeze->phase = FREEZE_RESTING;
		freeze->attempts = 0;
	}
}

void freezes_cancel(struct freezes *freezes, struct process *process)
{
	if (!process->freeze)
		return;
	resume_those_in(freezes, process, HOLD_FREEZE);
	THREADS_EACH(thread, process->threads, sibling)
		alarm_close(&thread->alarm);
	forget(freezes, process);
}

bool freezes_take(struct thread *thread)
{
	const struct freeze *freeze = thread->process->freeze;
	if (!freeze || freeze->phase != FREEZE_HOLDING)
		return false;
	thread->hold = HOLD_FREEZE;
	return true;
}
