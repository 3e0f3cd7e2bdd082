#include "guess/guess_point.h"

#include "guess/guess.h"

#include "base/message.h"

#define FIRST_PATIENCE_NS (500 * MILLISECOND)

/* Patience doubles with each lapse, so that phases which alternate come to share one point. */
enum {
	MOST_DOUBLINGS = 6
};

static struct trap *trap_of(const struct image *image, const struct point *point)
{
	ARRAY_EACH(trap, &image->traps)
		if ((*trap)->point == point)
			return *trap;
	return NULL;
}

static char *place_of(const struct candidate *candidate, const struct nominee *nominee)
{
	if (!candidate->has_name)
		return NULL;
	if (!candidate->in_library)
		return xstrdup(nominee->function);
	return xasprintf("%s:%s", nominee->spot.binary, nominee->function);
}

static struct tenure_span stretch_so_far(const struct guess *guess)
{
	return (struct tenure_span){guess->status->now_ns, gauges_of_time(guess).busy_ns,
				    guess->chosen.point->visits};
}

struct error *guess_point_adopt(struct guess *guess, const struct candidate *candidate)
{
	struct guess_point *chosen = &guess->chosen;
	const struct nominee *nominee = &guess->nominees[candidate - guess->candidates.items];
	struct image *image = lineage_next(guess, guess->lineage, NULL);
	free(chosen->place);
	chosen->place = place_of(candidate, nominee);
	chosen->candidate = *candidate;
	chosen->file_offset = nominee->spot.file_offset;
	chosen->build_id = image->facts.build_id;
	chosen->point = points_find(guess->points, chosen->place ?: nominee->function, false);
	guess->points->catalog->points.items[chosen->point->number].guessed = true;
	points_armed(guess->points, chosen->point, image->facts.build_id);
	chosen->last_tick = stretch_so_far(guess);
	chosen->under_review = (struct tenure_span){0};
	for (; image; image = lineage_next(guess, guess->lineage, image))
		TRY(fast_count_set_trap(&image->fast_count, &nominee->spot, chosen->point,
					VISIT_PROGRESS, NULL));
	return NULL;
}

struct offer {
	struct job job;
	struct guess *guess;
	struct image *image;
	struct point *point;
	struct spots spots;
};

static void run_offer(struct job *job)
{
	struct offer *offer = (struct offer *)job;
	error_free(space_find_place(offer->image->space, offer->point->name, &offer->spots));
}

/* Inlined copies were not part of the trial, and are not counted in the other processes. */
static void finish_offer(struct job *job)
{
	AUTO_FREE struct offer *offer = (struct offer *)job;
	struct guess *guess = offer->guess;
	const struct guess_point *chosen = &guess->chosen;
	bool wanted =
		offer->image->process && !guess->status->finishing && offer->point == chosen->point;
	ARRAY_EACH(spot, &offer->spots) {
		if (!wanted || spot->file_offset != chosen->file_offset ||
		    trap_of(offer->image, offer->point))
			continue;
		AUTO_ERROR struct error *error = fast_count_set_trap(
			&offer->image->fast_count, spot, offer->point, VISIT_PROGRESS, NULL);
		if (error)
			say_error_as_warning(error);
	}
	ARRAY_FREE(&offer->spots);
}

/* Until its own code has run, the loader may not have brought in the point's library. */
void guess_point_follow(struct guess *guess, struct image *image, const struct walk *walk)
{
	const struct guess_point *chosen = &guess->chosen;
	if (image->offered_guess || walk->function_count == 0)
		return;
	image->offered_guess = true;
	if (!chosen->place || trap_of(image, chosen->point) ||
	    strcmp(image->facts.build_id, chosen->build_id) != 0)
		return;
	struct offer offer = {.job = {.run = run_offer, .finish = finish_offer},
			      .guess = guess,
			      .image = image,
			      .point = chosen->point};
	worker_submit(guess->images->reader, xmemdup(&offer, sizeof offer));
}

/* An experiment may hold the point's threads while others run on, so only the time between counts.
 */
static void extend_review(struct guess *guess)
{
	const struct experiments *experiments = guess->experiments;
	struct guess_point *chosen = &guess->chosen;
	struct tenure_span now = stretch_so_far(guess), last = chosen->last_tick;
	chosen->last_tick = now;
	if (experiments->planned && experiments->plan.kind != PLAN_BASELINE)
		return;
	chosen->under_review.real_ns += now.real_ns - last.real_ns;
	chosen->under_review.busy_ns += now.busy_ns - last.busy_ns;
	chosen->under_review.visits += now.visits - last.visits;
}

bool guess_point_has_lapsed(struct guess *guess)
{
	struct guess_point *chosen = &guess->chosen;
	extend_review(guess);
	enum tenure tenure =
		candidate_review(&chosen->candidate, chosen->under_review,
				 FIRST_PATIENCE_NS << MIN(chosen->lapses, MOST_DOUBLINGS));
	if (tenure == TENURE_RENEWED)
		chosen->under_review = (struct tenure_span){0};
	chosen->lapses += tenure == TENURE_LAPSED;
	return tenure == TENURE_LAPSED;
}

void guess_point_withdraw(struct guess *guess)
{
	struct point *point = TAKE(guess->chosen.point);
	for (struct process *at = guess->threads->processes; point && at; at = at->hh.next) {
		if (!at->image)
			continue;
		struct trap *trap = trap_of(at->image, point);
		if (trap)
			traps_remove(&at->image->traps, trap);
		at->image->offered_guess = false;
	}
}
