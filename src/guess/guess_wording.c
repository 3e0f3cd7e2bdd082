#include "guess/guess_wording.h"

#include "guess/guess.h"

#include "base/message.h"
#include "base/order.h"
#include "base/text.h"

#define BARE_FORMAT                                                                            \
	"%s has neither line tables nor symbols, so its time cannot be put down to its code: " \
	"build it with -g and do not strip it, install its debug package, or set DEBUGINFOD_URLS"
#define SAFE_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:+/-"

enum {
	RUNNERS_UP = 3,
	REJECTIONS_NAMED = 4,
	SAMPLES_WORTH_A_WORD = 100,
};

void guess_tell_bare(const char *path)
{
	say(BARE_FORMAT, base_name(path));
}

/* NULL for a candidate that is still in the running. */
static const char *objection_to(enum standing standing)
{
	switch (standing) {
	case STANDING_QUIET:
	case STANDING_SILENT:
		return "entered too seldom";
	case STANDING_TOO_RAPID:
		return "too rapid to count";
	case STANDING_TIMER:
		return "follows a clock";
	case STANDING_BATCH:
		return "does a varying batch of work";
	case STANDING_SPINNER:
		return "spins";
	case STANDING_DETACHED:
		return "runs on while input and output stall";
	case STANDING_UNTRIED:
	case STANDING_GLANCED_AT:
	case STANDING_WATCHED:
	case STANDING_EXAMINED:
	case STANDING_PLAUSIBLE:
	case STANDING_SOUND:
	case STANDING_UNUSABLE:
		break;
	}
	return NULL;
}

static const struct nominee *nominee_of(const struct guess *guess,
					const struct candidate *candidate)
{
	return &guess->nominees[candidate - guess->candidates.items];
}

static int decimals_for(double value)
{
	return value < 10;
}

static char *describe(const struct candidate *candidate)
{
	double cost_percent = 100 * candidate->cost;
	return xasprintf(
		"%.*f visits/s, on %.0f%% of the stacks%s; counting costs %.*f%%",
		decimals_for(candidate->per_second), candidate->per_second, 100 * candidate->share,
		candidate_agrees_with_bytes(candidate) ? ", in step with the bytes read or written"
						       : "",
		decimals_for(cost_percent), cost_percent);
}

void guess_tell_trial(const struct guess *guess, const struct candidate *candidate)
{
	const char *function = nominee_of(guess, candidate)->function;
	const char *objection = objection_to(candidate->standing);
	AUTO_FREE char *facts = describe(candidate);
	if (objection)
		say_detail("tried %s: %s", function, objection);
	else
		say_detail("tried %s: %s; score %.2f", function, facts, candidate_score(candidate));
}

/* Rejections for how a function behaves say more than those for how seldom it is entered. */
static int by_interest(const void *left, const void *right)
{
	const struct candidate *a = *(const struct candidate *const *)left;
	const struct candidate *b = *(const struct candidate *const *)right;
	return ORDER(candidate_score(b), candidate_score(a))
		       ?: ORDER(b->standing, a->standing)
				  ?: ORDER(a, b);
}

static char *list_named(const struct guess *guess, const struct candidate *except, bool rejected,
			size_t most)
{
	ARRAY(const struct candidate *) listed = {0};
	for (size_t i = 0; i < guess->candidates.count; i++) {
		const struct candidate *each = &guess->candidates.items[i];
		if (each != except && each->has_name &&
		    (rejected ? objection_to(each->standing) != NULL
			      : each->standing == STANDING_PLAUSIBLE ||
					each->standing == STANDING_SOUND))
			ARRAY_PUSH(&listed, each);
	}
	ARRAY_SORT(&listed, by_interest);
	char *text = NULL;
	for (size_t i = 0; i < MIN(listed.count, most); i++) {
		const struct candidate *each = listed.items[i];
		AUTO_FREE char *before = text;
		AUTO_FREE char *rate =
			xasprintf("%.*f/s", decimals_for(each->per_second), each->per_second);
		text = xasprintf("%s%s%s (%s)", before ?: "", before ? ", " : "",
				 nominee_of(guess, each)->function,
				 objection_to(each->standing) ?: rate);
	}
	ARRAY_FREE(&listed);
	return text;
}

char *guess_list_rejections(const struct guess *guess)
{
	return list_named(guess, NULL, true, REJECTIONS_NAMED);
}

void guess_tell_choice(const struct guess *guess, const struct candidate *chosen)
{
	const char *place = guess->chosen.place;
	const char *quote = place && place[strspn(place, SAFE_IN_SHELL)] ? "'" : "";
	AUTO_FREE char *facts = describe(chosen);
	AUTO_FREE char *others = list_named(guess, chosen, false, RUNNERS_UP);
	AUTO_FREE char *rejections = list_named(guess, chosen, true, REJECTIONS_NAMED);
	say("guessed the progress point %s\n  %s", nominee_of(guess, chosen)->spot.description,
	    facts);
	if (others)
		say("  runners-up: %s", others);
	if (rejections)
		say("  rejected: %s", rejections);
	if (place)
		say("  to keep it, pass --progress %s%s%s", quote, place, quote);
}

void guess_tell_failure(const char *rejections)
{
	say("no function qualifies as a progress point so far%s%s\nstill looking; or " GUESS_REMEDY,
	    rejections ? ": " : "", rejections ?: "");
}

void guess_tell_none(struct guess *guess)
{
	uint64_t named_samples = guess->census.samples + guess->last_census.samples;
	if (guess->failures > 0)
		run_notice(guess->status, "no-progress-point",
			   "no function qualified as a progress point%s%s; " GUESS_REMEDY,
			   guess->rejections ? ": " : "", guess->rejections ?: "");
	else if (guess->bare_samples >= MAX(named_samples, SAMPLES_WORTH_A_WORD))
		run_notice(guess->status, "no-debug-information", BARE_FORMAT,
			   base_name(guess->bare_path));
	else if (guess->experiments->site_times.total >= SAMPLES_WORTH_A_WORD)
		run_notice(guess->status, "no-progress-point",
			   "the recording ended before a progress point could be "
			   "guessed; " GUESS_REMEDY);
}
