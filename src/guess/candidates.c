#include "guess/candidates.h"

#include <math.h>

#define SHORTEST_GLANCE_NS (30 * MILLISECOND)
#define LONGEST_GLANCE_NS (60 * MILLISECOND)

#define MOST_COST 0.5
#define HALVING_COST 0.15
#define BRISK_PER_SECOND 50.0
#define CHANCE_AGREEMENT 0.7
#define FULL_AGREEMENT 0.95
#define BATCH_IO_CALLS 8.0
/* With such a score at hand, slow functions are not worth the wait. */
#define GOOD_SCORE 0.35
#define LEAST_WATCHED_SHARE 0.1
#define DOMINANT_SHARE 0.6
#define OTHERS_SHARE 0.1
#define BUSY_SHARE 0.02

enum {
	FEWEST_VISITS = 3,
	AMPLE_VISITS = 8,
	MOST_EXAMINATIONS = 6,
	LAPSE_FACTOR = 10,
};

bool evidence_shows_others(const struct evidence *evidence)
{
	return (double)(evidence->samples - evidence->member_samples) >
	       OTHERS_SHARE * (double)evidence->samples;
}

void candidate_measure(struct candidate *candidate, const struct trial *trial)
{
	struct evidence seen = trial_evidence(trial);
	double visits = (double)MAX(seen.visits, 1), busy_ns = (double)MAX(seen.spent.busy_ns, 1);
	double members_part = (double)(seen.member_samples + 1) / (double)(seen.samples + 1);
	candidate->per_second = visits * SECOND / (double)MAX(seen.spent.real_ns, 1);
	candidate->cost = MIN(visits * (double)trial->trap_ns / (busy_ns * members_part), 1);
	candidate->busy_ns_per_visit = busy_ns / visits;
	candidate->io_calls_per_visit = (double)seen.spent.io_calls / visits;
	candidate->agreement = seen.agreement;
	candidate->in_main_thread = seen.main_is_member;
	candidate->aloof = !seen.main_is_member && !seen.members_wait && seen.others_wait &&
			   evidence_shows_others(&seen);
}

static bool has_shown_enough(const struct candidate *candidate, const struct trial *trial,
			     int64_t watch_ns)
{
	int64_t age_ns = trial_age_ns(trial);
	uint64_t visits = trial->seen.visits;
	if (candidate->standing == STANDING_WATCHED)
		return age_ns >= watch_ns ||
		       (age_ns >= LONGEST_GLANCE_NS && visits >= FEWEST_VISITS);
	return age_ns >= (visits >= AMPLE_VISITS ? SHORTEST_GLANCE_NS : LONGEST_GLANCE_NS);
}

bool candidate_follow(struct candidate *candidate, const struct trial *trial, int64_t watch_ns)
{
	bool ruinous = trial_is_ruinous(trial);
	if (!ruinous && !has_shown_enough(candidate, trial, watch_ns))
		return false;
	candidate_measure(candidate, trial);
	if (trial->seen.visits < FEWEST_VISITS)
		candidate->standing =
			candidate->standing == STANDING_WATCHED ? STANDING_SILENT : STANDING_QUIET;
	else if (ruinous || candidate->cost > MOST_COST)
		candidate->standing = STANDING_TOO_RAPID;
	else
		candidate->standing = STANDING_PLAUSIBLE;
	return true;
}

/* Any two steady flows agree roughly. */
static double credence_from_bytes(const struct candidate *candidate)
{
	double part =
		(candidate->agreement - CHANCE_AGREEMENT) / (FULL_AGREEMENT - CHANCE_AGREEMENT);
	return CLAMP(part, 0, 1);
}

bool candidate_agrees_with_bytes(const struct candidate *candidate)
{
	return credence_from_bytes(candidate) > 0.5;
}

static double weight_of_standing(enum standing standing)
{
	if (standing == STANDING_DETACHED)
		return 0.2;
	/* So that noise in the rates does not call for the examination of an equal. */
	return standing == STANDING_SOUND ? 1.25 : standing == STANDING_PLAUSIBLE;
}

/*
 * A visit that spans many reads and writes is likely to be a turn over whatever was ready. Of two
 * functions that seem alike, the outer may yet become one.
 */
static double weight_of_doubts(const struct candidate *candidate)
{
	return (candidate->aloof ? 0.3 : 1) * (candidate->dragged ? 0.5 : 1) *
	       (candidate->in_main_thread ? 1 : 0.85) *
	       (candidate->io_calls_per_visit > BATCH_IO_CALLS ? 0.4 : 1) *
	       (candidate->has_name ? 1 : 0.5) * (candidate->in_library ? 0.85 : 1) *
	       (1 - 0.04 * MIN(candidate->depth, 4));
}

double candidate_score(const struct candidate *candidate)
{
	double coverage = sqrt(MIN(candidate->share / AMPLE_SHARE, 1));
	double briskness = candidate->per_second / (candidate->per_second + BRISK_PER_SECOND);
	double thrift = 1 / (1 + pow(candidate->cost / HALVING_COST, 2));
	return weight_of_standing(candidate->standing) * coverage * (1 + briskness) / 2 * thrift *
	       (1 + 1.5 * credence_from_bytes(candidate)) * weight_of_doubts(candidate);
}

static size_t count_with(const struct candidates *candidates, enum standing standing)
{
	size_t count = 0;
	for (size_t i = 0; i < candidates->count; i++)
		count += candidates->items[i].standing == standing;
	return count;
}

/* A slow function that holds most of the time is no spin and no stray timer, and slow to examine.
 */
static bool needs_examining(const struct candidate *candidate)
{
	return candidate->standing == STANDING_PLAUSIBLE &&
	       (candidate->share < DOMINANT_SHARE || candidate->per_second > BRISK_PER_SECOND);
}

static struct candidate *best_of(struct candidates *candidates)
{
	struct candidate *best = NULL;
	for (size_t i = 0; i < candidates->count; i++) {
		struct candidate *each = &candidates->items[i];
		if (needs_examining(each) && candidates->examinations == MOST_EXAMINATIONS)
			continue;
		if (candidate_score(each) > (best ? candidate_score(best) : 0))
			best = each;
	}
	return best;
}

/* A function is entered at least as often as those around it, so the innermost few suffice. */
static struct candidate *next_to_watch(struct candidates *candidates)
{
	struct candidate *best = NULL;
	if (count_with(candidates, STANDING_WATCHED) + count_with(candidates, STANDING_SILENT) >=
	    MOST_TRIALS)
		return NULL;
	for (size_t i = 0; i < candidates->count; i++) {
		struct candidate *each = &candidates->items[i];
		if (each->standing == STANDING_QUIET && each->share >= LEAST_WATCHED_SHARE &&
		    (!best || each->depth < best->depth))
			best = each;
	}
	return best;
}

static struct move put_on_trial(struct candidate *candidate, enum standing standing,
				enum move_kind kind)
{
	candidate->standing = standing;
	return (struct move){kind, candidate};
}

static struct move settle_on(struct candidates *candidates, struct candidate *best)
{
	if (!needs_examining(best))
		return (struct move){MOVE_CHOOSE, best};
	candidates->examinations++;
	return put_on_trial(best, STANDING_EXAMINED, MOVE_EXAMINE);
}

struct move candidates_next(struct candidates *candidates)
{
	size_t glances = count_with(candidates, STANDING_GLANCED_AT);
	for (size_t i = 0; i < candidates->count && glances < MOST_TRIALS; i++)
		if (candidates->items[i].standing == STANDING_UNTRIED)
			return put_on_trial(&candidates->items[i], STANDING_GLANCED_AT,
					    MOVE_GLANCE);
	if (glances > 0 || count_with(candidates, STANDING_EXAMINED) > 0)
		return (struct move){.kind = MOVE_WAIT};

	struct candidate *best = best_of(candidates), *quiet = next_to_watch(candidates);
	if (best && candidate_score(best) >= GOOD_SCORE)
		return settle_on(candidates, best);
	if (quiet)
		return put_on_trial(quiet, STANDING_WATCHED, MOVE_WATCH);
	if (count_with(candidates, STANDING_WATCHED) > 0)
		return (struct move){.kind = MOVE_WAIT};
	return best ? settle_on(candidates, best) : (struct move){.kind = MOVE_GIVE_UP};
}

enum tenure candidate_review(const struct candidate *chosen, struct tenure_span spent,
			     int64_t patience_ns)
{
	double busy_ns = (double)spent.busy_ns, most_ns = LAPSE_FACTOR * chosen->busy_ns_per_visit;
	if (spent.busy_ns < patience_ns || busy_ns < most_ns)
		return TENURE_UNDECIDED;
	bool is_busy = busy_ns > BUSY_SHARE * (double)spent.real_ns;
	return is_busy && busy_ns > most_ns * (double)spent.visits ? TENURE_LAPSED : TENURE_RENEWED;
}
