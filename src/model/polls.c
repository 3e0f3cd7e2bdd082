#include "model/polls.h"

#include "base/estimate.h"
#include "base/pair_index.h"
#include "model/objects.h"

/* The standard errors from which a team's events are not chance. */
#define SURE_ERRORS 4

enum {
	LEAST_POLLS = 4,
	MOST_POLLING_TEAMS = 16,           /* each takes a pass over the timeline */
	MOST_STUDIED_SEGMENTS = 64 * 1024, /* for each poller; more would only take time */
};

/* The sleeps of a thread on one object, all of about one length. */
struct poller {
	uint32_t thread;
	struct segment_list failed, succeeded;
	double failed_ns, failed_work_ns;
};

/* Threads that spend most of their time in the same code. */
struct team {
	double work_ns;
	double in_failed, in_succeeded; /* the polls during which it had an event */
	uint32_t counted_for;           /* the latest of those, + 1 */
	bool is_fed;                    /* by the poller */
	bool has_visits;
};

struct finder {
	struct model *model;
	uint32_t vanishing; /* the resource of the failed polls */
	uint32_t *teams;    /* by thread */
	double *work_ns;    /* by thread */
	size_t team_count;
	struct pair_index index;
	struct pair_index pools; /* of pollers, by their team and that of their givers */
	ARRAY(struct poller) pollers;
};

static bool is_unwoken(const struct model *model, uint32_t number)
{
	return model_segment(model, number)->opening == OPENING_OUTSIDE &&
	       model->waits[number].previous != NO_SEGMENT;
}

static bool can_time_out(const struct model *model, uint32_t number)
{
	uint32_t object = model->waits[number].object;
	return model->timeline.objects.items[object].kind == OBJECT_TIMER ||
	       (model->timeline.objects.items[object].kind == OBJECT_FUTEX &&
		!model->catalog->threads.items[timeline_thread_of(&model->timeline, number)]
			 .task) ||
	       (model_segment(model, number)->timeout_ns > 0 &&
		model_segment(model, number)->timeout_ns <=
			model_segment(model, number)->wait_ns + GLANCE_NS);
}

/* All of a thread's sleeps have one object, so only their stacks tell them apart. */
static bool is_same_wait(const struct wait *one, const struct wait *other)
{
	return one->object == other->object &&
	       (one->stack == other->stack || one->stack == NO_STACK || other->stack == NO_STACK);
}

/* The thread woke only to make the same wait again. A ptrace stop may come between. */
static bool is_failed_poll(const struct model *model, uint32_t number)
{
	if (!is_unwoken(model, number) || !can_time_out(model, number))
		return false;
	double work_ns = 0;
	for (const struct timeline_segment *segment = model_segment(model, number);;) {
		work_ns += segment->work_ns;
		uint32_t next = segment->next;
		if (work_ns >= 4 * GLANCE_NS || segment->ending != ENDING_WAIT ||
		    next == NO_SEGMENT)
			return false;
		segment = model_segment(model, next);
		if (segment->opening != OPENING_NONE)
			return is_same_wait(&model->waits[number], &model->waits[next]);
	}
}

/* A wake-up ends a wait that has timed out before. */
static void join_timeouts(struct finder *finder, uint32_t woken)
{
	struct model *model = finder->model;
	uint32_t at = model->waits[woken].previous;
	for (; at != NO_SEGMENT && is_failed_poll(model, at); at = model->waits[at].previous)
		model->waits[at].resource = finder->vanishing;
	while (at != NO_SEGMENT && model_segment(model, at)->opening == OPENING_NONE)
		at = model->waits[at].previous;
	if (at == NO_SEGMENT || !is_unwoken(model, at) || !can_time_out(model, at))
		return;
	/* Another thread ends a plain sleep only by cancelling or killing the sleeper. */
	const struct timeline_segment *own = model_segment(model, woken);
	bool is_killed_asleep = own->ending == ENDING_EXIT &&
				model->timeline.objects.items[own->object].kind == OBJECT_TIMER;
	bool is_same = is_killed_asleep || model->waits[at].object == model->waits[woken].object;
	model->waits[woken].interrupts = is_same && model_segment(model, at)->timeout_ns > 0;
}

/* A wait for an interpreter's lock times out only to ask its holder for it, and then goes on. */
static bool asks_for_interpreter(const struct model *model, uint32_t number)
{
	uint32_t stack = model->waits[number].stack;
	return is_unwoken(model, number) && stack != NO_STACK &&
	       model_segment(model, number)->timeout_ns > 0 &&
	       is_interpreter_lock(model->catalog->stacks.items[stack].variable);
}

static struct poller *poller_of(struct finder *finder, uint32_t segment)
{
	uint32_t thread = timeline_thread_of(&finder->model->timeline, segment);
	uint32_t number =
		pair_index_find(&finder->index, thread, finder->model->waits[segment].object);
	struct poller *poller = ARRAY_AT(&finder->pollers, number);
	poller->thread = thread;
	return poller;
}

static void gather_pollers(struct finder *finder)
{
	struct model *model = finder->model;
	for (uint32_t i = 0; i < model->timeline.segments.count; i++) {
		if (model->waits[i].resource || !is_failed_poll(model, i))
			continue;
		struct poller *poller = poller_of(finder, i);
		ARRAY_PUSH(&poller->failed, i);
		poller->failed_ns += model_segment(model, i)->wait_ns;
		poller->failed_work_ns += model_segment(model, i)->work_ns;
	}
	for (uint32_t i = 0; finder->pollers.count > 0 && i < model->timeline.segments.count; i++) {
		if (model->waits[i].resource || !is_unwoken(model, i) || !can_time_out(model, i) ||
		    is_failed_poll(model, i))
			continue;
		struct poller *poller = poller_of(finder, i);
		if (model_segment(model, i)->wait_ns * (double)poller->failed.count <
		    2 * poller->failed_ns)
			ARRAY_PUSH(&poller->succeeded, i);
	}
}

static void find_teams(struct finder *finder)
{
	const struct catalog *catalog = finder->model->catalog;
	AUTO_FREE const struct replay_cell **largest =
		xcalloc(catalog->threads.count, sizeof(void *));
	ARRAY_EACH(cell, &finder->model->timeline.cells)
		if (cell->kind == CELL_WORK && !catalog->stacks.items[cell->stack].spinning &&
		    (!largest[cell->thread] || cell->time_ns > largest[cell->thread]->time_ns))
			largest[cell->thread] = cell;
	struct pair_index index = {0};
	finder->teams = xcalloc(catalog->threads.count, sizeof *finder->teams);
	for (uint32_t i = 0; i < catalog->threads.count; i++)
		finder->teams[i] = largest[i] ? pair_index_find(&index, 0, largest[i]->stack)
					      : pair_index_find(&index, 1, i);
	finder->team_count = index.count;
	pair_index_deinit(&index);
}

static uint32_t team_of(const struct finder *finder, uint32_t segment)
{
	return finder->teams[timeline_thread_of(&finder->model->timeline, segment)];
}

/* Returns how many of the polls it has studied. */
static double count_events(const struct finder *finder, const struct segment_list *polls,
			   struct team *teams, bool succeeded)
{
	const struct model *model = finder->model;
	size_t studied = 0, count = 0;
	for (; count < polls->count && studied < MOST_STUDIED_SEGMENTS; count++) {
		uint32_t poll = polls->items[count];
		int64_t woken_ns = segment_ready_ns(model_segment(model, poll));
		for (uint32_t i = model->waits[poll].previous + 1;
		     i < poll && model_segment(model, i)->end_ns <= woken_ns; i++, studied++) {
			struct team *team = &teams[team_of(finder, i)];
			if (model_segment(model, i)->ending == ENDING_CUT ||
			    team->counted_for == poll + 1)
				continue;
			team->counted_for = poll + 1;
			team->in_succeeded += succeeded;
			team->in_failed += !succeeded;
		}
	}
	return (double)count;
}

static void describe_teams(const struct finder *finder, uint32_t thread, struct team *teams)
{
	const struct model *model = finder->model;
	uint32_t own = finder->teams[thread];
	int own_nice = model->catalog->threads.items[thread].nice;
	for (uint32_t i = 0; i < model->timeline.segments.count; i++) {
		const struct timeline_segment *segment = model_segment(model, i);
		struct team *team = &teams[team_of(finder, i)];
		int nice =
			model->catalog->threads.items[timeline_thread_of(&model->timeline, i)].nice;
		team->work_ns += nice > own_nice ? 0 : segment->work_ns;
		team->has_visits |= segment->ending == ENDING_PROGRESS;
		if (segment->opening != OPENING_WAKE || model->waits[i].resource)
			continue;
		uint32_t giver = team_of(finder, segment->waker);
		team->is_fed |= giver == own || teams[giver].is_fed;
	}
}

/*
 * The team whose events most surely go with success, by a test of two proportions. Failing that, it
 * is the busiest one that does not come after the poller, and `is_sure` is false. One that hardly
 * worked explains the waiting only by several successes.
 */
static uint32_t choose_giver(const struct finder *finder, const struct poller *poller,
			     bool *is_sure)
{
	uint32_t own = finder->teams[poller->thread], surest = own, busiest = own;
	AUTO_FREE struct team *teams = xcalloc(finder->team_count, sizeof *teams);
	describe_teams(finder, poller->thread, teams);
	double failed = count_events(finder, &poller->failed, teams, false);
	double succeeded = count_events(finder, &poller->succeeded, teams, true);
	double most_errors = SURE_ERRORS, most_work_ns = teams[own].work_ns / 50;
	for (uint32_t i = 0; i < finder->team_count; i++) {
		const struct team *team = &teams[i];
		double usual =
			(team->in_failed + team->in_succeeded + 0.5) / (failed + succeeded + 1);
		double errors = (team->in_succeeded / succeeded - team->in_failed / failed) /
				sqrt(usual * (1 - usual) * (1 / succeeded + 1 / failed));
		bool is_busy = team->work_ns > poller->failed_ns / 10;
		if (i != own && errors > most_errors && team->in_succeeded > 0.75 * succeeded &&
		    (is_busy || succeeded >= LEAST_POLLS)) {
			surest = i;
			most_errors = errors;
		}
		if (i != own && is_busy && !(team->is_fed && team->has_visits) &&
		    team->work_ns > most_work_ns) {
			busiest = i;
			most_work_ns = team->work_ns;
		}
	}
	*is_sure = surest != own;
	return *is_sure ? surest : busiest;
}

/* The team's latest segment before the thread woke, within the stretch; or NO_SEGMENT. */
static uint32_t latest_of_team(const struct finder *finder, uint32_t team, uint32_t poll,
			       uint32_t not_before)
{
	const struct model *model = finder->model;
	int64_t woken_ns = segment_ready_ns(model_segment(model, poll));
	for (uint32_t i = poll; i-- > not_before;)
		if (model_segment(model, i)->end_ns <= woken_ns && team_of(finder, i) == team)
			return i;
	return NO_SEGMENT;
}

static void add_resource(struct finder *finder, const struct poller *poller, uint32_t team,
			 bool is_sure)
{
	struct model *model = finder->model;
	uint32_t own = finder->teams[poller->thread], last = NO_SEGMENT;
	uint32_t number = finder->vanishing + 1 + pair_index_find(&finder->pools, own, team);
	bool is_pool = number < model->resources.count;
	ARRAY_EACH(poll, &poller->failed)
		model->waits[*poll].resource = finder->vanishing;
	ARRAY_EACH(poll, &poller->succeeded) {
		bool follows = last != NO_SEGMENT && model_segment(model, last)->track ==
							     model_segment(model, *poll)->track;
		uint32_t first = timeline_track_of(&model->timeline, *poll)->first;
		struct wait *wait = &model->waits[*poll];
		const struct timeline_segment *segment = model_segment(model, *poll);
		wait->giver = latest_of_team(finder, team, *poll, follows ? last : first);
		if (wait->giver == NO_SEGMENT && follows)
			wait->giver = model->waits[last].giver;
		if (wait->giver != NO_SEGMENT)
			wait->lag_ns = MIN(segment->wait_ns + segment->latency_ns,
					   (float)(segment_ready_ns(segment) -
						   model_segment(model, wait->giver)->end_ns));
		resource_add_wait(model, number, WAITS_BY_POLLING, *poll);
		last = *poll;
	}
	struct resource *succeeded = &model->resources.items[number];
	succeeded->is_pool = is_pool;
	resource_set_kind(succeeded, RESOURCE_QUEUE);
	succeeded->object = model->waits[last].object;
	succeeded->kinds[READING_LOOSE] = RESOURCE_UNBOUNDED_QUEUE;
	if (!is_sure)
		succeeded->kinds[READING_TIGHT] = RESOURCE_CLOCK;
}

/* Work of a varying length is sometimes as short as a glance, but a poller's jobs are far longer.
 */
static bool is_polling(const struct finder *finder, const struct poller *poller)
{
	double work_ns = finder->work_ns[poller->thread] - poller->failed_work_ns;
	return work_ns * (double)poller->failed.count >
	       10 * poller->failed_work_ns * (double)poller->succeeded.count;
}

void polls_find(struct model *model)
{
	struct finder finder = {.model = model, .vanishing = (uint32_t)model->resources.count};
	resource_set_kind(ARRAY_AT(&model->resources, finder.vanishing), RESOURCE_NOTHING);
	model->resources.items[finder.vanishing].is_failed_polls = true;
	for (uint32_t i = 0; i < model->timeline.segments.count; i++) {
		if (model_segment(model, i)->opening == OPENING_WAKE)
			join_timeouts(&finder, i);
		else if (asks_for_interpreter(model, i))
			model->waits[i].resource = finder.vanishing;
	}
	gather_pollers(&finder);
	find_teams(&finder);
	AUTO_FREE double *work_ns = finder.work_ns =
		xcalloc(model->catalog->threads.count, sizeof *work_ns);
	for (size_t i = 0; i < model->timeline.tracks.count; i++)
		work_ns[model->timeline.tracks.items[i].thread] += model->tracks[i].work_ns;
	/* By team: what its first poller was found to wait for, which the others do too. */
	AUTO_FREE struct {
		uint32_t giver;
		bool is_known, is_sure;
	} *choices = xcalloc(finder.team_count + 1, sizeof *choices);
	size_t studied = 0;
	ARRAY_EACH(poller, &finder.pollers) {
		uint32_t own = finder.teams[poller->thread];
		bool polls = poller->failed.count >= LEAST_POLLS && poller->succeeded.count > 0 &&
			     is_polling(&finder, poller);
		if (polls && !choices[own].is_known && studied++ < MOST_POLLING_TEAMS) {
			choices[own].giver = choose_giver(&finder, poller, &choices[own].is_sure);
			choices[own].is_known = true;
		}
		if (polls && choices[own].is_known && choices[own].giver != own)
			add_resource(&finder, poller, choices[own].giver, choices[own].is_sure);
		ARRAY_FREE(&poller->failed);
		ARRAY_FREE(&poller->succeeded);
	}
	ARRAY_FREE(&finder.pollers);
	pair_index_deinit(&finder.index);
	pair_index_deinit(&finder.pools);
	free(finder.teams);
}
