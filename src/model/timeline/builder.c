#include "model/timeline/builder.h"

#include "base/pair_index.h"
#include "model/ledger/wakers.h"
#include "model/timeline/neighbours.h"
#include "model/timeline/playback.h"
#include "model/timeline/scopes.h"
#include "model/timeline/spins.h"
#include "model/timeline/turns.h"

/* A wake-up may be recorded this long before its thread has left the processor. */
#define EARLY_WAKE_NS (20 * MICROSECOND)
#define LONGEST_QUEUE_NS (20 * MILLISECOND)
/* Of a stretch's work. */
#define PINNED_SHARE 0.9

enum {
	MOST_SEGMENT_SAMPLES = 8
};

struct timeline_builder {
	struct timeline *timeline;
	const struct catalog *catalog;
	bool has_clients, has_objects;
	struct pair_index cell_index, object_index;
	ARRAY(uint64_t) cell_rounds;

	struct timeline_stretch stretch;
	uint32_t running_tasks, most_running_tasks;
	struct followed_threads threads;
	struct scopes scopes;
	struct turn_finder turns;
};

struct timeline_builder *timeline_builder_create(struct timeline *timeline,
						 const struct catalog *catalog)
{
	struct timeline_builder *builder = NEW(struct timeline_builder);
	builder->timeline = timeline;
	builder->catalog = catalog;
	ARRAY_AT(&timeline->objects, 0);
	ARRAY_EACH(thread, &catalog->threads)
		builder->has_clients |= thread->outside;
	builder->threads = (struct followed_threads){.timeline = timeline, .catalog = catalog};
	builder->threads.by_thread =
		xcalloc(catalog->threads.count, sizeof(struct followed_thread *));
	builder->turns.threads = &builder->threads;
	return builder;
}

void timeline_builder_destroy(struct timeline_builder *builder)
{
	pair_index_deinit(&builder->cell_index);
	pair_index_deinit(&builder->object_index);
	ARRAY_FREE(&builder->cell_rounds);
	free(builder->threads.by_thread);
	free(builder);
}

static bool is_task(const struct timeline_builder *builder, const struct followed_thread *followed)
{
	return builder->catalog->threads
		.items[builder->timeline->tracks.items[followed->cutter.track].thread]
		.task;
}

static void leave(struct timeline_builder *builder, struct followed_thread *followed,
		  enum cutter_state state, int64_t now_ns)
{
	struct cutter *cutter = &followed->cutter;
	cutter_book(cutter, now_ns);
	if (cutter->state == CUTTER_RUNNING) {
		processors_leave(&builder->threads.processors, cutter->open.processor, now_ns);
		builder->running_tasks -= is_task(builder, followed);
	}
	if (state == CUTTER_BLOCKED && !cutter_is_spinning(cutter))
		cutter_close(cutter, builder->timeline, ENDING_WAIT, now_ns);
	cutter->state = state;
	cutter->since_ns = now_ns;
	if (state != CUTTER_BLOCKED || followed->ready.time_ns < now_ns - EARLY_WAKE_NS)
		followed->wake_up = (struct wake_up){0};
	followed->ready = processors_ready(&builder->threads.processors, now_ns);
}

/*
 * A send on this machine makes its cut as the data arrives. The wake-up of its reader and the count
 * of a reply follow within the same call. This gives that segment, or NO_SEGMENT.
 */
static uint32_t send_in_progress(const struct timeline_builder *builder,
				 const struct followed_thread *followed)
{
	uint32_t last = builder->timeline->tracks.items[followed->cutter.track].last;
	return followed->delivery && followed->delivery == last + 1 ? last : NO_SEGMENT;
}

static uint32_t waking_segment(struct timeline_builder *builder, struct followed_thread *waker,
			       int64_t now_ns)
{
	uint32_t send = send_in_progress(builder, waker);
	bool is_delivery = send != NO_SEGMENT &&
			   now_ns - timeline_end_ns(builder->timeline, send) < EARLY_WAKE_NS;
	return is_delivery ? send : spins_signal(&builder->threads, waker, now_ns);
}

static void take_wake(struct timeline_builder *builder, struct followed_thread *followed,
		      const struct played_event *played)
{
	int64_t now_ns = played->event.time_ns;
	struct followed_thread *waker = followed_find(&builder->threads, played->event.wake.waker);
	if (waker == followed || followed->wake_up.released)
		return;
	uint32_t segment = waker ? waking_segment(builder, waker, now_ns) : NO_SEGMENT;
	followed->wake_up =
		(struct wake_up){.opening = segment == NO_SEGMENT ? OPENING_OUTSIDE : OPENING_WAKE,
				 .segment = segment,
				 .guessed = played->guessed};
	if (followed->cutter.state != CUTTER_QUEUED)
		followed->ready = processors_ready(&builder->threads.processors, now_ns);
}

static void take_start(struct timeline_builder *builder, struct followed_thread *followed,
		       const struct event *event)
{
	if (builder->timeline->tracks.items[followed->cutter.track].last != NO_SEGMENT ||
	    followed->cutter.state != CUTTER_BLOCKED || followed->creator)
		return;
	followed->cutter.since_ns = event->time_ns;
	struct followed_thread *creator = followed_find(&builder->threads, event->creator);
	if (!creator || creator == followed || creator->cutter.state == CUTTER_EXITED)
		return;
	spins_end(&builder->threads, creator, event->time_ns);
	followed->creator = event->creator;
	followed->round =
		joins_create(&creator->joins, &creator->cutter, builder->timeline, event->time_ns);
	followed->cutter.open.opening = OPENING_CREATION;
	followed->cutter.open.waker =
		cutter_close(&creator->cutter, builder->timeline, ENDING_SIGNAL, event->time_ns);
	followed->wake_up.released = true;
	followed->ready = processors_ready(&builder->threads.processors, event->time_ns);
}

/* A ptrace stop is no wait of the program's, and a spin goes on after it. */
static void end_wait(struct followed_thread *followed, struct delay delay)
{
	struct cutter *cutter = &followed->cutter;
	const struct wake_up *wake_up = &followed->wake_up;
	struct timeline_segment *segment = &cutter->open;
	if (wake_up->released) {
		segment->object = 0;
		segment->latency_ns =
			segment->opening == OPENING_CREATION ? (float)delay.other_ns : 0;
		return;
	}
	segment->opening = wake_up->opening ?: OPENING_OUTSIDE;
	segment->waker = wake_up->opening ? wake_up->segment : NO_SEGMENT;
	segment->guessed = wake_up->guessed;
	segment->latency_ns = (float)delay.other_ns;
	segment->late = wake_up->opening && !wake_up->guessed && delay.other_ns >= BRIEF_TURN_NS;
	int64_t since_ns = MIN(cutter->since_ns, cutter->spinning_since_ns);
	segment->wait_ns = (float)(followed->ready.time_ns - since_ns);
	segment->spun = cutter_is_spinning(cutter);
	cutter->spinning_since_ns = NEVER;
	followed->hinted = false;
}

/* The kernel starts a thread's events before the record of its switch, and stops them after. */
static void take_off_watching(struct delay *delay, double switch_ns)
{
	double cost_ns = delay->queued_ns > 0 ? switch_ns : switch_ns / 2;
	delay->other_ns = MAX(delay->other_ns - cost_ns, 0);
}

/*
 * A service on this machine often takes the processor of its caller, which then never gets to
 * block. Its answer comes at the end of that turn. The caller was waiting for it, and lost nothing
 * to a neighbour.
 */
static void take_off_answering(struct delay *delay, int64_t preempted_ns, int64_t answer_ns,
			       int64_t now_ns)
{
	if (answer_ns > MAX(preempted_ns, now_ns - BRIEF_TURN_NS))
		delay->other_ns = MIN(delay->other_ns, (double)(now_ns - answer_ns));
}

/* A thread that first shows itself while the processors are crowded was woken before the stretch.
 */
static struct ready_mark unrecorded_ready(struct timeline_builder *builder,
					  const struct followed_thread *followed, int64_t now_ns)
{
	struct ready_mark now = processors_ready(&builder->threads.processors, now_ns);
	int64_t start_ns = builder->stretch.time.start_ns;
	bool was_queued = followed->cutter.since_ns == start_ns &&
			  now_ns - start_ns < LONGEST_QUEUE_NS &&
			  2 * now.spare_ns < (double)(now_ns - start_ns);
	return was_queued ? (struct ready_mark){start_ns, 0} : now;
}

static void take_switch_in(struct timeline_builder *builder, struct followed_thread *followed,
			   const struct event *event)
{
	struct cutter *cutter = &followed->cutter;
	struct followed_thread *holder =
		builder->threads
			.by_thread[builder->threads.processors.uses[event->processor].holder];
	/* Either means that a switch was lost. */
	if (holder)
		leave(builder, holder, CUTTER_BLOCKED, event->time_ns);
	if (cutter->state == CUTTER_RUNNING)
		leave(builder, followed, CUTTER_QUEUED, event->time_ns);

	bool preempted = cutter->state == CUTTER_QUEUED;
	if (!preempted && !followed->wake_up.opening && !followed->wake_up.released)
		followed->ready = unrecorded_ready(builder, followed, event->time_ns);
	struct delay delay = processors_take(&builder->threads.processors, event, followed->ready,
					     preempted ? cutter->open.processor : event->processor);
	if (!builder->catalog->threads.items[event->thread].outside) {
		take_off_watching(&delay, (double)builder->timeline->facts.switch_ns);
		builder->stretch.priced_ns += (double)builder->timeline->facts.switch_ns;
	}
	if (preempted)
		take_off_answering(&delay, cutter->since_ns,
				   turns_answer_ns(&builder->turns, followed), event->time_ns);
	int64_t freed_ns = builder->threads.processors.uses[event->processor].freed_ns;
	cutter->open.in_turn |= !preempted && freed_ns > cutter->since_ns &&
				event->time_ns - freed_ns < WAKE_LATENCY_NS;
	if (!preempted)
		end_wait(followed, delay);
	else if (delay.other_ns < BRIEF_TURN_NS)
		cutter->open.yielded_ns += (float)delay.other_ns;
	else
		cutter->open.displaced_ns += (float)delay.other_ns;
	cutter->open.queued_ns += (float)delay.queued_ns;
	builder->threads.processors.turns++;
	builder->threads.processors.moves += cutter->open.processor != event->processor;
	cutter->open.processor = (uint16_t)event->processor;
	builder->running_tasks += is_task(builder, followed);
	builder->most_running_tasks = MAX(builder->most_running_tasks, builder->running_tasks);
	cutter->state = CUTTER_RUNNING;
	cutter->since_ns = event->time_ns;
	followed->wake_up = (struct wake_up){0};
	if (!preempted)
		turns_resume(&builder->turns, followed, event->time_ns);
}

static void take_exit(struct timeline_builder *builder, struct followed_thread *followed,
		      const struct event *event)
{
	spins_end(&builder->threads, followed, event->time_ns);
	leave(builder, followed, CUTTER_EXITED, event->time_ns);
	joins_exit(&followed->joins, &followed->cutter, builder->timeline, event->time_ns);
	uint32_t segment =
		cutter_close(&followed->cutter, builder->timeline, ENDING_EXIT, event->time_ns);
	struct followed_thread *creator = builder->threads.by_thread[followed->creator];
	if (creator)
		joins_note_exit(
			&creator->joins, followed->round, segment,
			threads_share_process(&builder->threads, event->thread, followed->creator));
}

static uint32_t count_sample(struct timeline_builder *builder, const struct event *event)
{
	uint32_t index = pair_index_find(&builder->cell_index, event->thread, event->stack);
	struct replay_cell *cell = ARRAY_AT(&builder->timeline->cells, index);
	double time_ns = builder->stretch.scale * builder->timeline->sample_ns;
	double periods = sample_periods(event);
	cell->stack = event->stack;
	cell->thread = event->thread;
	cell->kept_samples++;
	cell->periods += periods;
	cell->squared_periods += periods * periods;
	cell->time_ns += time_ns;
	cell->accompanied_ns += spins_has_company(&builder->threads, event->thread) ? time_ns : 0;
	return index;
}

/* The timeline's period leaves out the cost of one interrupt, but the kernel may have spared the
 * thread some. */
static float sampled_work_ns(const struct stream_facts *facts, const struct event *sample)
{
	int64_t spared = sample_periods(sample) - sample_interrupts(sample);
	return (float)(facts->period_ns * sample_periods(sample) + facts->interrupt_ns * spared);
}

static void take_sample(struct timeline_builder *builder, struct followed_thread *followed,
			const struct event *event)
{
	struct cutter *cutter = &followed->cutter;
	struct timeline *timeline = builder->timeline;
	timeline->sample_ns = sampled_work_ns(&timeline->facts, event);
	uint32_t cell = count_sample(builder, event);
	if (!cutter_is_spinning(cutter))
		cutter->overhead_ns +=
			(double)timeline->facts.interrupt_ns * sample_interrupts(event);
	if (followed->hinted || builder->catalog->stacks.items[event->stack].spinning) {
		spins_begin(&builder->threads, followed, event->time_ns);
		return;
	}
	spins_end(&builder->threads, followed, event->time_ns);
	/* The samples of one segment all have the same weight. */
	if (cutter->open_samples.count > 0 && cutter->open.sample_ns != timeline->sample_ns &&
	    cutter->state == CUTTER_RUNNING)
		cutter_close(cutter, timeline, ENDING_CUT, event->time_ns);
	if (cutter->state == CUTTER_RUNNING)
		joins_sample(&followed->joins, cutter, timeline,
			     ARRAY_AT(&builder->cell_rounds, cell), event->time_ns);
	cutter_add_sample(cutter, timeline, cell, event->time_ns);
	if (cutter->open_samples.count >= MOST_SEGMENT_SAMPLES && cutter->state == CUTTER_RUNNING)
		cutter_close(cutter, timeline, ENDING_CUT, event->time_ns);
}

static void take_visit(struct timeline_builder *builder, struct followed_thread *followed,
		       const struct event *event)
{
	static const enum ending endings[] = {[VISIT_PROGRESS] = ENDING_PROGRESS,
					      [VISIT_BEGIN] = ENDING_SCOPE_BEGIN,
					      [VISIT_END] = ENDING_SCOPE_END};
	struct timeline *timeline = builder->timeline;
	struct timeline_visit visit = {event->time_ns, NO_SEGMENT, NO_SEGMENT, event->visit.point,
				       (float)event->visit.count};
	if (followed && builder->catalog->points.items[visit.point].guessed)
		visit.segment = send_in_progress(builder, followed);
	if (visit.segment != NO_SEGMENT) {
		timeline->segments.items[visit.segment].ending = ENDING_PROGRESS;
	} else if (followed) {
		spins_end(&builder->threads, followed, event->time_ns);
		visit.segment = cutter_close(&followed->cutter, timeline,
					     endings[event->visit.role], event->time_ns);
	}
	if (followed && event->visit.role != VISIT_PROGRESS && visit.count > 0)
		scopes_add(&builder->scopes, timeline, event, visit.segment,
			   builder->catalog->threads.items[event->thread].pid);
	if (event->visit.role != VISIT_BEGIN && visit.count > 0)
		ARRAY_PUSH(&timeline->visits, visit);
}

/* The first word on a wait counts, since the kernel's own comes before any look. */
static void take_object(struct timeline_builder *builder, struct cutter *cutter, uint32_t thread,
			struct wait_object object)
{
	if (cutter->state != CUTTER_BLOCKED || cutter->open.object)
		return;
	if (object.deadline_ns != NEVER)
		cutter->open.timeout_ns = (float)MAX(object.deadline_ns - cutter->since_ns, 1);
	if (object.kind == OBJECT_UNKNOWN && !object.id)
		return;
	uint64_t owner = object.id ?: ~(uint64_t)thread;
	uint64_t key = (owner * OBJECT_KINDS + object.kind) * 2 + object.is_output;
	cutter->open.object = 1 + pair_index_find_wide(&builder->object_index, key);
	*ARRAY_AT(&builder->timeline->objects, cutter->open.object) =
		(struct awaited_object){object.kind, object.id, object.is_output};
	cutter->open.expects_two = object.expects_two;
}

/* Profiles of format 2 have only the clues that the ledger needs. */
static struct wait_object object_of_clue(const struct wait_clue *clue)
{
	return (struct wait_object){.kind = clue->word ? OBJECT_FUTEX : OBJECT_UNKNOWN,
				    .id = clue->channel + (clue->word ? clue->word - 1U : 0),
				    .deadline_ns = clue->deadline_ns};
}

static void take_for(struct timeline_builder *builder, struct followed_thread *followed,
		     const struct played_event *played)
{
	const struct event *event = &played->event;
	switch (event->kind) {
	case EVENT_START:
		return take_start(builder, followed, event);
	case EVENT_EXIT:
	case EVENT_GONE:
		return take_exit(builder, followed, event);
	case EVENT_SWITCH_IN:
		return take_switch_in(builder, followed, event);
	case EVENT_BLOCK:
		return leave(builder, followed, CUTTER_BLOCKED, event->time_ns);
	case EVENT_PREEMPT:
		return leave(builder, followed, CUTTER_QUEUED, event->time_ns);
	case EVENT_WAKE:
		return take_wake(builder, followed, played);
	case EVENT_SAMPLE:
		return take_sample(builder, followed, event);
	case EVENT_VISIT:
		return take_visit(builder, followed, event);
	case EVENT_OVERHEAD:
		followed->cutter.overhead_ns += (double)event->overhead.length_ns;
		if (event->overhead.cause == OVERHEAD_TRAP)
			builder->stretch.priced_ns += (double)event->overhead.length_ns;
		return;
	case EVENT_RELEASE:
		followed->wake_up.released = true;
		followed->ready = processors_ready(&builder->threads.processors, event->time_ns);
		return;
	case EVENT_PRE_BLOCK:
		spins_begin(&builder->threads, followed, event->time_ns);
		followed->hinted = cutter_is_spinning(&followed->cutter);
		return;
	case EVENT_CATCH_UP:
		builder->threads.last_catch_up =
			spins_signal(&builder->threads, followed, event->time_ns);
		return;
	case EVENT_POST_BLOCK:
		return spins_end_hinted(&builder->threads, followed, event);
	case EVENT_WAIT:
		if (!builder->has_objects)
			take_object(builder, &followed->cutter, event->thread,
				    object_of_clue(&event->wait));
		return;
	case EVENT_WAIT_OBJECT:
		builder->has_objects = true;
		return take_object(builder, &followed->cutter, event->thread, event->object);
	case EVENT_WAIT_STACK:
	case EVENT_IN_FLIGHT:
	case EVENT_ALARM:
	case EVENT_SUPERVISOR_IN:
	case EVENT_SUPERVISOR_OUT:
	case EVENT_LOSS:
	case EVENT_DISTURBANCE:
	case EVENT_SOCKET:
		return;
	}
}

/* The kernel may run no BPF program for a switch. A thread that uses a socket has a processor. */
static void take_socket(struct timeline_builder *builder, struct followed_thread *followed,
			const struct event *event)
{
	const struct processors *processors = &builder->threads.processors;
	for (size_t i = 0;
	     followed && followed->cutter.state == CUTTER_BLOCKED && i < processors->count; i++) {
		uint32_t processor =
			(uint32_t)((followed->cutter.open.processor + i) % processors->count);
		if (!processors->uses[processor].holder)
			take_switch_in(builder, followed,
				       &(struct event){event->time_ns, EVENT_SWITCH_IN,
						       event->thread, .processor = processor});
	}
	if (followed) {
		followed->cutter.overhead_ns += (double)builder->timeline->facts.socket_ns;
		builder->stretch.priced_ns += (double)builder->timeline->facts.socket_ns;
	}
	turns_take(&builder->turns, followed, event);
}

static void take(struct timeline_builder *builder, const struct played_event *played)
{
	const struct event *event = &played->event;
	struct followed_thread *followed = followed_find(&builder->threads, event->thread);
	if (event->kind == EVENT_SUPERVISOR_IN || event->kind == EVENT_SUPERVISOR_OUT)
		processors_supervise(&builder->threads.processors, event);
	else if (event->kind == EVENT_LOSS)
		builder->stretch.loss_count++;
	else if (event->kind == EVENT_SOCKET)
		take_socket(builder, followed, event);
	else if (followed && followed->cutter.state != CUTTER_EXITED)
		take_for(builder, followed, played);
	else if (event->kind == EVENT_VISIT)
		take_visit(builder, NULL, event);
}

/* Tasks take any carrier that is free, so where they queue beside idle processors, they lack those.
 */
static void judge_confinement(struct timeline_builder *builder)
{
	const struct timeline *timeline = builder->timeline;
	struct timeline_stretch *stretch = &builder->stretch;
	double all_ns = 0, pinned_ns = 0, tasks_ns = 0;
	for (uint32_t i = stretch->first_segment; i < stretch->end_segment; i++) {
		const struct catalog_thread *thread =
			&builder->catalog->threads.items[timeline_thread_of(timeline, i)];
		double work_ns = timeline->segments.items[i].work_ns;
		all_ns += work_ns;
		pinned_ns += thread->pinned ? work_ns : 0;
		tasks_ns += thread->task ? work_ns : 0;
	}
	bool has_tasks = 2 * tasks_ns > all_ns;
	stretch->confined = pinned_ns > PINNED_SHARE * all_ns ||
			    (!has_tasks && processors_are_confining(&builder->threads.processors));
	if (has_tasks && !stretch->confined &&
	    builder->most_running_tasks < stretch->processor_count &&
	    processors_were_wasted(&builder->threads.processors))
		stretch->carrier_count = builder->most_running_tasks;
}

void timeline_builder_add(struct timeline_builder *builder, const struct stretch *stretch,
			  double scale)
{
	struct timeline *timeline = builder->timeline;
	struct playback playback;
	playback_init(&playback, stretch, &timeline->facts, builder->catalog, builder->has_clients);
	builder->stretch =
		(struct timeline_stretch){.time = stretch->time,
					  .scale = scale,
					  .first_segment = (uint32_t)timeline->segments.count,
					  .first_track = (uint32_t)timeline->tracks.count,
					  .processor_count = MAX(playback.processor_count, 1)};
	builder->running_tasks = builder->most_running_tasks = 0;
	builder->threads.time = stretch->time;
	builder->threads.last_catch_up = NO_SEGMENT;
	processors_init(&builder->threads.processors, timeline->facts.processor_count,
			playback.processor_count, stretch->time.start_ns);
	for (struct played_event played; playback_next(&playback, &played);)
		take(builder, &played);
	for (size_t i = builder->stretch.first_track; i < timeline->tracks.count; i++)
		if (timeline->tracks.items[i].thread != NO_THREAD)
			followed_dismiss(&builder->threads, timeline->tracks.items[i].thread);

	builder->stretch.end_segment = (uint32_t)timeline->segments.count;
	builder->stretch.end_track = (uint32_t)timeline->tracks.count;
	judge_confinement(builder);
	ARRAY_PUSH(&timeline->stretches, builder->stretch);
	processors_deinit(&builder->threads.processors);
	scopes_settle(&builder->scopes, timeline, &builder->stretch);
	turns_end_stretch(&builder->turns);
	playback_deinit(&playback);
}
