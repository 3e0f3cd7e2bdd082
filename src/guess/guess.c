#include "guess/guess.h"

#include "base/message.h"
#include "base/text.h"
#include "guess/guess_wording.h"

#define SHORTEST_GATHERING_NS (100 * MILLISECOND)
#define SLOW_GATHERING_NS SECOND
#define IDLE_NS (3 * SECOND)
#define FIRST_WATCH_NS (1500 * MILLISECOND)

enum {
	AMPLE_SAMPLES = 100,
	FEWEST_SAMPLES = 20,
	SAMPLES_TO_SHOW_SHIFT = 200,
	MOST_DOUBLINGS = 5,
};

static bool is_bare(const struct image *image)
{
	return !image->facts.has_lines && !image->facts.has_symbols;
}

static bool has_own_point(const struct guess *guess)
{
	ARRAY_EACH(point, &guess->points->catalog->points)
		if (!point->guessed)
			return true;
	return false;
}

static void tell_if_bare(struct guess *guess)
{
	const struct process *process = guess->threads->processes;
	const struct image *image = process ? process->image : NULL;
	guess->told_bare = image && image->facts.path && !process->hh.next && is_bare(image) &&
			   !image->facts.loads_code;
	if (guess->told_bare)
		guess_tell_bare(image->facts.path);
}

static void count_stack(struct guess *guess, const struct image *image, struct live_addr ip,
			const struct walk *walk)
{
	uint64_t entries[WALK_MOST_SITES];
	for (size_t i = 0; i < walk->entry_count; i++)
		entries[i] = walk->entries[i].value;
	census_add(&guess->census, image->lineage, entries, walk->entry_count);
	if (walk->entry_count > 0 && arch_share_cache_line(ip, walk->entries[0]))
		census_add_near_entry(&guess->census, image->lineage, entries[0]);
}

void guess_observe(struct guess *guess, const struct thread *thread, struct live_addr ip,
		   const struct walk *walk)
{
	struct image *image = thread->process->image;
	if (guess->stage == GUESS_UNBEGUN || guess->stage == GUESS_OVER || !image ||
	    !image->facts.path || guess->status->finishing)
		return;
	if (guess->stage == GUESS_CHOSEN)
		return guess_point_follow(guess, image, walk);
	if (is_bare(image)) {
		guess->bare_path = image->facts.path;
		guess->bare_samples++;
		return;
	}
	count_stack(guess, image, ip, walk);
	if (image->lineage == guess->lineage)
		guess_trials_sample(guess, thread, walk);
}

static void start_gathering(struct guess *guess, int64_t rest_ns)
{
	guess_trials_end_all(guess);
	experiments_suspend(guess->experiments, true);
	guess->stage = GUESS_GATHERING;
	guess->due_ns = guess->status->now_ns + rest_ns;
}

static void stop_guessing(struct guess *guess)
{
	guess_trials_end_all(guess);
	guess_point_withdraw(guess);
	experiments_suspend(guess->experiments, false);
	guess->stage = GUESS_OVER;
}

struct naming {
	struct job job;
	struct guess *guess;
	const struct image *image;
	const char *program; /* its base name */
};

static void run_naming(struct job *job)
{
	const struct naming *naming = (struct naming *)job;
	struct guess *guess = naming->guess;
	for (size_t i = 0; i < guess->candidates.count; i++) {
		struct candidate *candidate = &guess->candidates.items[i];
		struct nominee *nominee = &guess->nominees[i];
		if (!space_spot_at(naming->image->space, (struct live_addr){candidate->entry},
				   &nominee->spot, &nominee->function)) {
			candidate->standing = STANDING_UNUSABLE;
			continue;
		}
		nominee->spot.beside_hot_code = candidate->near_entry_share >= HOT_LINE_SHARE;
		candidate->has_name = nominee->function != nominee->spot.description;
		candidate->in_library = strcmp(nominee->spot.binary, naming->program) != 0;
	}
}

static void finish_naming(struct job *job)
{
	AUTO_FREE struct naming *naming = (struct naming *)job;
	if (naming->guess->stage == GUESS_NAMING)
		naming->guess->stage = GUESS_TRYING;
}

static void start_round(struct guess *guess)
{
	guess->lineage = census_shortlist(&guess->census, &guess->candidates);
	census_clear(&guess->last_census);
	guess->last_census = guess->census;
	guess->census = (struct census){0};
	guess->samples_at_check = 0;

	const struct image *image = lineage_next(guess, guess->lineage, NULL);
	if (!image)
		return start_gathering(guess, SHORTEST_GATHERING_NS);
	guess->stage = GUESS_NAMING;
	struct naming naming = {{.run = run_naming, .finish = finish_naming},
				guess,
				image,
				base_name(image->facts.path)};
	worker_submit(guess->images->reader, xmemdup(&naming, sizeof naming));
}

/* It takes ever more to show, or the parts of one long unit of work would each seem a new phase. */
static bool has_shifted(struct guess *guess)
{
	uint64_t needed = (uint64_t)SAMPLES_TO_SHOW_SHIFT << MIN(guess->shifts, MOST_DOUBLINGS);
	if (guess->census.samples < MAX(needed, guess->samples_at_check + AMPLE_SAMPLES))
		return false;
	guess->samples_at_check = guess->census.samples;
	bool shifted = census_has_shifted(&guess->last_census, &guess->census);
	guess->shifts += shifted;
	return shifted;
}

static void explain_delay(struct guess *guess)
{
	if (guess->told_bare || guess->told_idle || guess->status->now_ns < guess->due_ns + IDLE_NS)
		return;
	guess->told_bare = guess->bare_samples >= AMPLE_SAMPLES;
	guess->told_idle = !guess->told_bare;
	if (guess->told_bare)
		guess_tell_bare(guess->bare_path);
	else
		say("the program is nearly idle; a progress point will be guessed once it has "
		    "work");
}

static void gather(struct guess *guess)
{
	int64_t overdue_ns = guess->status->now_ns - guess->due_ns;
	uint64_t needed = overdue_ns < SLOW_GATHERING_NS ? AMPLE_SAMPLES : FEWEST_SAMPLES;
	if ((overdue_ns >= 0 && guess->census.samples >= needed) ||
	    (guess->failures > 0 && has_shifted(guess)))
		start_round(guess);
	else
		explain_delay(guess);
}

/* Trials cost the program time, so they get rarer. One that went idle has shown nothing. */
static void give_up_round(struct guess *guess)
{
	if (guess->census.samples < FEWEST_SAMPLES)
		return start_gathering(guess, SHORTEST_GATHERING_NS);
	free(guess->rejections);
	guess->rejections = guess_list_rejections(guess);
	if (guess->failures == 0)
		guess_tell_failure(guess->rejections);
	int64_t rest_ns = (SECOND << MIN(guess->failures, MOST_DOUBLINGS)) - SECOND;
	guess->failures++;
	start_gathering(guess, rest_ns);
}

static struct error *choose(struct guess *guess, const struct candidate *candidate)
{
	guess_trials_end_all(guess);
	TRY(guess_point_adopt(guess, candidate));
	guess_tell_choice(guess, candidate);
	guess->stage = GUESS_CHOSEN;
	guess->failures = guess->shifts = 0;
	census_clear(&guess->census);
	experiments_suspend(guess->experiments, false);
	return NULL;
}

/* One move in a tick, since setting a trap on many threads is slow. */
static struct error *try_candidates(struct guess *guess)
{
	guess_trials_tick(guess, FIRST_WATCH_NS << MIN(guess->failures, MOST_DOUBLINGS));
	if (!lineage_next(guess, guess->lineage, NULL) || has_shifted(guess)) {
		start_gathering(guess, 0);
		return NULL;
	}
	struct move move = candidates_next(&guess->candidates);
	switch (move.kind) {
	case MOVE_WAIT:
		break;
	case MOVE_EXAMINE:
		guess_trials_end_all(guess);
		return guess_trials_start(guess, move.candidate);
	case MOVE_GLANCE:
	case MOVE_WATCH:
		return guess_trials_start(guess, move.candidate);
	case MOVE_CHOOSE:
		return choose(guess, move.candidate);
	case MOVE_GIVE_UP:
		give_up_round(guess);
		break;
	}
	return NULL;
}

static void review_choice(struct guess *guess)
{
	if (!guess_point_has_lapsed(guess))
		return;
	say("%s no longer follows the work, so another progress point will be guessed",
	    guess->chosen.point->name);
	guess_point_withdraw(guess);
	start_gathering(guess, SHORTEST_GATHERING_NS);
}

static struct error *advance(struct guess *guess)
{
	switch (guess->stage) {
	case GUESS_UNBEGUN:
		if (guess->experiments->may_start) {
			tell_if_bare(guess);
			start_gathering(guess, SHORTEST_GATHERING_NS);
		}
		break;
	case GUESS_GATHERING:
		gather(guess);
		break;
	case GUESS_TRYING:
		return try_candidates(guess);
	case GUESS_CHOSEN:
		review_choice(guess);
		break;
	case GUESS_NAMING:
	case GUESS_OVER:
		break;
	}
	return NULL;
}

void guess_tick(struct guess *guess)
{
	if (guess->stage == GUESS_OVER)
		return;
	if (has_own_point(guess))
		return stop_guessing(guess);
	AUTO_ERROR struct error *error = advance(guess);
	if (guess->experiments->suspended)
		guess_trials_apply_slowing(guess);
	if (!error)
		return;
	run_notice(guess->status, "no-progress-point", "no progress point can be guessed: %s; %s",
		   error->cause, error->remedy ?: GUESS_REMEDY);
	stop_guessing(guess);
}

void guess_end(struct guess *guess)
{
	if (guess->points->all.count == 0 && guess->stage != GUESS_UNBEGUN)
		guess_tell_none(guess);
	census_clear(&guess->census);
	census_clear(&guess->last_census);
	free(TAKE(guess->rejections));
	free(TAKE(guess->chosen.place));
}
