#include "guess/examination.h"

#define LEAD_IN_NS (10 * MILLISECOND)
#define STRETCH_NS (100 * MILLISECOND)

/* Caches and the machine's drift move the time per visit too, but by less than this. */
#define TOLERATED_FACTOR 1.5
#define CONCURRING_FACTOR 1.35
#define WORKHORSE_SHARE 0.6
#define SERVING_SHARE 0.1

enum {
	FEWEST_VISITS = 4,
	AMPLE_VISITS = 12,
	FEWEST_TO_SHOW_BATCHES = 20,
	FEWEST_IO_CALLS = 8,
	PATIENCE_IN_VISITS = 40,
	SIGNIFICANT_SQUARE = 9, /* of a z-score */
};

/*
 * Time that a virtual machine loses to its host may pass for processor time, but yields few
 * samples. Samples are coarser, so they only have to concur.
 */
static bool takes_longer_per_visit(const struct evidence *a, const struct evidence *b)
{
	double visits_ratio = (double)a->visits / (double)b->visits;
	return (double)a->spent.busy_ns >
		       TOLERATED_FACTOR * visits_ratio * (double)b->spent.busy_ns &&
	       (double)a->samples >= CONCURRING_FACTOR * visits_ratio * (double)b->samples;
}

/* A server that polls spends less time per request when it is slowed, since it idles less. */
static bool may_be_timer(const struct candidate *candidate)
{
	return candidate->share <
	       (candidate_agrees_with_bytes(candidate) ? SERVING_SHARE : WORKHORSE_SHARE);
}

static enum standing judge_all_slowed(const struct candidate *candidate,
				      const struct evidence *free, const struct evidence *slowed)
{
	if (takes_longer_per_visit(free, slowed) && may_be_timer(candidate))
		return STANDING_TIMER;
	if (takes_longer_per_visit(slowed, free) && free->visits >= FEWEST_TO_SHOW_BATCHES)
		return STANDING_BATCH;
	return STANDING_SOUND;
}

/* The share of its own threads' time that is spent on something else. */
static double rest_share(const struct evidence *seen)
{
	return 1 - (double)seen->inside_samples / (double)seen->member_samples;
}

/* A function that spins inside, and is entered once for each wait, is no spinner. */
static bool fills_the_wait(const struct evidence *free, const struct evidence *slowed)
{
	double before = (double)free->member_samples, after = (double)slowed->member_samples;
	if (before == 0 || after == 0 ||
	    TOLERATED_FACTOR * (double)slowed->visits / after < (double)free->visits / before)
		return false;
	double fall = rest_share(free) - rest_share(slowed);
	double mean = (rest_share(free) * before + rest_share(slowed) * after) / (before + after);
	return fall > rest_share(free) / 3 &&
	       fall * fall > SIGNIFICANT_SQUARE * mean * (1 - mean) * (1 / before + 1 / after);
}

static bool outruns_the_bytes(const struct evidence *free, const struct evidence *slowed)
{
	for (size_t direction = 0; direction < DIRECTIONS; direction++) {
		double before = (double)free->spent.bytes[direction] / (double)free->visits;
		double after = (double)slowed->spent.bytes[direction] / (double)slowed->visits;
		if (before > 0 && 2 * after > before)
			return false;
	}
	return free->spent.io_calls >= FEWEST_IO_CALLS;
}

static enum standing judge_others_slowed(const struct evidence *free, const struct evidence *slowed)
{
	if (fills_the_wait(free, slowed))
		return STANDING_SPINNER;
	return outruns_the_bytes(free, slowed) ? STANDING_DETACHED : STANDING_SOUND;
}

/* STANDING_EXAMINED means that another stretch is to come. */
static enum standing end_stretch(struct examination *examination, struct candidate *candidate,
				 const struct trial *trial)
{
	struct evidence seen = trial_evidence(trial);
	if (examination->slowing == SLOWING_OTHERS)
		return judge_others_slowed(&examination->free, &seen);
	if (examination->slowing == SLOWING_NONE) {
		examination->free = seen;
		candidate_measure(candidate, trial);
	} else {
		enum standing standing = judge_all_slowed(candidate, &examination->free, &seen);
		if (standing != STANDING_SOUND || !evidence_shows_others(&examination->free))
			return standing;
	}
	examination->slowing++;
	return STANDING_EXAMINED;
}

static enum standing confirmed(struct examination *examination, enum standing standing)
{
	if (standing == STANDING_SOUND || standing == STANDING_EXAMINED || examination->repeated)
		return standing;
	examination->repeated = true;
	examination->slowing = SLOWING_NONE;
	return STANDING_EXAMINED;
}

static bool stage_is_over(const struct examination *examination, const struct trial *trial)
{
	if (!examination->measuring)
		return trial->beat && trial_age_ns(trial) >= LEAD_IN_NS;
	return trial->beat && trial_age_ns(trial) >= STRETCH_NS &&
	       trial->seen.visits >=
		       CLAMP(examination->free.visits / 4, FEWEST_VISITS, AMPLE_VISITS);
}

bool examination_follow(struct examination *examination, struct candidate *candidate,
			struct trial *trial)
{
	double patience_ns = SECOND * (1 + PATIENCE_IN_VISITS / candidate->per_second);
	if (trial_is_ruinous(trial)) {
		candidate->standing = STANDING_TOO_RAPID;
	} else if (stage_is_over(examination, trial)) {
		if (examination->measuring)
			candidate->standing =
				confirmed(examination, end_stretch(examination, candidate, trial));
		examination->measuring = !examination->measuring;
		trial_restart(trial);
	} else if ((double)trial_age_ns(trial) > patience_ns) {
		candidate->standing = STANDING_SILENT;
	}
	return candidate->standing != STANDING_EXAMINED;
}
