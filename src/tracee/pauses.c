#include "tracee/pauses.h"

#include <signal.h>

#include "causal/pause_policy.h"

/* So that a crowd of sleepers cannot make a tick long. The others have their turn at the next. */
enum {
	SLEEPERS_PER_TICK = 16
};

int pauses_signal_for(struct pauses *pauses, struct thread *thread, bool stop_only)
{
	struct process *process = thread->process;
	int signo = alarm_choose_signal(&thread->alarm, stop_only);
	if (signo == SIGSTOP && !link_mark_risk(pauses->link, process->pid, &process->at_risk))
		return 0;
	return signo;
}

bool pauses_set_alarm(struct pauses *pauses, struct thread *thread, const struct sleep *asleep)
{
	bool stop_only = thread->process->inspects_signals || (asleep && asleep->call.changes_mask);
	int signo = pauses_signal_for(pauses, thread, stop_only);
	if (!signo || !alarm_set_clock(&thread->alarm, signo))
		return false;
	return !asleep || alarm_set_address(&thread->alarm, signo, asleep->state.ip);
}

static void arm(struct pauses *pauses, struct thread *thread, const struct sleep *asleep)
{
	thread->armed_asleep = asleep != NULL;
	if (pauses_set_alarm(pauses, thread, asleep) || thread->alarm.thread_ended)
		return;
	if (thread->alarm.clock_on) {
		thread->sleep.clock_only = true;
	} else if (!asleep && pause_policy_is_overdue(pauses->threads->ledger, thread->account)) {
		event_emit(pauses->threads->events,
			   (struct event){pauses->status->now_ns, EVENT_DISTURBANCE,
					  .thread = thread->number});
		run_notice(pauses->status, "unpausable-thread",
			   "thread %d cannot be paused safely, since it blocks signals while a "
			   "SIGCONT is pending, or descriptors have run out; experiments that "
			   "need it paused are left out",
			   thread->tid);
	}
}

/* Returns whether it made system calls. */
static bool follow_policy(struct pauses *pauses, struct thread *thread)
{
	struct alarm_state alarm = {thread->alarm.clock_on, thread->alarm.address_on,
				    thread->sleep.clock_only,
				    thread->sleep.call.object == CALL_ON_TIME};
	switch (pause_policy_alarm(pauses->threads->ledger, thread->account, alarm,
				   pauses->status->now_ns)) {
	case ALARM_KEEP:
		return false;
	case ALARM_FORGET:
		threads_deactivate(pauses->threads, thread);
		return false;
	case ALARM_CLEAR:
		threads_rest_alarm(pauses->threads, thread);
		break;
	case ALARM_ON_CLOCK:
		arm(pauses, thread, NULL);
		break;
	case ALARM_AT_RETURN:
		arm(pauses, thread, &thread->sleep);
		break;
	}
	return true;
}

bool pauses_may_stop(const struct thread *thread)
{
	return thread->process->image && !thread->process->freeze && thread->hold == HOLD_NONE &&
	       !thread->awaited && !thread->bound_for_entry && !thread->job_stopped &&
	       !thread->exiting;
}

void pauses_tick(struct pauses *pauses)
{
	size_t sleepers = 0;
	THREADS_EACH(thread, pauses->threads->active, active) {
		bool asleep = thread->account->activity == ACTIVITY_WAITING &&
			      !thread->account->released_ns;
		if (pauses_may_stop(thread) && !(asleep && sleepers == SLEEPERS_PER_TICK))
			sleepers += follow_policy(pauses, thread) && asleep;
	}
}

static void pause_or_resume(struct pauses *pauses, struct thread *thread)
{
	int64_t now_ns = pauses->status->now_ns;
	struct pause_order order = pause_policy_hold(pauses->threads->ledger, thread->account,
						     thread->held_ns, now_ns);
	if (order.length_ns == 0 || pauses->status->finishing)
		return threads_resume(pauses->threads, thread, 0);
	pauses->count += thread->hold != HOLD_PAUSE;
	thread->hold = HOLD_PAUSE;
	thread->resume_ns = now_ns + order.length_ns;
	THREADS_ADD(pauses->threads->paused, thread, paused);
}

void pauses_begin(struct pauses *pauses, struct thread *thread)
{
	thread->held_ns = pauses->status->now_ns;
	event_emit(pauses->threads->events,
		   (struct event){thread->held_ns, EVENT_ALARM, thread->number,
				  .by_clock = !thread->armed_asleep});
	threads_rest_alarm(pauses->threads, thread);
	pause_or_resume(pauses, thread);
}

int64_t pauses_end_due(struct pauses *pauses)
{
	bool forgiven = pauses->seen_floor_ns != pauses->threads->ledger->floor_ns;
	pauses->seen_floor_ns = pauses->threads->ledger->floor_ns;
	int64_t next_ns = NEVER;
	THREADS_EACH(thread, pauses->threads->paused, paused) {
		if (forgiven || thread->resume_ns <= pauses->status->now_ns)
			pause_or_resume(pauses, thread);
		if (thread->hold == HOLD_PAUSE)
			next_ns = MIN(next_ns, thread->resume_ns);
	}
	return next_ns;
}
