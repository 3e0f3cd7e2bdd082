#include "tracee/freeze.h"

/* A thread that is busy in the kernel does not stop, and the others must not wait long for it. */
#define ATTEMPT_NS LEDGER_LONGEST_PAUSE_NS

enum {
	MOST_ATTEMPTS = 20
};

struct freeze {
	struct frozen_work work;
	unsigned attempts;
	int64_t attempt_ns; /* when the present attempt began, or 0 */
};

static void thaw(struct freezes *freezes, const struct process *process)
{
	THREADS_EACH(thread, process->threads, sibling) {
		if (!thread->bound_for_entry)
			alarm_close(&thread->alarm);
		if (thread->hold == HOLD_FREEZE)
			threads_resume(freezes->pauses->threads, thread, 0);
	}
	process->freeze->attempt_ns = 0;
}

void freezes_cancel(struct freezes *freezes, struct process *process)
{
	if (!process->freeze)
		return;
	thaw(freezes, process);
	ARRAY_REMOVE(&freezes->processes, process);
	free(TAKE(process->freeze));
}

bool freezes_take(struct freezes *freezes, struct thread *thread)
{
	const struct freeze *freeze = thread->process->freeze;
	if (!freeze || !freeze->attempt_ns)
		return false;
	THREADS_REMOVE(freezes->pauses->threads->paused, thread, paused);
	thread->hold = HOLD_FREEZE;
	return true;
}

/* The second look shows that the alarm was set before the thread could have left that call. */
static bool pin_sleeper(struct pauses *pauses, struct thread *thread, struct call_state *state)
{
	struct sleep sleep = {0};
	if (!alarm_read_call(&thread->alarm, &sleep.state)) {
		if (!thread->alarm.clock_on && !pauses_set_alarm(pauses, thread, NULL))
			alarm_clear(&thread->alarm);
		return false;
	}
	*state = sleep.state;
	if (thread->alarm.address_on && thread->alarm.address.value == state->ip.value)
		return true;
	sleep.call = call_describe(thread->tid, &sleep.state);
	return pauses_set_alarm(pauses, thread, &sleep) && alarm_read_call(&thread->alarm, state) &&
	       state->ip.value == sleep.state.ip.value;
}

static bool pin(struct freezes *freezes, struct thread *thread, struct held_threads *held)
{
	struct call_state state;
	if (thread->exiting)
		return true;
	if (thread->hold == HOLD_PAUSE)
		freezes_take(freezes, thread);
	bool stopped = thread->hold != HOLD_NONE || thread->job_stopped;
	if (thread->awaited || (!stopped && thread->bound_for_entry))
		return false;
	if (stopped ? !alarm_read_call(&thread->alarm, &state) &&
			      !arch_get_call(thread->tid, &state)
		    : !pin_sleeper(freezes->pauses, thread, &state))
		return false;
	ARRAY_PUSH(held, (struct held_thread){state.ip, state.sp});
	return true;
}

static void advance(struct freezes *freezes, struct process *process)
{
	struct freeze *freeze = process->freeze;
	int64_t now_ns = freezes->pauses->status->now_ns;
	freeze->attempt_ns = freeze->attempt_ns ?: now_ns;
	struct held_threads held = {0};
	bool frozen = true;
	THREADS_EACH(thread, process->threads, sibling)
		frozen &= pin(freezes, thread, &held);
	bool done = frozen && freeze->work.run(freeze->work.context, &held);
	ARRAY_FREE(&held);
	if (done)
		return freezes_cancel(freezes, process);
	if (!frozen && now_ns < freeze->attempt_ns + ATTEMPT_NS)
		return;
	thaw(freezes, process);
	if (++freeze->attempts < MOST_ATTEMPTS)
		return;
	freeze->work.give_up(freeze->work.context);
	freezes_cancel(freezes, process);
}

void freezes_request(struct freezes *freezes, struct process *process, struct frozen_work work)
{
	if (!process->freeze) {
		process->freeze = NEW(struct freeze);
		ARRAY_PUSH(&freezes->processes, process);
	}
	process->freeze->work = work;
	advance(freezes, process);
}

void freezes_tick(struct freezes *freezes)
{
	for (size_t i = freezes->processes.count; i-- > 0;)
		advance(freezes, freezes->processes.items[i]);
}
