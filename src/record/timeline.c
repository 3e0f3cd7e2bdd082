#include "record/timeline.h"

#include "base/clock.h"
#include "causal/steal.h"
#include "record/image.h"
#include "record/polled.h"
#include "record/recorder.h"

void timeline_add_marker(struct timeline *timeline, const struct marker *marker, int64_t time_ns,
			 size_t processor)
{
	ARRAY_PUSH(
		&timeline->batch,
		(struct happening){timeline->batch.count, processor, marker, {.time_ns = time_ns}});
}

/* Later records stay in the ring, since other rings may yet get earlier ones. */
static void gather_ring(struct recorder *recorder, size_t processor)
{
	struct timeline *timeline = &recorder->timeline;
	struct rings *rings = &recorder->watching.rings;
	struct ring *ring = &rings->rings[processor];
	/* The record of a loss comes only with the next one that fits, which may be too late. */
	if (ring_begin(ring) < 2 * (size_t)rings->stack_bytes)
		experiments_spoil(recorder, SPOILT_BY_LOSS);

	struct happening happening = {.processor = processor};
	for (struct cursor bytes; ring_peek(ring, &bytes); ring_advance(ring, &bytes)) {
		if (!perf_decode(bytes, &happening.record))
			continue;
		if (happening.record.time_ns > recorder->now_ns)
			break;
		happening.order = timeline->batch.count;
		ARRAY_PUSH(&timeline->batch, happening);
	}
}

static int by_time(const void *left, const void *right)
{
	const struct happening *a = left, *b = right;
	if (a->record.time_ns != b->record.time_ns)
		return a->record.time_ns < b->record.time_ns ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

static void tell_waking(struct recorder *recorder, const struct thread *waker,
			const struct perf_record *record)
{
	struct waking waking;
	if (!perf_decode_waking(record->body, &recorder->watching.waking_layout, &waking))
		return;
	struct thread *woken = tasks_thread(&recorder->tasks, waking.woken);
	if (woken && woken != waker)
		ledger_wake(&recorder->ledger,
			    waker && !waking.by_interrupt ? &waker->account : NULL, &woken->account,
			    record->time_ns);
}

static void credit_steal(struct recorder *recorder, struct thread *thread, int64_t time_ns)
{
	if (recorder->settings->source == PERF_SOURCE_CYCLES ||
	    thread->account.activity != ACTIVITY_RUNNING)
		return;
	struct sample_clock clock = {recorder->settings->period_ns, recorder->watching.kernel};
	int64_t stolen_ns =
		steal_before_sample(clock, thread->account.since_ns, thread->sampled_ns, time_ns);
	thread->sampled_ns = time_ns;
	recorder->timeline.stolen_ns += stolen_ns;
	ledger_credit(&recorder->ledger, &thread->account, stolen_ns);
}

int64_t timeline_busy_ns(const struct recorder *recorder)
{
	int64_t busy_ns = 0;
	for (size_t i = 0; i < recorder->ledger.processor_count; i++)
		busy_ns += recorder->ledger.processors[i].busy_ns;
	return busy_ns - recorder->timeline.stolen_ns;
}

static void tell_sample(struct recorder *recorder, struct thread *thread,
			const struct perf_record *record)
{
	const struct watch *watch = rings_find(&recorder->watching.rings, record->id);
	struct stack_copy stack;
	if (!watch)
		return;
	switch (watch_role(watch)) {
	case PERF_ROLE_SAMPLER:
		if (!thread || !perf_decode_stack(record->body, &stack))
			return;
		credit_steal(recorder, thread, record->time_ns);
		return samples_walk(recorder, thread, &stack, WALK_OF_SAMPLE);
	case PERF_ROLE_WAIT_STACKS:
		if (thread && perf_decode_stack(record->body, &stack))
			samples_walk(recorder, thread, &stack, WALK_OF_WAIT);
		return;
	case PERF_ROLE_WAKING:
		return tell_waking(recorder, thread, record);
	case PERF_ROLE_BREAKPOINT:
	case PERF_ROLE_UPROBE:
		if (watch_user(watch))
			trap_visited(recorder, watch_user(watch), thread, record->time_ns);
		return;
	case PERF_ROLE_RING:
	case PERF_ROLE_COUNTER:
		return;
	}
}

static void tell_switch(struct recorder *recorder, struct thread *thread,
			const struct happening *happening)
{
	const struct perf_record *record = &happening->record;
	struct ledger *ledger = &recorder->ledger;
	bool in = record->kind == RECORD_SWITCH_IN;
	if (record->pid == recorder->timeline.own_pid)
		ledger_supervisor_switch(ledger, happening->processor, in, record->time_ns);
	if (!thread)
		return;
	tasks_activate(&recorder->tasks, thread);
	if (in)
		waits_ended(recorder, thread,
			    ledger_switch_in(ledger, &thread->account, happening->processor,
					     record->time_ns));
	else
		ledger_switch_out(ledger, &thread->account, record->kind == RECORD_PREEMPTED,
				  record->time_ns);
}

/* A thread that was running when we attached has had no switch-in. */
static void see_running(struct recorder *recorder, struct thread *thread,
			const struct happening *happening)
{
	if (!thread || thread->account.activity == ACTIVITY_RUNNING || thread->active.prev)
		return;
	struct happening arrival = *happening;
	arrival.record.kind = RECORD_SWITCH_IN;
	tell_switch(recorder, thread, &arrival);
}

static void tell(struct recorder *recorder, const struct happening *happening)
{
	const struct perf_record *record = &happening->record;
	struct thread *thread = tasks_thread(&recorder->tasks, record->tid);
	struct mapping mapping;
	switch (record->kind) {
	case RECORD_SAMPLE:
		see_running(recorder, thread, happening);
		return tell_sample(recorder, thread, record);
	case RECORD_SWITCH_IN:
	case RECORD_BLOCKED:
	case RECORD_PREEMPTED:
		return tell_switch(recorder, thread, happening);
	case RECORD_MAPPING:
		if (thread && thread->process->image && perf_decode_mapping(record->body, &mapping))
			image_map(recorder, thread->process->image, &mapping);
		return;
	case RECORD_EXIT:
		if (thread)
			ledger_exit(&recorder->ledger, &thread->account, record->time_ns);
		return;
	case RECORD_LOST:
	case RECORD_THROTTLED:
		return experiments_spoil(recorder, SPOILT_BY_LOSS);
	}
}

void timeline_catch_up(struct recorder *recorder)
{
	struct timeline *timeline = &recorder->timeline;
	struct rings *rings = &recorder->watching.rings;
	polled_read(recorder);
	recorder->now_ns = clock_now_ns();
	for (size_t i = 0; i < rings->count; i++)
		if (rings->rings[i].control)
			gather_ring(recorder, i);

	if (timeline->batch.count > 1)
		qsort(timeline->batch.items, timeline->batch.count, sizeof(struct happening),
		      by_time);
	ARRAY_EACH(happening, &timeline->batch) {
		if (happening->marker)
			polled_marker_event(recorder, happening->marker, happening->processor,
					    happening->record.time_ns);
		else
			tell(recorder, happening);
	}
	timeline->batch.count = 0;
	polled_tell_counts(recorder);

	for (size_t i = 0; i < rings->count; i++)
		if (rings->rings[i].control)
			ring_end(&rings->rings[i]);
}
