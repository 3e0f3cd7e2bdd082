#include "replay/scene_builder.h"

#include "replay/joins.h"
#include "replay/playback.h"
#include "replay/processors.h"
#include "replay/scopes.h"

/* A wake-up may be recorded this long before its thread has left the processor. */
#define EARLY_WAKE_NS (20 * MICROSECOND)
/* A process that competes for a processor keeps it for a time slice, which is longer than this. */
#define BRIEF_TURN_NS (500 * MICROSECOND)

enum {
	MOST_STEP_SAMPLES = 8
};

/* What is known so far of how a thread's wait ends. */
struct wake_up {
	enum link link; /* LINK_NONE if nothing is */
	uint32_t step;
	bool guessed, released;
};

struct player {
	struct strand strand;
	struct wake_up wake_up;
	struct readiness ready; /* once it is woken, released or preempted */
	int64_t last_spin_ns;
	bool hinted; /* its spin ends with a hint */
	uint32_t creator;
	uint64_t round; /* of its creator's */
	struct joins joins;
};

struct scene_builder {
	struct graph *graph;
	const struct catalog *catalog;
	struct pair_index cell_index;
	ARRAY(uint64_t) cell_rounds;
	struct player **players; /* by thread; NULL for one that is not in the scene */

	struct scene scene;
	struct processors processors;
	struct scopes scopes;
	uint32_t last_catch_up; /* a step */
};

struct scene_builder *scene_builder_create(struct graph *graph, const struct catalog *catalog)
{
	struct scene_builder *builder = NEW(struct scene_builder);
	builder->graph = graph;
	builder->catalog = catalog;
	builder->players = xcalloc(catalog->threads.count, sizeof(struct player *));
	return builder;
}

void scene_builder_destroy(struct scene_builder *builder)
{
	pair_index_deinit(&builder->cell_index);
	ARRAY_FREE(&builder->cell_rounds);
	free(builder->players);
	free(builder);
}

static struct player *player_of(struct scene_builder *builder, uint32_t thread)
{
	struct player **player = &builder->players[thread];
	if (!*player && thread != NO_THREAD) {
		*player = NEW(struct player);
		strand_init(&(*player)->strand, builder->graph, thread,
			    builder->scene.time.start_ns);
	}
	return *player;
}

static bool share_process(const struct scene_builder *builder, uint32_t one, uint32_t other)
{
	const struct catalog_thread *threads = builder->catalog->threads.items;
	return threads[one].pid == threads[other].pid;
}

/* A spin is taken to be for the running thread of its process that has gone longest without one. */
static uint32_t spin_partner(struct scene_builder *builder, const struct strand *spinner,
			     int64_t now_ns)
{
	uint32_t thread = builder->graph->actors.items[spinner->actor].thread;
	struct player *best = NULL;
	int64_t best_rank = NEVER;
	for (size_t i = 0; i < builder->processors.count; i++) {
		uint32_t holder = builder->processors.uses[i].holder;
		struct player *other = builder->players[holder];
		if (!other || strand_is_spinning(&other->strand))
			continue;
		int64_t rank = share_process(builder, thread, holder)
				       ? other->last_spin_ns
				       : now_ns + other->last_spin_ns;
		if (rank < best_rank) {
			best = other;
			best_rank = rank;
		}
	}
	return best ? strand_signal(&best->strand, builder->graph, now_ns) : NO_STEP;
}

static void begin_spin(struct scene_builder *builder, struct player *player, int64_t now_ns)
{
	if (strand_is_spinning(&player->strand) || player->strand.state != STRAND_RUNNING)
		return;
	strand_close(&player->strand, builder->graph, ENDING_WAIT, now_ns);
	player->strand.spinning_since_ns = now_ns;
}

static void end_spin_at(struct player *player, uint32_t awaited, int64_t now_ns)
{
	struct strand *strand = &player->strand;
	strand_book(strand, now_ns);
	strand->open = (struct step){
		.wait_ns = (float)(now_ns - strand->spinning_since_ns),
		.actor = strand->actor,
		.next = NO_STEP,
		.awaited = awaited,
		.processor = strand->open.processor,
		.link = awaited == NO_STEP ? LINK_SLEEP : LINK_HANDOVER,
	};
	strand->spinning_since_ns = NEVER;
	player->last_spin_ns = now_ns;
	player->hinted = false;
}

/* The thread shows that it is at work. */
static void end_spin(struct scene_builder *builder, struct player *player, int64_t now_ns)
{
	if (strand_is_spinning(&player->strand))
		end_spin_at(player, spin_partner(builder, &player->strand, now_ns), now_ns);
}

static void end_hinted_wait(struct scene_builder *builder, struct player *player,
			    const struct event *event)
{
	if (!player->hinted)
		return;
	uint32_t step = builder->last_catch_up;
	if (!event->by_peer)
		end_spin_at(player, NO_STEP, event->time_ns);
	else if (step != NO_STEP &&
		 builder->graph->steps.items[step].end_ns >= player->strand.spinning_since_ns)
		end_spin_at(player, step, event->time_ns);
	else
		end_spin(builder, player, event->time_ns);
}

static uint32_t signal_from(struct scene_builder *builder, struct player *player, int64_t now_ns)
{
	end_spin(builder, player, now_ns);
	return strand_signal(&player->strand, builder->graph, now_ns);
}

static void leave(struct scene_builder *builder, struct player *player, enum strand_state state,
		  int64_t now_ns)
{
	struct strand *strand = &player->strand;
	strand_book(strand, now_ns);
	if (strand->state == STRAND_RUNNING)
		processors_leave(&builder->processors, strand->open.processor, now_ns);
	if (state == STRAND_BLOCKED && !strand_is_spinning(strand))
		strand_close(strand, builder->graph, ENDING_WAIT, now_ns);
	strand->state = state;
	strand->since_ns = now_ns;
	if (state != STRAND_BLOCKED || player->ready.time_ns < now_ns - EARLY_WAKE_NS)
		player->wake_up = (struct wake_up){0};
	player->ready = processors_ready(&builder->processors, now_ns);
}

static void take_wake(struct scene_builder *builder, struct player *player, const struct cue *cue)
{
	int64_t now_ns = cue->event.time_ns;
	struct player *waker = player_of(builder, cue->event.wake.waker);
	if (waker == player || player->wake_up.released)
		return;
	uint32_t step = waker ? signal_from(builder, waker, now_ns) : NO_STEP;
	player->wake_up = (struct wake_up){.link = step == NO_STEP ? LINK_SLEEP : LINK_HANDOVER,
					   .step = step,
					   .guessed = cue->guessed};
	if (player->strand.state != STRAND_QUEUED)
		player->ready = processors_ready(&builder->processors, now_ns);
}

static void take_start(struct scene_builder *builder, struct player *player,
		       const struct event *event)
{
	if (builder->graph->actors.items[player->strand.actor].last != NO_STEP ||
	    player->strand.state != STRAND_BLOCKED || player->creator)
		return;
	player->strand.since_ns = event->time_ns;
	struct player *creator = player_of(builder, event->creator);
	if (!creator || creator == player || creator->strand.state == STRAND_EXITED)
		return;
	end_spin(builder, creator, event->time_ns);
	player->creator = event->creator;
	player->round =
		joins_create(&creator->joins, &creator->strand, builder->graph, event->time_ns);
	player->strand.open.link = LINK_START;
	player->strand.open.awaited =
		strand_close(&creator->strand, builder->graph, ENDING_SIGNAL, event->time_ns);
	player->wake_up.released = true;
	player->ready = processors_ready(&builder->processors, event->time_ns);
}

/* A ptrace stop is no wait of the program's, and a spin goes on after it. */
static void end_wait(struct player *player, struct delay delay)
{
	struct strand *strand = &player->strand;
	const struct wake_up *wake_up = &player->wake_up;
	struct step *step = &strand->open;
	if (wake_up->released) {
		step->latency_ns = step->link == LINK_START ? (float)delay.other_ns : 0;
		return;
	}
	step->link = wake_up->link ?: LINK_SLEEP;
	step->awaited = wake_up->link ? wake_up->step : NO_STEP;
	step->guessed = wake_up->guessed;
	step->latency_ns = (float)delay.other_ns;
	int64_t since_ns = MIN(strand->since_ns, strand->spinning_since_ns);
	step->wait_ns = (float)(player->ready.time_ns - since_ns);
	strand->spinning_since_ns = NEVER;
	player->hinted = false;
}

static void take_switch_in(struct scene_builder *builder, struct player *player,
			   const struct event *event)
{
	struct strand *strand = &player->strand;
	struct player *holder = builder->players[builder->processors.uses[event->processor].holder];
	/* Either means that a switch was lost. */
	if (holder)
		leave(builder, holder, STRAND_BLOCKED, event->time_ns);
	if (strand->state == STRAND_RUNNING)
		leave(builder, player, STRAND_QUEUED, event->time_ns);

	bool preempted = strand->state == STRAND_QUEUED;
	if (!preempted && !player->wake_up.link && !player->wake_up.released)
		player->ready = processors_ready(&builder->processors, event->time_ns);
	struct delay delay = processors_take(&builder->processors, event, player->ready,
					     preempted ? strand->open.processor : event->processor);
	if (preempted)
		*(delay.other_ns < BRIEF_TURN_NS ? &strand->open.yielded_ns
						 : &strand->open.displaced_ns) +=
			(float)delay.other_ns;
	else
		end_wait(player, delay);
	strand->open.queued_ns += (float)delay.queued_ns;
	strand->open.processor = (uint16_t)event->processor;
	strand->state = STRAND_RUNNING;
	strand->since_ns = event->time_ns;
	player->wake_up = (struct wake_up){0};
}

static void take_exit(struct scene_builder *builder, struct player *player,
		      const struct event *event)
{
	end_spin(builder, player, event->time_ns);
	leave(builder, player, STRAND_EXITED, event->time_ns);
	joins_exit(&player->joins, &player->strand, builder->graph, event->time_ns);
	uint32_t step = strand_close(&player->strand, builder->graph, ENDING_EXIT, event->time_ns);
	struct player *creator = builder->players[player->creator];
	if (creator)
		joins_note_exit(&creator->joins, player->round, step,
				share_process(builder, event->thread, player->creator));
}

static bool has_company(const struct scene_builder *builder, uint32_t thread)
{
	for (size_t i = 0; builder->processors.held > 1 && i < builder->processors.count; i++) {
		uint32_t holder = builder->processors.uses[i].holder;
		if (holder && holder != thread &&
		    !strand_is_spinning(&builder->players[holder]->strand))
			return true;
	}
	return false;
}

static uint32_t count_sample(struct scene_builder *builder, const struct event *event)
{
	uint32_t index = pair_index_find(&builder->cell_index, event->thread, event->stack);
	struct replay_cell *cell = ARRAY_AT(&builder->graph->cells, index);
	double time_ns = builder->scene.scale * (double)builder->graph->facts.period_ns;
	cell->stack = event->stack;
	cell->thread = event->thread;
	cell->kept_samples++;
	cell->time_ns += time_ns;
	cell->accompanied_ns += has_company(builder, event->thread) ? time_ns : 0;
	return index;
}

static void take_sample(struct scene_builder *builder, struct player *player,
			const struct event *event)
{
	struct strand *strand = &player->strand;
	uint32_t cell = count_sample(builder, event);
	if (player->hinted || builder->catalog->stacks.items[event->stack].spinning) {
		begin_spin(builder, player, event->time_ns);
		return;
	}
	end_spin(builder, player, event->time_ns);
	if (strand->state == STRAND_RUNNING)
		joins_sample(&player->joins, strand, builder->graph,
			     ARRAY_AT(&builder->cell_rounds, cell), event->time_ns);
	strand_add_sample(strand, builder->graph, cell);
	if (strand->open_samples.count >= MOST_STEP_SAMPLES && strand->state == STRAND_RUNNING)
		strand_close(strand, builder->graph, ENDING_CUT, event->time_ns);
}

static void take_visit(struct scene_builder *builder, struct player *player,
		       const struct event *event)
{
	struct graph *graph = builder->graph;
	struct graph_visit visit = {event->time_ns, NO_STEP, NO_STEP, event->visit.point,
				    (float)event->visit.count};
	if (player) {
		end_spin(builder, player, event->time_ns);
		visit.step = strand_close(&player->strand, graph, ENDING_VISIT, event->time_ns);
	}
	if (player && event->visit.role == VISIT_BEGIN)
		scopes_begin(&builder->scopes, graph, visit.point, visit.step);
	if (player && event->visit.role == VISIT_END)
		visit.begin = scopes_end(&builder->scopes, graph, visit.point, visit.step);
	if (event->visit.role != VISIT_BEGIN && visit.count > 0)
		ARRAY_PUSH(&graph->visits, visit);
}

static void take_for(struct scene_builder *builder, struct player *player, const struct cue *cue)
{
	const struct event *event = &cue->event;
	switch (event->kind) {
	case EVENT_START:
		return take_start(builder, player, event);
	case EVENT_EXIT:
	case EVENT_GONE:
		return take_exit(builder, player, event);
	case EVENT_SWITCH_IN:
		return take_switch_in(builder, player, event);
	case EVENT_BLOCK:
		return leave(builder, player, STRAND_BLOCKED, event->time_ns);
	case EVENT_PREEMPT:
		return leave(builder, player, STRAND_QUEUED, event->time_ns);
	case EVENT_WAKE:
		return take_wake(builder, player, cue);
	case EVENT_SAMPLE:
		return take_sample(builder, player, event);
	case EVENT_VISIT:
		return take_visit(builder, player, event);
	case EVENT_OVERHEAD:
		player->strand.overhead_ns += (double)event->overhead.length_ns;
		return;
	case EVENT_RELEASE:
		player->wake_up.released = true;
		player->ready = processors_ready(&builder->processors, event->time_ns);
		return;
	case EVENT_PRE_BLOCK:
		begin_spin(builder, player, event->time_ns);
		player->hinted = strand_is_spinning(&player->strand);
		return;
	case EVENT_CATCH_UP:
		builder->last_catch_up = signal_from(builder, player, event->time_ns);
		return;
	case EVENT_POST_BLOCK:
		return end_hinted_wait(builder, player, event);
	case EVENT_WAIT:
	case EVENT_WAIT_STACK:
	case EVENT_IN_FLIGHT:
	case EVENT_ALARM:
	case EVENT_SUPERVISOR_IN:
	case EVENT_SUPERVISOR_OUT:
	case EVENT_LOSS:
	case EVENT_DISTURBANCE:
		return;
	}
}

static void take(struct scene_builder *builder, const struct cue *cue)
{
	const struct event *event = &cue->event;
	struct player *player = player_of(builder, event->thread);
	if (event->kind == EVENT_SUPERVISOR_IN || event->kind == EVENT_SUPERVISOR_OUT)
		processors_supervise(&builder->processors, event);
	else if (event->kind == EVENT_LOSS)
		builder->scene.loss_count++;
	else if (player && player->strand.state != STRAND_EXITED)
		take_for(builder, player, cue);
	else if (event->kind == EVENT_VISIT)
		take_visit(builder, NULL, event);
}

static void dismiss(struct scene_builder *builder, uint32_t thread)
{
	struct player *player = TAKE(builder->players[thread]);
	struct strand *strand = &player->strand;
	if (strand->state == STRAND_RUNNING || strand->state == STRAND_QUEUED)
		strand_close(strand, builder->graph, ENDING_CUT, builder->scene.time.end_ns);
	strand_deinit(strand);
	joins_deinit(&player->joins);
	free(player);
}

void scene_builder_add(struct scene_builder *builder, const struct stretch *stretch, double scale)
{
	struct graph *graph = builder->graph;
	struct playback playback;
	playback_init(&playback, stretch, &graph->facts);
	builder->scene = (struct scene){.time = stretch->time,
					.scale = scale,
					.first_step = (uint32_t)graph->steps.count,
					.first_actor = (uint32_t)graph->actors.count,
					.processor_count = MAX(playback.processor_count, 1)};
	builder->scopes = (struct scopes){0};
	builder->last_catch_up = NO_STEP;
	processors_init(&builder->processors, graph->facts.processor_count,
			playback.processor_count, stretch->time.start_ns);
	for (struct cue cue; playback_next(&playback, &cue);)
		take(builder, &cue);
	for (size_t i = builder->scene.first_actor; i < graph->actors.count; i++)
		dismiss(builder, graph->actors.items[i].thread);

	builder->scene.end_step = (uint32_t)graph->steps.count;
	builder->scene.end_actor = (uint32_t)graph->actors.count;
	builder->scene.confined = processors_are_confining(&builder->processors);
	ARRAY_PUSH(&graph->scenes, builder->scene);
	processors_deinit(&builder->processors);
	scopes_deinit(&builder->scopes);
	playback_deinit(&playback);
}
