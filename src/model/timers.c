#include "model/timers.h"

#include "base/estimate.h"
#include "base/order.h"

/* Ends that stray by less than this share of their period have a rhythm. */
#define STEADY_SHARE 0.1
/* The standard errors from which a difference is not chance. */
#define SURE_ERRORS 4

/* On a busy machine, a woken thread may run so long after its waker has stopped. */
#define LATE_START_NS (10 * MILLISECOND)

enum {
	LEAST_CYCLES = 6,
	MOST_SKIPPED_BEATS = 16,
	MOST_CYCLES = 2048, /* more would only take time */
};

/* Each wait, and the time from the end of the one before to its own. */
struct cycles {
	double periods_ns[MOST_CYCLES], waits_ns[MOST_CYCLES];
	size_t count;
};

/* A timeout is exact, where a wake-up comes a little late. */
static double due_after_ns(const struct timeline_segment *segment)
{
	bool timed_out = segment->timeout_ns > 0 && segment->timeout_ns <= segment->wait_ns;
	return timed_out ? segment->timeout_ns : segment->wait_ns;
}

static void collect_cycles(const struct model *model, const struct resource *resource,
			   struct cycles *cycles)
{
	cycles->count = 0;
	size_t stride = 1 + resource->waits.count / MOST_CYCLES;
	for (size_t i = 1; i < resource->waits.count; i += stride) {
		uint32_t earlier = resource->waits.items[i - 1];
		const struct timeline_segment *before = model_segment(model, earlier);
		const struct timeline_segment *now = model_segment(model, resource->waits.items[i]);
		if (model->waits[earlier].previous == NO_SEGMENT ||
		    model->waits[resource->waits.items[i]].previous == NO_SEGMENT ||
		    (before->track != now->track && now->timeout_ns == 0))
			continue;
		int64_t apart_ns =
			model_segment(model, model->waits[resource->waits.items[i]].previous)
				->end_ns -
			model_segment(model, model->waits[earlier].previous)->end_ns;
		cycles->waits_ns[cycles->count] = due_after_ns(now);
		cycles->periods_ns[cycles->count++] =
			(double)apart_ns + due_after_ns(now) - due_after_ns(before);
	}
}

/* The time that a wait loses for each unit spent awake before it, by least squares. */
static double absorbed_share(const struct cycles *cycles)
{
	struct moments awake = {0}, asleep = {0}, period = {0};
	for (size_t i = 0; i < cycles->count; i++) {
		moments_add(&awake, cycles->periods_ns[i] - cycles->waits_ns[i]);
		moments_add(&asleep, cycles->waits_ns[i]);
		moments_add(&period, cycles->periods_ns[i]);
	}
	double products = (awake.squares + asleep.squares - period.squares) / 2;
	bool is_sure = products > 0 && square(products) * awake.count >
					       square(SURE_ERRORS) * awake.squares * asleep.squares;
	/* A wait cannot lose more than was spent. Two different waits that take turns look so. */
	return is_sure && products < 1.5 * awake.squares ? products / awake.squares : 0;
}

static int ascending(const void *left, const void *right)
{
	return ORDER(*(const double *)left, *(const double *)right);
}

/* The size of deviation that this share of the values stays within. It reorders them. */
static double deviation_at(double *values, size_t count, double share)
{
	for (size_t i = 0; i < count; i++)
		values[i] = fabs(values[i]);
	qsort(values, count, sizeof *values, ascending);
	return values[(size_t)(share * (double)count)];
}

/*
 * How many times less the ends stray from a rhythm than the lengths do from theirs; or 0 if there
 * is no rhythm. A thread that is late skips a beat, so periods may be multiples of the shortest.
 *
 * Both are standard deviations, judged by the quartile that is least in favour of a rhythm. Two
 * sleeps of different but fixed lengths then have none.
 */
static double rhythm_strength(struct cycles *cycles)
{
	size_t count = cycles->count;
	qsort(cycles->periods_ns, count, sizeof *cycles->periods_ns, ascending);
	size_t single = 1;
	while (single < count && cycles->periods_ns[single] < 1.5 * cycles->periods_ns[count / 16])
		single++;
	double shortest_ns = cycles->periods_ns[single / 2],
	       usual_ns = deviation_at(cycles->waits_ns, count, 0.5);
	for (size_t i = 0; i < count; i++)
		cycles->waits_ns[i] -= usual_ns;
	double irregular_ns = deviation_at(cycles->waits_ns, count, 0.25) / 0.32;
	for (int beats = 1; shortest_ns > 0 && beats <= MOST_SKIPPED_BEATS; beats++) {
		double beat_ns = shortest_ns / beats;
		for (size_t i = 0; i < count; i++)
			cycles->waits_ns[i] = remainder(cycles->periods_ns[i], beat_ns);
		double off_beat_ns = deviation_at(cycles->waits_ns, count, 0.75) / 1.15;
		/* Some beat would fit by chance, if the finer ones were allowed as much. */
		if (off_beat_ns < STEADY_SHARE * beat_ns / (beats == 1 ? 1 : MOST_SKIPPED_BEATS))
			return irregular_ns / (off_beat_ns + MICROSECOND);
	}
	return 0;
}

/*
 * Samples cannot follow threads that take turns more quickly than they come, so all of those may
 * seem to spin at once. If the work that was done leaves no time in which all were idle, they never
 * did.
 */
static bool is_illusion(const struct model *model, const struct resource *resource)
{
	const struct timeline_segment *first = model_segment(model, resource->waits.items[0]);
	double run_ns = 0;
	ARRAY_EACH(stretch, &model->timeline.stretches)
		run_ns += time_range_length(stretch->time);
	return first->spun && !first->object &&
	       model->timeline.sampled_ns > (1 - STEADY_SHARE) * run_ns;
}

/*
 * A waker that has to be inferred may be missed. That is likely where a thread's one wait at a
 * futex or in an event loop has no timeout, ends just after another thread ran, and leads to its
 * exit.
 */
static bool is_missed_dismissal(const struct model *model, const struct resource *resource)
{
	uint32_t number = resource->waits.items[0];
	const struct timeline_segment *own = model_segment(model, number);
	enum object_kind kind = model->timeline.objects.items[own->object].kind;
	return model->timeline.facts.tier != WAKERS_EXACT && resource->waits.count == 1 &&
	       (kind == OBJECT_FUTEX || kind == OBJECT_DESCRIPTOR) && own->timeout_ns == 0 &&
	       own->ending == ENDING_EXIT && number > 0 && own[-1].track != own->track &&
	       own->end_ns - own[-1].end_ns < LATE_START_NS;
}

static void classify(const struct model *model, struct resource *resource, struct cycles *cycles)
{
	resource_set_kind(resource, RESOURCE_DELAY);
	if (is_illusion(model, resource) || is_missed_dismissal(model, resource)) {
		resource->kinds[READING_LIKELY] = resource->kinds[READING_LOOSE] = RESOURCE_NOTHING;
		return;
	}
	if (model->timeline.objects.items[resource->object].is_output) {
		resource_set_kind(resource, RESOURCE_CLOCK);
		return;
	}
	collect_cycles(model, resource, cycles);
	if (cycles->count < LEAST_CYCLES)
		return;
	double absorbed = absorbed_share(cycles), strength = rhythm_strength(cycles);
	/* The logarithm of a ratio of two median deviations has about this standard error. */
	double sure_strength = exp(SURE_ERRORS * 1.6 / sqrt((double)cycles->count));
	if (absorbed > 0.5 || strength > sure_strength)
		resource_set_kind(resource, RESOURCE_CLOCK);
	else if (absorbed > 0.25 || strength > sqrt(sure_strength))
		resource->kinds[READING_TIGHT] = RESOURCE_CLOCK;
}

void timers_classify(struct model *model)
{
	AUTO_FREE struct cycles *cycles = NEW(struct cycles);
	ARRAY_EACH(resource, &model->resources) {
		if (resource->waits.count == 0 || resource->class != WAITS_FOR_OUTSIDE)
			continue;
		classify(model, resource, cycles);
		ARRAY_EACH(wait, &resource->waits)
			model->tracks[model_segment(model, *wait)->track].is_paced |=
				resource->kinds[READING_LIKELY] == RESOURCE_CLOCK;
	}
}
