#include "story.h"

#include "base/order.h"

#define PERIOD 0.1

struct told_event {
	struct event event;
	size_t order;
};

static int64_t ns_of(double time)
{
	return llround(time * MILLISECOND);
}

void story_tell(struct story *story, double at, struct event event)
{
	event.time_ns = ns_of(at);
	ARRAY_PUSH(&story->events, (struct told_event){event, story->events.count});
}

void story_start(struct story *story, double at, uint32_t thread, uint32_t creator)
{
	story_tell(story, at, (struct event){0, EVENT_START, thread, .creator = creator});
}

void story_wake(struct story *story, double at, uint32_t thread, uint32_t waker)
{
	story_tell(story, at, (struct event){0, EVENT_WAKE, thread, .wake.waker = waker});
}

void story_visit(struct story *story, double at, uint32_t thread, enum visit_role role)
{
	story_tell(story, at, (struct event){0, EVENT_VISIT, thread, .visit = {0, role, 1}});
}

void story_work(struct story *story, uint32_t thread, double from, double to, enum code code)
{
	for (long i = 0; i < lround((to - from) / PERIOD); i++)
		story_tell(story, from + ((double)i + 0.5) * PERIOD,
			   (struct event){0, EVENT_SAMPLE, thread, .stack = code});
}

void story_turn(struct story *story, uint32_t thread, uint32_t processor, double from, double to,
		enum code code, enum event_kind end)
{
	story_tell(story, from, (struct event){0, EVENT_SWITCH_IN, thread, .processor = processor});
	story_work(story, thread, from, to, code);
	story_tell(story, to, (struct event){.kind = end, .thread = thread});
}

void story_keep(struct story *story, double from, double to)
{
	ARRAY_PUSH(&story->kept, (struct time_range){ns_of(from), ns_of(to)});
}

static int by_time(const void *left, const void *right)
{
	const struct told_event *a = left, *b = right;
	return ORDER(a->event.time_ns, b->event.time_ns) ?: ORDER(a->order, b->order);
}

static void fill_catalog(struct catalog *catalog, bool pinned, uint32_t queued_percent)
{
	catalog_init(catalog);
	for (pid_t i = 1; i < STORY_THREADS; i++)
		catalog_add_thread(catalog, (struct catalog_thread){
						    i < FIRST_PROCESS ? 1 : i, i, "", "story",
						    .outside = i == STORY_CLIENT, .pinned = pinned,
						    .queued_percent = queued_percent});
	catalog_point(catalog, "visit", false);
	catalog_address(catalog, "front");
	catalog_address(catalog, "behind");
	for (uint32_t code = 0; code < CODES; code++) {
		AUTO_FREE char *name = xasprintf("code_%u", code);
		catalog_set_site(catalog, code, (struct catalog_site){name, name, true});
		catalog_stack(catalog, &(struct catalog_stack){.functions = &code,
							       .function_count = 1,
							       .binary = "story",
							       .spinning = code == CODE_SPIN,
							       .in_kernel = code == CODE_KERNEL});
	}
	static const char *const calls[] = {"fsync", "pthread_mutex_lock", "sem_wait",
					    "pthread_cond_wait", "pthread_cond_timedwait"};
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		catalog_stack(catalog,
			      &(struct catalog_stack){.functions = &(uint32_t){CODE_B},
						      .function_count = 1,
						      .binary = "libc",
						      .callee = calls[i],
						      .variable = CODES + i == STORY_INTERPRETER
									  ? INTERPRETER_LOCK_NAME
								  : i ? "guard"
								      : NULL});
}

void story_replay(struct story *story, double length, enum objective_kind kind)
{
	fill_catalog(&story->catalog, story->pinned, story->queued_percent);
	story->trace = (struct trace){
		.facts = {story->inferred ? WAKERS_INFERRED : WAKERS_EXACT, STORY_PROCESSORS,
			  ns_of(PERIOD), .switch_ns = ns_of(story->switch_cost),
			  .socket_ns = ns_of(story->socket_cost), .kernel_sampled = true},
		.surroundings = story->surroundings,
		.time = {0, ns_of(length)},
		.has_start = true,
		.has_end = true};
	if (!story->kept.count)
		story_keep(story, 0, length);
	ARRAY_SORT(&story->events, by_time);
	ARRAY_EACH(time, &story->kept) {
		struct stretch stretch = {.time = *time};
		ARRAY_EACH(told, &story->events)
			if (told->event.time_ns >= time->start_ns &&
			    told->event.time_ns <= time->end_ns)
				packed_events_add(&stretch.events, &told->event);
		ARRAY_PUSH(&story->trace.stretches, stretch);
	}
	story->replay = replay_create(&story->trace, &story->catalog);
	story->goal = goal_create(story->replay, &(struct objective){.kind = kind});
}

void story_deinit(struct story *story)
{
	goal_destroy(story->goal);
	replay_destroy(story->replay);
	trace_deinit(&story->trace);
	catalog_deinit(&story->catalog);
	ARRAY_FREE(&story->kept);
	ARRAY_FREE(&story->events);
}

struct prediction story_gain(const struct story *story, unsigned codes, double speedup)
{
	size_t count;
	const struct replay_cell *cells = replay_cells(story->replay, &count);
	AUTO_FREE double *speedups = xcalloc(count + 1, sizeof *speedups);
	for (size_t i = 0; i < count; i++)
		speedups[i] = codes >> cells[i].stack & 1 ? speedup : 0;
	return goal_gain(story->goal, speedups);
}

/* `indexes` has room for a cell of each thread. */
static struct cell_set set_of(const struct story *story, enum code code, uint32_t *indexes)
{
	size_t count, chosen = 0;
	const struct replay_cell *cells = replay_cells(story->replay, &count);
	for (uint32_t i = 0; i < count; i++)
		if (cells[i].stack == code)
			indexes[chosen++] = i;
	return (struct cell_set){indexes, chosen};
}

double story_slope(const struct story *story, enum code code)
{
	uint32_t indexes[STORY_THREADS];
	return goal_slope(story->goal, set_of(story, code, indexes)).gain.value;
}

struct replay_curve story_curve(const struct story *story, enum code code)
{
	uint32_t indexes[STORY_THREADS];
	struct cell_set set = set_of(story, code, indexes);
	struct replay_curve curve;
	goal_curves(story->goal, &set, 1, &curve);
	return curve;
}
