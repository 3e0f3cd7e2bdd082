#include "replay/links.h"

/* Shares of a thread's time. Waits below the first may be chance, and below the second they are. */
#define SLIGHT_SHARE 0.05
#define CHANCE_SHARE 0.001
/* A thread that works for less than this share of the time it sleeps keeps the clock's pace. */
#define PACED_SHARE 0.1
/* A thread that queues for less than this share of its work gets a processor when it wants one. */
#define PROMPT_SHARE 0.2
/* Between the wake-ups that one system call makes. */
#define BROADCAST_NS (20 * MICROSECOND)

enum {
	/* The handovers by which a thread may lead, unless the two meet as at a barrier. */
	QUEUE_DEPTH = 2
};

enum company {
	COMPANY_WORKER,
	COMPANY_SLEEPER,
	COMPANY_LOCK,
	COMPANIES
};

struct habit {
	double work_ns, queued_ns, sleep_ns, life_ns;
	double waited_ns[COMPANIES];
	/* The steps before its last handovers, latest first. */
	uint32_t arrivals[QUEUE_DEPTH + 1];
	uint32_t previous, last_waker;
	uint32_t last_woken; /* the step that `last_waker` ended the wait of */
};

struct linker {
	struct graph *graph;
	const struct scene *scene;
	struct habit *habits;
};

static struct habit *habit_of(const struct linker *linker, uint32_t step)
{
	return &linker->habits[linker->graph->steps.items[step].actor - linker->scene->first_actor];
}

static bool is_paced(const struct habit *habit)
{
	return habit->work_ns < PACED_SHARE * habit->sleep_ns;
}

/* A handover with no wait at all was not seen but deduced, and needs no second opinion. */
static bool is_seen_handover(const struct step *step)
{
	return step->link == LINK_HANDOVER &&
	       step->wait_ns + step->latency_ns + step->queued_ns > 0;
}

static enum company company_of(const struct linker *linker, const struct step *step)
{
	if (is_paced(habit_of(linker, step->awaited)))
		return COMPANY_SLEEPER;
	return step->at_lock ? COMPANY_LOCK : COMPANY_WORKER;
}

static void observe(struct linker *linker)
{
	const struct step *steps = linker->graph->steps.items;
	for (uint32_t i = linker->scene->first_step; i < linker->scene->end_step; i++) {
		struct habit *habit = habit_of(linker, i);
		habit->work_ns += step_demand_ns(&steps[i]);
		habit->queued_ns += steps[i].queued_ns;
		habit->sleep_ns += steps[i].link == LINK_SLEEP ? steps[i].wait_ns : 0;
		habit->life_ns += (double)(steps[i].end_ns - step_start_ns(&steps[i]));
	}
	for (uint32_t i = linker->scene->first_step; i < linker->scene->end_step; i++)
		if (is_seen_handover(&steps[i]))
			habit_of(linker, i)->waited_ns[company_of(linker, &steps[i])] +=
				steps[i].wait_ns + steps[i].latency_ns;
}

static void judge(struct linker *linker, uint32_t number)
{
	struct step *step = &linker->graph->steps.items[number];
	const struct habit *habit = habit_of(linker, number);
	enum company company = company_of(linker, step);
	double share = habit->waited_ns[company] / habit->life_ns;
	bool just_appeared = step->guessed && habit->previous == NO_STEP;
	if (just_appeared || share < (company == COMPANY_WORKER ? CHANCE_SHARE : SLIGHT_SHARE))
		step->link = LINK_BRIEF;
	else
		step->doubtful = share < SLIGHT_SHARE || step->guessed;
}

static bool is_part_of_broadcast(const struct step *step)
{
	return step->ending == ENDING_SIGNAL && step->work_ns < BROADCAST_NS &&
	       step->link != LINK_HANDOVER && step->link != LINK_SLEEP;
}

/* At a barrier the last to come wakes all the others, and who comes last may change. */
static bool is_meeting(const struct linker *linker, const struct step *step,
		       const struct habit *own)
{
	const struct step *steps = linker->graph->steps.items, *signal = &steps[step->awaited];
	const struct habit *waker = habit_of(linker, step->awaited);
	uint32_t oldest = own->arrivals[QUEUE_DEPTH];
	bool mutual = waker->last_waker == step->actor &&
		      (oldest == NO_STEP || waker->last_woken > oldest);
	return mutual || is_part_of_broadcast(signal) || is_part_of_broadcast(&steps[signal->next]);
}

static void add_backpressure(struct linker *linker, uint32_t number)
{
	struct step *steps = linker->graph->steps.items;
	const struct step *step = &steps[number];
	struct habit *habit = habit_of(linker, number);
	for (size_t i = QUEUE_DEPTH; i > 0; i--)
		habit->arrivals[i] = habit->arrivals[i - 1];
	habit->arrivals[0] = habit->previous;
	habit->last_waker = steps[step->awaited].actor;
	habit->last_woken = number;

	uint32_t held = steps[step->awaited].next;
	if (held == NO_STEP || steps[held].link != LINK_NONE || is_paced(habit))
		return;
	uint32_t arrival = habit->arrivals[is_meeting(linker, step, habit) ? 0 : QUEUE_DEPTH];
	if (arrival < held) {
		steps[held].link = LINK_ASSUMED;
		steps[held].awaited = arrival;
	}
}

static uint32_t group_of(struct actor *actors, uint32_t actor)
{
	while (actors[actor].group != actor)
		actor = actors[actor].group = actors[actors[actor].group].group;
	return actor;
}

/* An exit that was waited for needs no assumed join, which would outlast a brief wait. */
static void drop_seen_joins(struct linker *linker)
{
	struct graph *graph = linker->graph;
	const struct scene *scene = linker->scene;
	struct step *steps = graph->steps.items;
	AUTO_FREE bool *awaited = xcalloc(scene->end_actor - scene->first_actor + 1, sizeof(bool));
	for (uint32_t i = scene->first_step; i < scene->end_step; i++) {
		if (!is_seen_handover(&steps[i]))
			continue;
		const struct step *signal = &steps[steps[i].awaited];
		if (signal->ending == ENDING_EXIT ||
		    (signal->next != NO_STEP && steps[signal->next].ending == ENDING_EXIT &&
		     steps[signal->next].work_ns < (float)graph->facts.period_ns))
			awaited[signal->actor - scene->first_actor] = true;
	}
	for (uint32_t i = scene->first_step; i < scene->end_step; i++)
		if (steps[i].link == LINK_ASSUMED &&
		    awaited[steps[steps[i].awaited].actor - scene->first_actor])
			steps[i].link = LINK_NONE;
}

static void describe_actors(struct linker *linker)
{
	const struct scene *scene = linker->scene;
	struct actor *actors = linker->graph->actors.items;
	const struct step *steps = linker->graph->steps.items;
	for (uint32_t i = scene->first_actor; i < scene->end_actor; i++) {
		const struct habit *habit = &linker->habits[i - scene->first_actor];
		actors[i].group = i;
		actors[i].busy = 2 * (habit->work_ns + habit->queued_ns) > habit->life_ns;
		actors[i].prompt =
			!actors[i].busy && habit->queued_ns < PROMPT_SHARE * habit->work_ns;
	}
	for (uint32_t i = scene->first_step; i < scene->end_step; i++)
		if (steps[i].link == LINK_HANDOVER || steps[i].link == LINK_ASSUMED) {
			uint32_t group = group_of(actors, steps[steps[i].awaited].actor);
			actors[group_of(actors, steps[i].actor)].group = group;
		}
	for (uint32_t i = scene->first_actor; i < scene->end_actor; i++)
		actors[i].group = group_of(actors, i);
}

void links_settle(struct graph *graph, const struct scene *scene)
{
	size_t count = scene->end_actor - scene->first_actor;
	AUTO_FREE struct habit *habits = xcalloc(count + 1, sizeof *habits);
	for (size_t i = 0; i < count; i++) {
		habits[i].previous = habits[i].last_waker = NO_STEP;
		for (size_t age = 0; age <= QUEUE_DEPTH; age++)
			habits[i].arrivals[age] = NO_STEP;
	}
	struct linker linker = {graph, scene, habits};
	observe(&linker);
	drop_seen_joins(&linker);
	for (uint32_t i = scene->first_step; i < scene->end_step; i++) {
		const struct step *step = &graph->steps.items[i];
		if (is_seen_handover(step))
			judge(&linker, i);
		if (is_seen_handover(step) && !step->at_lock)
			add_backpressure(&linker, i);
		habit_of(&linker, i)->previous = i;
	}
	describe_actors(&linker);
}
