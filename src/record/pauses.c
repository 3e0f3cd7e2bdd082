#include "record/pauses.h"

#include "record/image.h"
#include "record/recorder.h"

/* A thread that has waited this long costs a tick nothing, and is not held when it wakes. */
#define IDLE_NS (2 * SECOND)
/* A debt that no alarm can collect makes an experiment worthless from here. */
#define HOPELESS_DEBT_NS (10 * LEDGER_THRESHOLD_NS)

/* So that a crowd of sleepers cannot make a tick long. The others have their turn at the next. */
enum {
	SLEEPERS_PER_TICK = 16,
	DESCRIPTORS_PER_ALARM = 4
};

int pauses_signal_for(struct recorder *recorder, struct thread *thread, bool stop_only)
{
	struct process *process = thread->process;
	int signo = alarm_choose_signal(&thread->alarm, stop_only);
	if (signo == SIGSTOP && !link_mark_risk(recorder->link, process->pid, &process->at_risk))
		return 0;
	return signo;
}

bool pauses_set_alarm(struct recorder *recorder, struct thread *thread, const struct wait *asleep)
{
	const struct image *image = thread->process->image;
	bool stop_only =
		(image && image->facts.inspects_signals) || (asleep && asleep->call.changes_mask);
	int signo = pauses_signal_for(recorder, thread, stop_only);
	if (!signo || !alarm_set_clock(&thread->alarm, signo))
		return false;
	/* A sleeper may run too briefly for the clock, so it is held where its call returns. */
	return !asleep || alarm_set_address(&thread->alarm, signo, asleep->state.ip);
}

static int64_t debt_of(const struct recorder *recorder, const struct thread *thread)
{
	return recorder->ledger.delay_ns - ledger_credit_of(&recorder->ledger, &thread->account);
}

static void call_in_debt(struct recorder *recorder, struct thread *thread,
			 const struct wait *asleep)
{
	thread->armed_asleep = asleep != NULL;
	if (pauses_set_alarm(recorder, thread, asleep) || thread->alarm.thread_ended)
		return;
	if (thread->alarm.clock_on) {
		thread->wait.unwatchable = true;
	} else if (!asleep && debt_of(recorder, thread) > HOPELESS_DEBT_NS) {
		experiments_spoil(recorder, SPOILT_QUIETLY);
		output_notice(recorder, "unpausable-thread",
			      "thread %d cannot be paused safely, since it blocks signals while a "
			      "SIGCONT is pending, or descriptors have run out; experiments that "
			      "need it paused are left out",
			      thread->tid);
	}
}

static void stand_down(struct recorder *recorder, struct thread *thread)
{
	size_t share = recorder->watching.descriptor_limit / 4 / DESCRIPTORS_PER_ALARM;
	if (recorder->tasks.active_count > share)
		alarm_close(&thread->alarm);
	else
		alarm_clear(&thread->alarm);
}

/* A plain sleep needs no alarm until it is nearly over. */
static bool may_wake_soon(const struct recorder *recorder, const struct thread *thread)
{
	return thread->wait.call.object != CALL_ON_TIME ||
	       thread->account.clue.deadline_ns < recorder->now_ns + 8 * TICK_NS;
}

/* Returns whether it made system calls. */
static bool tend_sleeper(struct recorder *recorder, struct thread *thread)
{
	struct account *account = &thread->account;
	bool looked = !account->described && (waits_need_a_look(recorder) ||
					      debt_of(recorder, thread) > LEDGER_THRESHOLD_NS);
	if (looked)
		waits_look(recorder, thread);

	bool wanted = ledger_wants_stop(&recorder->ledger, account, recorder->now_ns);
	bool described = account->described;
	if (!wanted && (looked || alarm_is_set(&thread->alarm))) {
		stand_down(recorder, thread);
		return true;
	}
	if (wanted && !described && !thread->alarm.clock_on) {
		call_in_debt(recorder, thread, NULL);
		return true;
	}
	if (wanted && described && !thread->alarm.address_on && !thread->wait.unwatchable &&
	    may_wake_soon(recorder, thread)) {
		call_in_debt(recorder, thread, &thread->wait);
		return true;
	}
	return looked;
}

static void tend_runner(struct recorder *recorder, struct thread *thread)
{
	bool wanted = ledger_wants_stop(&recorder->ledger, &thread->account, recorder->now_ns);
	/* An alarm that goes unanswered may have a signal that the thread has blocked since. */
	if (wanted && (!thread->alarm.clock_on || debt_of(recorder, thread) > HOPELESS_DEBT_NS))
		call_in_debt(recorder, thread, NULL);
	else if (!wanted && alarm_is_set(&thread->alarm))
		stand_down(recorder, thread);
}

static bool is_ours_to_pause(const struct thread *thread)
{
	const struct image *image = thread->process->image;
	return image && !image->freeze && thread->hold == HOLD_NONE && !thread->awaited &&
	       !thread->bound_for_entry && !thread->job_stopped && !thread->exiting;
}

void pauses_tick(struct recorder *recorder)
{
	size_t sleepers = 0;
	THREADS_EACH(thread, recorder->tasks.active, active) {
		const struct account *account = &thread->account;
		if (!is_ours_to_pause(thread))
			continue;
		if (account->activity != ACTIVITY_WAITING || account->released_ns)
			tend_runner(recorder, thread);
		else if (recorder->now_ns - account->since_ns > IDLE_NS)
			tasks_deactivate(&recorder->tasks, thread);
		else if (sleepers < SLEEPERS_PER_TICK)
			sleepers += tend_sleeper(recorder, thread);
	}
}

static void pause_or_resume(struct recorder *recorder, struct thread *thread)
{
	struct pause_order order =
		ledger_settle(&recorder->ledger, &thread->account, recorder->now_ns);
	/* The ledger's own cap rests on a switch record, which may have been lost. */
	int64_t left_ns = thread->held_ns + LEDGER_LONGEST_PAUSE_NS - recorder->now_ns;
	order.length_ns = MIN(order.length_ns, left_ns);
	if (order.length_ns <= 0 || recorder->finishing) {
		tasks_resume(&recorder->tasks, thread, 0);
		return;
	}
	recorder->tasks.pauses += thread->hold != HOLD_PAUSE;
	thread->hold = HOLD_PAUSE;
	thread->resume_ns = recorder->now_ns + order.length_ns;
	THREADS_ADD(recorder->tasks.paused, thread, paused);
}

void pauses_begin(struct recorder *recorder, struct thread *thread)
{
	ledger_alarm(&recorder->ledger, &thread->account, !thread->armed_asleep);
	stand_down(recorder, thread);
	thread->held_ns = recorder->now_ns;
	pause_or_resume(recorder, thread);
}

int64_t pauses_end_due(struct recorder *recorder)
{
	int64_t next_ns = NEVER;
	THREADS_EACH(thread, recorder->tasks.paused, paused) {
		if (thread->resume_ns <= recorder->now_ns)
			pause_or_resume(recorder, thread);
		if (thread->hold == HOLD_PAUSE)
			next_ns = MIN(next_ns, thread->resume_ns);
	}
	return next_ns;
}

void pauses_end_all(struct recorder *recorder)
{
	THREADS_EACH(thread, recorder->tasks.paused, paused)
		tasks_resume(&recorder->tasks, thread, 0);
}
