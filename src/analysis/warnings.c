#include "analysis/warnings.h"

#include <string.h>

#include "analysis/ranking.h"

#define LARGE_SHARE 0.2
#define LARGE_STOLEN_SHARE 0.05
#define WANTED_WIDTH 0.1
/* A merge of thousands of runs must not bury the results. */
#define MOST_OF_A_KIND 8

void warn(struct analysis *analysis, const char *kind, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *message = xvasprintf(format, args);
	va_end(args);
	size_t alike = 0;
	ARRAY_EACH(warning, &analysis->warnings)
		if (strcmp(warning->kind, kind) == 0 &&
		    (++alike == MOST_OF_A_KIND || strcmp(warning->message, message) == 0))
			return;
	ARRAY_PUSH(&analysis->warnings, (struct warning){xstrdup(kind), TAKE(message)});
}

static void warn_of_point(struct analysis *analysis, const struct point_summary *summary)
{
	const char *name = summary->point->name;
	if (summary->pace == PACE_EXTERNAL)
		warn(analysis, "externally-paced",
		     "The rate of %s is set from outside, by a client or a timer: it stayed the "
		     "same "
		     "when the whole program was held back. No line can raise it. Measure a "
		     "latency "
		     "scope instead (--begin and --end), or raise the load.",
		     name);
	if (summary->pace == PACE_MAYBE_EXTERNAL)
		warn(analysis, "maybe-externally-paced",
		     "The rate of %s may be set from outside, at least in part: holding the whole "
		     "program back lowered it only %.0f%% as much as expected, in %zu probes. Its "
		     "gains may be too high. Record for longer, or measure a latency scope "
		     "(--begin "
		     "and --end).",
		     name, 100 * MAX(summary->probe_response, 0), summary->probes);
	if (summary->point->guessed)
		warn(analysis, "guessed-progress-point",
		     "The progress point %s was guessed. If it is not your unit of work, name one "
		     "with --progress.",
		     name);
	if (summary->visits == 0 && analysis->results.count > 0)
		warn(analysis, "idle-point", "The point %s was not reached in any experiment.",
		     name);
}

static void warn_of_drops(struct analysis *analysis)
{
	double lost = 0, impossible = 0;
	ARRAY_EACH(run, &analysis->runs) {
		lost += (*run)->totals.dropped_experiments;
		impossible += (double)(*run)->impossible_count;
	}
	if (impossible > 0)
		warn(analysis, "dropped-experiments",
		     "Dropped %.0f experiment%s with impossible values, such as a negative "
		     "duration.",
		     impossible, plural(impossible));
	if (lost > 0)
		warn(analysis, "dropped-experiments",
		     "Dropped %.0f experiment%s during which samples were lost. A longer --period "
		     "loses fewer.",
		     lost, plural(lost));
	size_t damaged = analysis->profile->damaged_lines;
	if (damaged > 0)
		warn(analysis, "damaged-lines", "Skipped %zu damaged line%s, the first at %s.",
		     damaged, plural((double)damaged), analysis->profile->first_damage);
}

static void warn_of_blind_spots(struct analysis *analysis)
{
	double kernel = 0, waits = 0;
	ARRAY_EACH(run, &analysis->runs) {
		kernel = fmax(kernel, (*run)->totals.unseen_kernel_share);
		waits = fmax(waits, (*run)->totals.unattributed_wait_share);
	}
	if (kernel >= LARGE_SHARE)
		warn(analysis, "unseen-kernel-time",
		     "%.0f%% of the processor time was in the kernel and could not be sampled, so "
		     "lines that make system calls or page faults look cheaper than they are. "
		     "Record "
		     "as root or with CAP_PERFMON to see it.",
		     100 * kernel);
	if (waits >= LARGE_SHARE)
		warn(analysis, "unattributed-waits",
		     "%.0f%% of the time waited could not be traced to a line, so waits may be "
		     "missing or look shorter than they are. Record as root to see more.",
		     100 * waits);
}

static void warn_of_host(struct analysis *analysis)
{
	double stolen = 0;
	ARRAY_EACH(run, &analysis->runs)
		stolen = fmax(stolen, (*run)->totals.stolen_share);
	if (stolen >= LARGE_STOLEN_SHARE)
		warn(analysis, "stolen-time",
		     "The host of this virtual machine kept %.0f%% of its processor time from it, "
		     "which can make gains wrong by much more than their intervals. Record again "
		     "when the host is less busy.",
		     100 * stolen);
}

static void warn_of_builds(struct analysis *analysis)
{
	const struct run *first = analysis->runs.items[0], *other = NULL;
	size_t repeated = 0;
	ARRAY_EACH(run, &analysis->profile->runs) {
		repeated += run->repeated;
		other = run->build_id != first->build_id ? run : other;
	}
	size_t left_out = analysis->profile->runs.count - analysis->runs.count - repeated;
	if (other && left_out > 0)
		warn(analysis, "different-builds",
		     "This covers build %.12s only, and leaves out %zu run%s of a different build, "
		     "such as %.12s. Choose with 'coztrace report --build ID', or pool them with "
		     "--build all.",
		     first->build_id, left_out, plural((double)left_out), other->build_id);
	else if (other)
		warn(analysis, "different-builds",
		     "Runs of different builds are pooled, such as %.12s and %.12s. A line number "
		     "may not mean the same code in each.",
		     first->build_id, other->build_id);
	if (repeated > 0)
		warn(analysis, "repeated-runs", "Counted %zu run%s once that the files hold again.",
		     repeated, plural((double)repeated));
}

static char *rough_time(double time_ns)
{
	double seconds = time_ns / SECOND;
	if (seconds < 100)
		return xasprintf("%.0f s", seconds < 10 ? ceil(seconds) : 5 * ceil(seconds / 5));
	return seconds < 6000 ? xasprintf("%.0f min", ceil(seconds / 60))
			      : xasprintf("%.0f h", ceil(seconds / 3600));
}

/* An interval narrows with the square root of the experiments. */
static void warn_of_thin_support(struct analysis *analysis)
{
	const struct result *best = &analysis->results.items[0];
	const struct interval *gain = &best->quote.gain;
	double factor = square((gain->high - gain->low) / WANTED_WIDTH);
	if (best->support == SUPPORT_INSUFFICIENT)
		factor = fmax(factor, 2.0 * LEAST_EXPERIMENTS / (double)best->experiments);
	if (!(factor > 1) || best->point->pace == PACE_EXTERNAL)
		return;
	double more = MAX(factor - 1, 0.25);
	AUTO_FREE char *amount =
		analysis->runs.items[0]->end_to_end
			? xasprintf("%.0f", ceil(more * (double)analysis->experiments))
			: rough_time(more * analysis->time_ns);
	warn(analysis, "thin-support",
	     "The evidence is thin. About %s more %s would narrow the first line's interval to "
	     "10 points; further runs add to the same profile.",
	     amount, analysis->runs.items[0]->end_to_end ? "runs" : "of recording");
}

static void warn_of_spread_cost(struct analysis *analysis)
{
	bool in_doubt = false;
	ARRAY_EACH(result, &analysis->results) {
		if (result->verdict == VERDICT_GAIN || result->site->whole_function)
			return;
		in_doubt |= result->verdict == VERDICT_UNCLEAR;
	}
	if (in_doubt && analysis->hot.count > 0 && analysis->hot.items[0].share < LARGE_SHARE)
		warn(analysis, "spread-cost",
		     "The time is spread over many lines. Whole functions may show a gain sooner: "
		     "record with --by function, to a new profile.");
}

void warnings_collect(struct analysis *analysis)
{
	if (analysis->results.count == 0)
		explain_emptiness(analysis);
	if (analysis->runs.count == 0)
		return;
	ARRAY_EACH(summary, &analysis->points)
		warn_of_point(analysis, summary);
	warn_of_builds(analysis);
	warn_of_drops(analysis);
	warn_of_blind_spots(analysis);
	warn_of_host(analysis);
	ARRAY_EACH(run, &analysis->runs)
		ARRAY_EACH(notice, &(*run)->totals.notices)
			warn(analysis, notice->kind, "%s", notice->message);
	warn_of_spread_cost(analysis);
	if (analysis->results.count > 0)
		warn_of_thin_support(analysis);
}
