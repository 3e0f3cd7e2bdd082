#include "model/script/hold_steps.h"

#include "model/objects.h"
#include "model/timeline/work_groups.h"

/* An interpreter that is ending stops its other threads about this long before it is gone. */
#define SHUTDOWN_NS (30 * MILLISECOND)

enum {
	MOST_SEGMENT_HOLDS = 8 /* of one lock; more are replayed as fewer and longer ones */
};

/* Time that a segment spends in one way. */
struct spell {
	uint32_t part;
	double length_ns;
	uint32_t mutex; /* that is held meanwhile, or 0 */
	bool shared;
};

/* A segment's work, or its wait. */
struct hold_plan {
	struct script_writer *writer;
	enum step_kind kind;
	/* At its very ends, where another thread was met. Each has no part until one fits it. */
	struct spell first, last;
	struct spell between[2 * MOST_SEGMENT_HOLDS];
	size_t between_count;
	double unlocked_ns;
};

static const struct lock *lock_of(const struct model *model, uint32_t mutex)
{
	return &model->locks.items[model->resources.items[mutex].lock];
}

/* The actor's last step, if that lets go of a mutex where the trace does not show that it did. */
static struct step *unseen_release(const struct script_writer *writer)
{
	const struct model *model = writer->model;
	uint32_t last = writer->track->last_step, previous = model->waits[writer->number].previous;
	struct step *step = last == NO_STEP ? NULL : &writer->script->steps.items[last];
	if (!step || step->kind != STEP_PUT || step->target >= model->resources.count ||
	    model->resources.items[step->target].class != WAITS_FOR_LOCK)
		return NULL;
	size_t index = previous - writer->span->first_segment;
	bool ends_segment = previous != NO_SEGMENT && previous >= writer->span->first_segment &&
			    writer->script->ends[index] == last;
	bool is_seen = ends_segment && (writer->segments[index].released ||
					writer->segment->opening == OPENING_WAKE);
	return is_seen ? NULL : step;
}

/* A hold that met nobody is of one of the mutexes at which its thread met somebody. */
static uint32_t draw_mutex(struct script_writer *writer, const struct lock *lock)
{
	const struct step *release = unseen_release(writer);
	if (release && lock_of(writer->model, release->target) == lock)
		return release->target;
	uint32_t thread = timeline_thread_of(&writer->model->timeline, writer->number);
	size_t first = lock_first_use(lock, thread);
	size_t count = lock_first_use(lock, thread + 1) - first;
	size_t drawn = count > 0 ? first + random_below(&writer->random, count)
				 : random_below(&writer->random, lock->uses.count);
	return lock->uses.items[drawn].mutex;
}

/* A hold that follows another at once continues it, as long as the two could be one. */
static void take_mutex(struct script_writer *writer, struct spell hold, uint16_t units)
{
	const struct lock *lock = lock_of(writer->model, hold.mutex);
	struct step *release = unseen_release(writer);
	writer->track->held_ns += hold.length_ns;
	if (release && release->target == hold.mutex && release->units == units &&
	    writer->track->held_ns < 2 * lock->hold_ns) {
		release->kind = STEP_SLEEP; /* for no time */
		return;
	}
	writer->track->held_ns = hold.length_ns;
	struct step *take = writer_add_transfer(writer, STEP_TAKE, hold.mutex, units);
	take->length_ns = lock->meeting_ns;
	take->part = lock_meeting_part(writer->model->resources.items[hold.mutex].lock);
}

static void write_unlocked(struct hold_plan *plan, uint32_t part, double length_ns)
{
	writer_add(plan->writer, plan->kind, length_ns)->part = part;
}

/*
 * An interpreter's lock changes hands by the clock. A thread whose work never ends therefore holds
 * it as long however fast it is.
 */
static bool holds_by_the_clock(const struct script_writer *writer, const struct lock *lock)
{
	if (!is_interpreter_lock(lock->variable))
		return false;
	const struct model *model = writer->model;
	const struct track *track = &model->timeline.tracks.items[writer->segment->track];
	const struct track_summary *summary = &model->tracks[writer->segment->track];
	const struct timeline_segment *last = model_segment(model, track->last);
	if (last->ending != ENDING_EXIT)
		return writer->usual.is_endless;
	/* It lasted until the end, and the thread that created it never waited for another. */
	const struct timeline_segment *first = model_segment(model, track->first);
	return last->end_ns > writer->span->stretch->time.end_ns - SHUTDOWN_NS &&
	       first->opening == OPENING_CREATION && track_is_busy(summary) && !summary->pool &&
	       model_summary_of(model, first->waker)->waits_only_at_locks;
}

static void write_hold(struct hold_plan *plan, struct spell hold)
{
	uint16_t units = hold.shared ? 1 : MUTEX_UNITS;
	const struct lock *lock = lock_of(plan->writer->model, hold.mutex);
	double spared_ns = lock->spared_share * hold.length_ns;
	take_mutex(plan->writer, hold, units);
	struct step *step = writer_add(plan->writer, plan->kind, hold.length_ns - spared_ns);
	step->part = holds_by_the_clock(plan->writer, lock) ? 0 : hold.part;
	/* Sharing its processor would stretch each hold, where a kernel preempts only a few. */
	if (step->rank == RANK_NORMAL && !is_interpreter_lock(lock->variable))
		step->rank = RANK_PROMPT;
	writer_add_transfer(plan->writer, STEP_PUT, hold.mutex, units);
	if (spared_ns > 0)
		write_unlocked(plan, hold.part, spared_ns);
}

/*
 * Short segments share their samples, so each has a little of a hold that only some of them had.
 * Where a whole hold fits, stochastic rounding gives it to a few. Where it does not, a sliver would
 * make its thread wait for another's whole hold, so it runs with no lock.
 *
 * Returns the time that is left to be held.
 */
static double round_sliver(struct hold_plan *plan, const struct lock *lock, struct spell all)
{
	struct script_writer *writer = plan->writer;
	double short_ns = LONG_SEGMENT_PERIODS * writer->segment->sample_ns;
	if (2 * all.length_ns < lock->hold_ns && lock->hold_ns < MIN(plan->unlocked_ns, short_ns)) {
		bool has_hold = random_unit(&writer->random) * lock->hold_ns < all.length_ns;
		double held_ns = has_hold ? lock->hold_ns : 0;
		plan->unlocked_ns += all.length_ns - held_ns;
		return held_ns;
	}
	if (4 * all.length_ns < lock->hold_ns && writer->segment->work_ns < short_ns &&
	    plan->kind == STEP_RUN && !unseen_release(writer)) {
		write_unlocked(plan, all.part, all.length_ns);
		return 0;
	}
	return all.length_ns;
}

static bool lacks_part(const struct model *model, const struct spell *end, const struct lock *lock)
{
	return end->mutex && !end->part && lock_of(model, end->mutex) == lock;
}

static void plan_holds(struct hold_plan *plan, struct spell all)
{
	const struct model *model = plan->writer->model;
	struct hold_kind kind = model->parts.items[all.part].hold;
	const struct lock *lock = &model->locks.items[kind.lock - 1];
	bool is_first = lacks_part(model, &plan->first, lock);
	bool is_last = lacks_part(model, &plan->last, lock);
	if (!is_first && !is_last)
		all.length_ns = round_sliver(plan, lock, all);
	if (all.length_ns <= 0)
		return;
	bool is_unbroken =
		all.length_ns > 3 * plan->unlocked_ns && all.length_ns < 2 * lock->hold_ns;
	size_t count = is_unbroken ? 1
				   : (size_t)CLAMP(round(all.length_ns / lock->hold_ns), 1,
						   MOST_SEGMENT_HOLDS);
	struct spell one = {all.part, all.length_ns / (double)count,
			    .shared = kind.use == LOCK_SHARED};
	for (size_t i = 0; i < count; i++) {
		struct spell *place = is_first && i == 0          ? &plan->first
				      : is_last && i + 1 == count ? &plan->last
								  : NULL;
		one.mutex = place ? place->mutex : draw_mutex(plan->writer, lock);
		if (place)
			*place = one;
		else if (plan->between_count < COUNT_OF(plan->between))
			plan->between[plan->between_count++] = one;
		else
			write_unlocked(plan, one.part, one.length_ns);
	}
}

/* Where the holds lay that met nobody is unknown. They are spread evenly, from a random start. */
static void write_plan(struct hold_plan *plan, uint32_t unlocked)
{
	bool has_first = plan->first.mutex != 0, has_last = plan->last.part != 0;
	double left_ns = plan->unlocked_ns;
	double gap_ns =
		left_ns / MAX((double)plan->between_count + (has_first + has_last) / 2.0, 1);
	if (has_first)
		write_hold(plan, plan->first);
	for (size_t i = 0; i < plan->between_count; i++) {
		double share = i == 0 && !has_first ? random_unit(&plan->writer->random) : 1;
		double before_ns = MIN(share * gap_ns, left_ns);
		if (before_ns >= 1)
			write_unlocked(plan, unlocked, before_ns);
		write_hold(plan, plan->between[i]);
		left_ns -= before_ns;
	}
	if (left_ns >= 1 || !(has_first || has_last || plan->between_count > 0))
		write_unlocked(plan, unlocked, left_ns);
	if (has_last)
		write_hold(plan, plan->last);
}

/* Time spent in contending is left out, since the lock's meetings stand for it. */
static void write_time(struct script_writer *writer, enum step_kind kind, uint32_t group,
		       double length_ns, const struct spell ends[static 2])
{
	const struct model *model = writer->model;
	uint32_t unlocked = model->group_parts[group];
	struct hold_plan plan;
	plan.writer = writer;
	plan.kind = kind;
	plan.first = ends[0];
	plan.last = ends[1];
	plan.between_count = 0;
	plan.unlocked_ns = length_ns * MAX(model->parts.items[unlocked].share, 0);
	for (uint32_t number = unlocked + 1; number < model->group_parts[group + 1]; number++) {
		const struct part *part = &model->parts.items[number];
		if (part->hold.use != LOCK_CONTENDED)
			plan_holds(&plan,
				   (struct spell){number, .length_ns = length_ns * part->share});
	}
	write_plan(&plan, unlocked);
}

/* A thread that slept with a lock still has it while it waits for a processor. False if none. */
static bool write_lateness_under_lock(struct script_writer *writer)
{
	const struct timeline_segment *segment = writer->segment;
	bool is_late = segment->late && segment->opening == OPENING_OUTSIDE;
	struct step *release = is_late ? unseen_release(writer) : NULL;
	if (!release)
		return false;
	struct step put = *release;
	release->kind = STEP_SLEEP;
	release->length_ns = segment->displaced_ns + segment->yielded_ns;
	writer_add_transfer(writer, STEP_PUT, put.target, put.units);
	return true;
}

/* A thread that was woken from a mutex holds it next, unless it has to wait for it again. */
void write_work(struct script_writer *writer)
{
	const struct model *model = writer->model;
	const struct timeline_segment *segment = writer->segment;
	const struct wait *wait = &model->waits[writer->number];
	struct spell ends[2] = {
		[1].mutex =
			writer->segments[writer->number - writer->span->first_segment].released};
	if (model_resource_of(model, writer->number)->class == WAITS_FOR_LOCK &&
	    !wait->was_overtaken)
		ends[0] = (struct spell){.mutex = wait->resource,
					 .shared = lock_of(model, wait->resource)->has_readers};
	double work_ns = segment->work_ns;
	if (!write_lateness_under_lock(writer)) {
		work_ns += segment->displaced_ns;
		if (segment->yielded_ns > 0)
			writer_add(writer, STEP_RUN, segment->yielded_ns);
	}
	write_time(writer, STEP_RUN, segment->group, work_ns, ends);
}

void write_delay(struct script_writer *writer)
{
	const struct timeline_segment *segment = writer->segment;
	write_time(writer, STEP_SLEEP, segment->wait_group,
		   (double)segment->wait_ns + segment->latency_ns, (const struct spell[2]){0});
}
