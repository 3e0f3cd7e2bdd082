#include "report/wording.h"

#include <string.h>

#include "analysis/warnings.h"
#include "base/text.h"

const char *kind_name(const struct profile_site *site)
{
	return site->wait ? "wait" : "cpu";
}

const char *metric_name(const struct profile_point *point)
{
	return point->latency ? "latency" : "throughput";
}

const char *support_name(enum support support)
{
	static const char *const names[] = {[SUPPORT_INSUFFICIENT] = "insufficient",
					    [SUPPORT_PARTIAL] = "partial",
					    [SUPPORT_COMPLETE] = "complete"};
	return names[support];
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {[VERDICT_UNCLEAR] = "unclear",
					    [VERDICT_GAIN] = "gain",
					    [VERDICT_NO_GAIN] = "no-gain",
					    [VERDICT_CONTENTION] = "contention"};
	return names[verdict];
}

char *time_text(double time_ns)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	size_t unit = 0;
	for (; time_ns >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
		time_ns /= 1000;
	return xasprintf("%.*f %s", (time_ns < 99.95) + (time_ns < 9.995), time_ns, units[unit]);
}

char *lineless_binary(const struct profile_site *site)
{
	size_t whole = strlen(site->location),
	       name = site->function ? strlen(site->function) : whole;
	if (name >= whole || site->location[whole - name - 1] != ':' ||
	    strcmp(site->location + whole - name, site->function) != 0)
		return NULL;
	return xasprintf("%.*s", (int)(whole - name - 1), site->location);
}

static char *subject_text(const struct profile_site *site)
{
	const char *place = base_name(site->location);
	if (site->wait)
		return xasprintf("the wait%s%s at %s", site->call ? " in " : "",
				 site->call ? site->call : "", place);
	AUTO_FREE char *binary = lineless_binary(site);
	if (site->whole_function && site->function)
		return xasprintf("%s (%s)", site->function, binary ?: place);
	return xstrdup(place);
}

/* A point that is named after its place needs no folders. */
static const char *short_name(const struct profile_point *point)
{
	const char *name = base_name(point->name), *colon = strrchr(name, ':');
	uint64_t line;
	return colon && parse_u64(colon + 1, &line) ? name : point->name;
}

/* A scope that was given no name is called after its metric. */
static char *metric_of(const char *metric, const struct profile_point *point)
{
	bool nameless = strcmp(point->name, metric_name(point)) == 0;
	return nameless ? xstrdup(metric) : xasprintf("%s of %s", metric, short_name(point));
}

static char *finding_text(const struct result *result)
{
	const struct profile_point *point = result->point->point;
	struct interval gain = result->quote.gain;
	int places = gain.value < 0.05 || gain.high - gain.low < 0.02;
	AUTO_FREE char *subject = subject_text(result->site);
	AUTO_FREE char *latency = metric_of("the latency", point);
	return xasprintf(
		"If %s were %.0f%% %s, %s would %s by %.*f%% (%.*f to %.*f%%)%s.", subject,
		100 * result->quote.line_speedup, result->site->wait ? "shorter" : "faster",
		point->latency ? latency : short_name(point), point->latency ? "fall" : "speed up",
		places, 100 * gain.value, places, 100 * gain.low, places, 100 * gain.high,
		result->point->pace == PACE_MAYBE_EXTERNAL ? ", unless its rate is set from outside"
							   : "");
}

char *headline(const struct analysis *analysis)
{
	if (analysis->results.count == 0)
		return xstrdup(analysis->warnings.items[0].message);
	const struct result *best = &analysis->results.items[0];
	if (best->verdict == VERDICT_GAIN)
		return finding_text(best);
	if (best->point->pace == PACE_EXTERNAL)
		return xasprintf("No line can speed up %s, because its rate is set from outside.",
				 short_name(best->point->point));
	if (best->support == SUPPORT_INSUFFICIENT)
		return xstrdup("There are too few experiments yet to say which line matters.");
	ARRAY_EACH(result, &analysis->results)
		if (result->verdict == VERDICT_UNCLEAR && result->support != SUPPORT_INSUFFICIENT)
			return xstrdup("No line has shown a clear gain yet.");
	return xstrdup(
		"None of the lines that were tested enough would speed up the program much.");
}

char *coverage_text(const struct analysis *analysis)
{
	AUTO_FREE char *time = time_text(analysis->time_ns);
	return xasprintf("%zu experiment%s in %zu run%s, %s", analysis->experiments,
			 plural((double)analysis->experiments), analysis->runs.count,
			 plural((double)analysis->runs.count), time);
}

char *point_text(const struct point_summary *summary)
{
	const struct profile_point *point = summary->point;
	AUTO_FREE char *title = metric_of(point->latency ? "Latency" : "Throughput", point);
	if (!(summary->baseline_cost_ns > 0))
		return TAKE(title);
	AUTO_FREE char *time = time_text(summary->baseline_cost_ns);
	double rate = SECOND / summary->baseline_cost_ns;
	if (point->latency)
		return xasprintf("%s: %s", title, time);
	if (rate < 2)
		return xasprintf("%s: one visit in %s", title, time);
	return xasprintf("%s: %.*f visits a second", title, rate < 100, rate);
}

static char *verdict_note(const struct result *result)
{
	if (result->point->pace == PACE_EXTERNAL)
		return xstrdup("");
	if (result->support == SUPPORT_INSUFFICIENT)
		return xasprintf("only %zu experiment%s", result->experiments,
				 plural((double)result->experiments));
	if (result->verdict == VERDICT_CONTENTION)
		return xstrdup("contention: making this faster would slow the program");
	if (result_is_hot_but_useless(result))
		return xasprintf("%s, but the program does not wait for it",
				 result->site->wait ? "long" : "hot");
	if (!isnan(result->level_gain))
		return xasprintf(
			"gains up to about %.0f%%, at %.0f%% faster; then another thread limits",
			100 * result->level_gain, 100 * result->level_from);
	return xstrdup("");
}

char *result_note(const struct result *result)
{
	AUTO_FREE char *note = verdict_note(result);
	if (result->phase_share >= 1 || result->support == SUPPORT_INSUFFICIENT)
		return TAKE(note);
	return xasprintf("%s%sscaled to the %.0f%% of the run in which it is active", note,
			 *note ? "; " : "", MAX(100 * result->phase_share, 1));
}

struct shown shown_results(const struct analysis *analysis, size_t top)
{
	AUTO_FREE size_t *counts = xcalloc(analysis->points.count, sizeof *counts);
	struct shown shown = {0};
	ARRAY_EACH(result, &analysis->results)
		if (counts[result->point - analysis->points.items]++ < top)
			ARRAY_PUSH(&shown, result);
	return shown;
}
