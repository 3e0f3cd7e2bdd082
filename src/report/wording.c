#include "report/wording.h"

#include <string.h>

#include "base/text.h"
#include "report/analysis/ranking.h"
#include "report/analysis/what_if.h"
#include "report/columns.h"

#define NOTABLE_SHARE 0.15
#define LEAST_PLACE_SHARE 0.02

void text_append(char **text, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *before = *text, *more = xvasprintf(format, args);
	va_end(args);
	*text = xasprintf("%s%s", before, more);
}

const char *kind_name(const struct result *result)
{
	return result_is_elapsed(result)    ? "elapsed"
	       : result_is_lock(result)     ? "lock"
	       : result_is_resource(result) ? "resource"
	       : result->site->wait         ? "wait"
					    : "cpu";
}

const char *basis_name(enum basis basis)
{
	static const char *const names[] = {[BASIS_EXPERIMENTS] = "experiments",
					    [BASIS_TRACE] = "trace",
					    [BASIS_BOTH] = "both"};
	return names[basis];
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

static const char *site_name(const struct profile_site *site)
{
	return site->whole_function && site->function ? site->function : base_name(site->location);
}

static char *subject_text(const struct result *result, enum view view)
{
	const struct profile_site *site = result->site;
	const char *place = base_name(site->location);
	if (site->wait)
		return xasprintf("the wait%s%s at %s", site->call ? " in " : "",
				 site->call ? site->call : "", place);
	if (view == VIEW_LOCK)
		return xasprintf("the lock %s%s", site->function ? "at " : "", place);
	if (view == VIEW_RESOURCE)
		return xasprintf("the %s", site->location);
	if (view == VIEW_PEER)
		return xstrdup(site->location);
	if (result_is_elapsed(result))
		return xasprintf("%s, with its waits,", site->function);
	if (view == VIEW_PATH && result->subject->parent)
		return xasprintf("%s, as %s calls it,", site->function,
				 result->subject->parent->site.function);
	AUTO_FREE char *binary = lineless_binary(site);
	if (site->whole_function && site->function && strcmp(site->function, place) != 0)
		return xasprintf("%s (%s)", site->function, binary ?: place);
	if (view == VIEW_THREAD || view == VIEW_PROCESS || view == VIEW_BINARY)
		return xasprintf("the %s %s", view_name(view), site->location);
	if (result->subject && site->function && !ends_with(place, site->function))
		return xasprintf("%s (in %s)", place, site->function);
	return xstrdup(place);
}

static bool is_named_after_line(const struct profile_point *point)
{
	const char *colon = strrchr(base_name(point->name), ':');
	uint64_t line;
	return colon && parse_u64(colon + 1, &line);
}

static const char *short_name(const struct profile_point *point)
{
	return is_named_after_line(point) ? base_name(point->name) : point->name;
}

/* A scope that was given no name is called after its metric. */
static char *metric_of(const char *metric, const struct profile_point *point)
{
	bool nameless = strcmp(point->name, metric_name(point)) == 0;
	return nameless ? xstrdup(metric) : xasprintf("%s of %s", metric, short_name(point));
}

/* "the latency", "the median latency" or "the 99.9th percentile of the latency" */
static char *latency_name(const struct point_summary *summary)
{
	double percent = 100 * summary->quantile;
	long whole = fabs(percent - round(percent)) < 1e-9 ? lround(percent) : 0;
	long last = whole / 10 == 1 ? 0 : whole % 10;
	AUTO_FREE char *tail = xasprintf("the %g%s percentile of the latency", percent,
					 last == 1   ? "st"
					 : last == 2 ? "nd"
					 : last == 3 ? "rd"
						     : "th");
	return metric_of(percent == 0  ? "the latency"
			 : whole == 50 ? "the median latency"
				       : tail,
			 &summary->point);
}

char *cost_name(const struct point_summary *summary)
{
	if (summary->point.latency)
		return latency_name(summary);
	return summary->whole_run
		       ? xstrdup("the whole run")
		       : xasprintf("the time for a visit to %s", short_name(&summary->point));
}

char *rate_text(double time_ns)
{
	double rate = SECOND / time_ns, unit = pow(10, MAX(floor(log10(rate)) - 2, 0));
	return xasprintf("%.*f", (rate < 99.95) + (rate < 9.995),
			 rate < 1000 ? rate : unit * round(rate / unit));
}

char *cost_text(const struct point_summary *summary, double time_ns)
{
	if (summary->point.latency || summary->whole_run)
		return time_ns > 0 ? time_text(time_ns) : xstrdup("0");
	return time_ns > 0 ? rate_text(time_ns) : xstrdup("any");
}

static bool is_rate(const struct point_summary *summary)
{
	return !summary->point.latency && !summary->whole_run;
}

/* A unit that both have is given once. */
static void write_range(struct outcome *outcome, const char *from, const char *to)
{
	const char *unit = strchr(from, ' ');
	size_t length = unit && ends_with(to, unit) ? (size_t)(unit - from) : strlen(from);
	snprintf(outcome->range, sizeof outcome->range, "%.*s to %s", (int)length, from, to);
}

static struct outcome outcome_from(const struct point_summary *summary, double before_ns,
				   struct interval gain)
{
	struct outcome outcome = {0};
	if (!(before_ns > 0 && gain.value < 1) || strcmp(summary->point.name, WORK_POINT) == 0) {
		snprintf(outcome.after, sizeof outcome.after, "%.0f%% less time", 100 * gain.value);
		if (!isnan(gain.low))
			snprintf(outcome.range, sizeof outcome.range, "%.0f to %.0f%%",
				 100 * gain.low, 100 * gain.high);
		return outcome;
	}
	AUTO_FREE char *before = cost_text(summary, before_ns);
	AUTO_FREE char *after = cost_text(summary, before_ns * (1 - gain.value));
	snprintf(outcome.before, sizeof outcome.before, "%s", before);
	snprintf(outcome.after, sizeof outcome.after, "%s", after);
	if (isnan(gain.low))
		return outcome;
	AUTO_FREE char *worst = cost_text(summary, before_ns * (1 - gain.low));
	AUTO_FREE char *best = cost_text(summary, before_ns * (1 - gain.high));
	write_range(&outcome, is_rate(summary) ? worst : best, is_rate(summary) ? best : worst);
	return outcome;
}

struct outcome outcome_of(const struct point_summary *summary, struct interval gain)
{
	return outcome_from(summary, summary->baseline_cost_ns, gain);
}

char *aim_text(const struct point_summary *summary)
{
	const struct profile_point *point = &summary->point;
	if (summary->whole_run)
		return xstrdup("For a shorter run");
	if (point_is_requests(point) && summary->quantile == 0)
		return xstrdup("For a lower mean latency");
	if (point->latency) {
		AUTO_FREE char *latency = latency_name(summary);
		return xasprintf("For a lower %s", latency + strlen("the "));
	}
	if (strcmp(point->name, WORK_POINT) == 0)
		return xstrdup("For the same work in less time");
	bool is_replies = strcmp(point->name, REPLIES_NAME) == 0;
	return xasprintf("For more %s%s a second", is_replies ? "" : "visits to ",
			 short_name(point));
}

char *useless_text(const struct result *result)
{
	AUTO_FREE char *bare = bare_function_name(site_name(result->site));
	AUTO_FREE char *name = short_function(bare, PAGE_WIDTH / 2);
	return xasprintf("Not worth it: %s, although it has %.0f%% of the samples.", name,
			 100 * result->sample_share);
}

/* "by 20% (17 to 23%)" */
static char *share_text(struct interval gain)
{
	int places = gain.value < 0.05 || gain.high - gain.low < 0.02;
	char *text = xasprintf("by %.*f%%", places, 100 * fabs(gain.value));
	if (!isnan(gain.low))
		text_append(&text, " (%.*f to %.*f%%)", places, 100 * gain.low, places,
			    100 * gain.high);
	return text;
}

/*
 * `cause` is what was made faster. Where the point is named after that, its name would say nothing.
 * A rate is given without a percentage, since a gain of 50% doubles it.
 */
static char *effect_text(const struct point_summary *summary, const char *cause, double before_ns,
			 struct interval gain, const char *doubt)
{
	const struct profile_point *point = &summary->point;
	AUTO_FREE char *name = strstr(cause, short_name(point)) ? xstrdup("the program")
			       : is_named_after_line(point)
				       ? xasprintf("progress at %s", short_name(point))
				       : xstrdup(point->name);
	AUTO_FREE char *latency = latency_name(summary);
	struct outcome outcome = outcome_from(summary, before_ns, gain);
	bool differs = *outcome.before && strcmp(outcome.before, outcome.after) != 0;
	bool loss = gain.value <= -0.0005;
	AUTO_FREE char *share =
		share_text(loss ? (struct interval){-gain.value, -gain.high, -gain.low} : gain);
	char *text = summary->whole_run
			     ? xasprintf("the whole run would %s", loss ? "lengthen" : "shorten")
		     : point->latency
			     ? xasprintf("%s would %s", latency, loss ? "rise" : "fall")
			     : xasprintf("%s would %s", name, loss ? "slow down" : "speed up");
	if (!differs)
		text_append(&text, " %s", share);
	else if (!is_rate(summary))
		text_append(&text, " %s, from %s to %s", share, outcome.before, outcome.after);
	else
		text_append(&text, " from %s to %s a second%s%s%s", outcome.before, outcome.after,
			    *outcome.range ? " (" : "", outcome.range, *outcome.range ? ")" : "");
	text_append(&text, "%s",
		    summary->pace == PACE_MAYBE_EXTERNAL ? ", unless its rate is set from outside"
		    : doubt                              ? ", but that is unverified"
							 : "");
	return text;
}

static char *finding_text(const struct result *result, enum view view)
{
	AUTO_FREE char *subject = subject_text(result, view);
	AUTO_FREE char *effect =
		effect_text(result->point, subject, result->point->baseline_cost_ns,
			    result->quote.gain, result->doubt);
	if (view == VIEW_LOCK)
		return xasprintf("If %s were held for %.0f%% less time, %s.", subject,
				 100 * result->quote.line_speedup, effect);
	if (view == VIEW_PEER)
		return xasprintf("If %s answered %.0f%% sooner, %s.", subject,
				 100 * result->quote.line_speedup, effect);
	if (view == VIEW_RESOURCE)
		return xasprintf(
			result->subject->resource.type == TYPE_OUTSIDE
				? "If %s were %.0f%% shorter, %s."
				: "If the same work kept %s busy for %.0f%% less time, %s.",
			subject, 100 * result->quote.line_speedup, effect);
	return xasprintf("If %s were %.0f%% %s, %s.", subject, 100 * result->quote.line_speedup,
			 result->site->wait ? "shorter" : "faster", effect);
}

char *joint_effect_text(const struct joint_gain *joint, const char *cause)
{
	const struct point_summary *summary = joint->point;
	return effect_text(summary, cause, summary->recorded_cost_ns ?: summary->baseline_cost_ns,
			   joint->gain, joint->doubt);
}

/* The caller frees each. */
static struct words list_conditions(const struct question *question)
{
	const struct system_change *system = &question->system;
	struct words clauses = {0};
	ARRAY_EACH(change, &question->changes) {
		double percent = 100 * change->speedup;
		const char *verb = clauses.count == 0 ? " were" : "";
		ARRAY_PUSH(&clauses,
			   starts_with(change->place, PEER_PREFIX)
				   ? xasprintf("%s answered %g%% sooner",
					       change->place + strlen(PEER_PREFIX), percent)
				   : xasprintf("%s%s %g%% faster", change->place, verb, percent));
	}
	if (system->processors > 0)
		ARRAY_PUSH(&clauses, xasprintf("it ran on %g processor%s", system->processors,
					       plural(system->processors)));
	ARRAY_EACH(pool, &system->pools)
		ARRAY_PUSH(&clauses, xasprintf("the pool of %s had %u", pool->place, pool->size));
	ARRAY_EACH(lock, &system->without)
		ARRAY_PUSH(&clauses, xasprintf("nobody waited for %s", *lock));
	if (system->load > 0)
		ARRAY_PUSH(&clauses, xasprintf("the load were %g times as high", system->load));
	return clauses;
}

char *joint_gain_text(const struct analysis *analysis, const struct joint_gain *joint)
{
	struct words clauses = list_conditions(&analysis->question);
	AUTO_FREE char *cause = xstrdup("If");
	for (size_t i = 0; i < clauses.count; i++) {
		AUTO_FREE char *clause = (char *)clauses.items[i];
		text_append(&cause, "%s %s",
			    i == 0                  ? ""
			    : i + 1 < clauses.count ? ","
						    : " and",
			    clause);
	}
	ARRAY_FREE(&clauses);
	AUTO_FREE char *effect = joint_effect_text(joint, cause + 2);
	return xasprintf("%s, %s.", cause, effect);
}

char *limit_text(const struct analysis *analysis)
{
	if (!system_is_changed(&analysis->question.system))
		return xstrdup("");
	if (analysis->limit)
		return xasprintf("The limit is then the %s.", analysis->limit);
	bool has_clients = replay_service(analysis->replays.runs.items->replay)->requests > 0;
	return xstrdup(has_clients ? "Nothing is then full."
				   : "The limit is then its threads, which leave processors idle.");
}

/* A line is the more exact advice, so a function leads only if it is clearly worth more. */
static const struct result *leading_function(const struct analysis *analysis)
{
	const struct result *line = analysis->results.items;
	const struct results *functions = &analysis->further[VIEW_FUNCTION];
	if (analysis->view != VIEW_LINE || functions->count == 0 ||
	    !result_is_own_finding(functions->items))
		return NULL;
	return !result_is_own_finding(line) ||
			       functions->items->quote.gain.low > line->quote.gain.high
		       ? functions->items
		       : NULL;
}

const struct result *headline_result(const struct analysis *analysis)
{
	return analysis->results.count ? leading_function(analysis) ?: analysis->results.items
				       : NULL;
}

static char *no_finding_text(const struct analysis *analysis)
{
	const struct result *best = &analysis->results.items[0];
	const char *noun = view_name(analysis->view);
	bool measured = best->basis == BASIS_EXPERIMENTS;
	if (best->point->pace == PACE_EXTERNAL)
		return xasprintf("No %s can speed up %s, because its rate is set from outside.",
				 noun, short_name(&best->point->point));
	if (best->support == SUPPORT_INSUFFICIENT)
		return xasprintf("There are too few %s yet to say which %s matters.",
				 measured ? "experiments" : "samples", noun);
	if (analysis->fixed_site && best->verdict != VERDICT_UNCLEAR)
		return finding_text(best, analysis->view);
	ARRAY_EACH(result, &analysis->results)
		if (result->verdict == VERDICT_UNCLEAR && result->support != SUPPORT_INSUFFICIENT)
			return xasprintf("No %s has shown a clear gain yet.", noun);
	return xasprintf("No %s%s would speed up the program much.", noun,
			 measured ? " that was tested enough" : "");
}

char *headline(const struct analysis *analysis)
{
	if (analysis->joint_gains.count > 0)
		return joint_gain_text(analysis, analysis->joint_gains.items);
	if (analysis->results.count == 0)
		return xstrdup(analysis->warnings.items[0].message);
	const struct result *function = leading_function(analysis);
	if (function)
		return finding_text(function, VIEW_FUNCTION);
	return analysis->results.items[0].verdict == VERDICT_GAIN
		       ? finding_text(analysis->results.items, analysis->view)
		       : no_finding_text(analysis);
}

static char *basis_text(const struct analysis *analysis)
{
	AUTO_FREE char *time = time_text(analysis->time_ns);
	AUTO_FREE char *runs = xasprintf("%zu run%s, %s", analysis->runs.count,
					 plural((double)analysis->runs.count), time);
	bool traced = analysis->replays.runs.count > 0;
	if (traced && analysis->experiments == 0)
		return xasprintf("the trace of %s, with no experiments", runs);
	return xasprintf("%s%zu experiment%s in %s", traced ? "the trace and " : "",
			 analysis->experiments, plural((double)analysis->experiments), runs);
}

char *coverage_text(const struct analysis *analysis)
{
	AUTO_FREE char *basis = basis_text(analysis);
	if (isnan(analysis->cost_share))
		return TAKE(basis);
	AUTO_FREE char *part = analysis->watched_share < 0.95
				       ? xasprintf(", and traced %.0f%% of the run, in bursts",
						   ceil(100 * analysis->watched_share))
				       : xstrdup("");
	return xasprintf("%s. Recording took about %.0f%% of its time%s", basis,
			 ceil(100 * analysis->cost_share), part);
}

char *point_text(const struct point_summary *summary)
{
	const struct profile_point *point = &summary->point;
	AUTO_FREE char *title =
		summary->whole_run ? xstrdup("The whole run (" WHOLE_RUN_POINT ")")
				   : metric_of(point->latency ? "Latency" : "Throughput", point);
	if (!(summary->baseline_cost_ns > 0))
		return TAKE(title);
	AUTO_FREE char *time = time_text(summary->baseline_cost_ns);
	AUTO_FREE char *place = xasprintf(" at %g%%", 100 * summary->quantile);
	double rate = SECOND / summary->baseline_cost_ns;
	if (point->latency || summary->whole_run)
		return xasprintf("%s%s: %s", title, summary->quantile ? place : "", time);
	if (rate < 2)
		return xasprintf("%s: one visit in %s", title, time);
	return xasprintf("%s: %.*f visits a second", title, rate < 100, rate);
}

double known_quantile(const struct point_summary *summary, double quantile)
{
	bool known = (double)summary->requests.count * (1 - quantile) > 0.999;
	return known ? requests_quantile(&summary->requests, quantile) : NAN;
}

char *percentiles_text(const struct point_summary *summary)
{
	static const double quantiles[] = {0.9, 0.99, 0.999};
	if (isnan(known_quantile(summary, 0.5)))
		return xstrdup("");
	AUTO_FREE char *median = time_text(known_quantile(summary, 0.5)),
		       *text = xasprintf("median %s", median);
	for (size_t i = 0; i < COUNT_OF(quantiles) && !isnan(known_quantile(summary, quantiles[i]));
	     i++) {
		AUTO_FREE char *time = time_text(known_quantile(summary, quantiles[i]));
		text_append(&text, ", %g%% %s", 100 * quantiles[i], time);
	}
	return xasprintf("%s, of %zu requests", text, summary->requests.count);
}

char *lock_places_text(const char *verb, const struct lock_places *places, double all_ns)
{
	char *text = xstrdup("");
	for (size_t i = 0; i < MIN(places->count, MOST_CALLERS); i++) {
		const struct lock_place *place = &places->items[i];
		if (i > 0 && place->time_ns < LEAST_PLACE_SHARE * all_ns)
			break;
		AUTO_FREE char *before = text,
			       *function = bare_function_name(place->function ?: "");
		bool says_more = place->function && !ends_with(place->location, place->function);
		text = xasprintf("%s%s %.60s%s%.40s%s %.0f%%", before, i ? "," : verb,
				 base_name(place->location), says_more ? " (" : "",
				 says_more ? function : "", says_more ? ")" : "",
				 100 * place->time_ns / all_ns);
	}
	return text;
}

char *resource_busy_text(const struct resource_use *use)
{
	static const char *const units[] = {[TYPE_PROCESSORS] = "processor",
					    [TYPE_LOCK] = "shard",
					    [TYPE_WORKERS] = "worker",
					    [TYPE_OUTSIDE] = "",
					    [TYPE_SERVICE] = ""};
	double busy = resource_busy_share(use);
	if (isnan(use->capacity))
		return xasprintf("%.2f threads use it on average", busy);
	if (use->type == TYPE_LOCK && use->capacity == 1)
		return xasprintf("%.0f%% busy", 100 * MIN(busy, 1));
	return xasprintf("%.3g %s%s, %.0f%% busy", use->capacity, units[use->type],
			 plural(use->capacity), 100 * MIN(busy, 1));
}

static char *verdict_note(const struct result *result)
{
	if (result->point->pace == PACE_EXTERNAL)
		return xstrdup("");
	if (result->support == SUPPORT_INSUFFICIENT && result->subject)
		return xasprintf("only %.0f sample%s", result->subject->kept_samples,
				 plural(result->subject->kept_samples));
	if (result->support == SUPPORT_INSUFFICIENT)
		return xasprintf("only %zu experiment%s", result->experiments,
				 plural((double)result->experiments));
	if (result->main_callee && result->self_slope >= NOTABLE_SLOPE)
		return xasprintf("%.0f%% of this is its own code, and more is in %s",
				 100 * result_own_share(result),
				 site_name(&result->main_callee->site));
	if (result->main_callee)
		return xasprintf("a caller: its gain includes that of %s",
				 site_name(&result->main_callee->site));
	if (result->verdict == VERDICT_CONTENTION)
		return xstrdup("contention: making this faster would slow the program");
	if (result->verdict == VERDICT_NO_GAIN && result->slope.low >= NOTABLE_SLOPE)
		return xstrdup("the program waits for it, but another thread would limit at once");
	if (result_is_hot_but_useless(result))
		return xasprintf(
			"%s, but the program %s for it", result->site->wait ? "long" : "hot",
			result->verdict == VERDICT_GAIN ? "seldom waits" : "does not wait");
	if (result_looks_useless(result) && result->doubt)
		return xstrdup("hot, and it may be worth more than the trace shows");
	if (!isnan(result->level_gain))
		return xasprintf("gains up to about %.0f%%, at %.0f%% faster; then %s",
				 100 * result->level_gain, 100 * result->level_from,
				 result->point->quantile ? "others are the slowest"
							 : "another thread limits");
	return xstrdup("");
}

static char *callee_note(const struct result *result)
{
	if (result->verdict != VERDICT_GAIN || result->next_callee_share < NOTABLE_SHARE)
		return xstrdup("");
	return xasprintf("%.0f%% of this is in %s, which it calls", 100 * result->next_callee_share,
			 site_name(&result->next_callee->site));
}

static char *elapsed_note(const struct result *result)
{
	if (!result_is_elapsed(result))
		return xstrdup("");
	return xasprintf("its elapsed time, of which %.0f%% is waits",
			 100 * result->subject->asleep_ns / result->subject->time_ns);
}

char *kernel_note(const struct result *result)
{
	const struct subject *subject = result->subject;
	if (!subject || result->verdict != VERDICT_GAIN || result->main_callee ||
	    2 * subject->kernel_ns <= subject->told_apart_ns + subject->asleep_ns)
		return xstrdup("");
	double kernel = subject->kernel_ns / subject->told_apart_ns;
	double faults = subject->page_fault_ns / subject->told_apart_ns;
	bool is_kernel = starts_with(subject->site.location, KERNEL_BINARY);
	const char *time = subject->asleep_ns > 0 ? "processor time" : "time";
	if (isnan(faults) || faults < NOTABLE_SHARE)
		return is_kernel
			       ? xstrdup("")
			       : xasprintf("%.0f%% of its %s is in the kernel", 100 * kernel, time);
	char *text = xasprintf("%.0f%% of its %s is in page faults", 100 * faults, time);
	if (!is_kernel && kernel - faults >= NOTABLE_SHARE)
		text_append(&text, ", and %.0f%% elsewhere in the kernel", 100 * (kernel - faults));
	return text;
}

static char *basis_note(const struct result *result)
{
	if (result->overruled)
		return xstrdup("corrected by experiments, which contradicted the trace");
	if (result->phase_share >= 1 || result->support == SUPPORT_INSUFFICIENT)
		return xstrdup("");
	return xasprintf("scaled to the %.0f%% of the run in which it is active",
			 MAX(100 * result->phase_share, 1));
}

char *result_note(const struct result *result)
{
	char *parts[] = {elapsed_note(result), callee_note(result), verdict_note(result),
			 kernel_note(result), basis_note(result)};
	char *note = xstrdup("");
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		AUTO_FREE char *part = parts[i];
		text_append(&note, "%s%s", *note && *part ? "; " : "", part);
	}
	return note;
}

/* A caller's share of the samples is given where it would mislead. */
char *callers_note(const struct result *result)
{
	char *note = xstrdup("");
	for (size_t i = 0; i < result->caller_count; i++) {
		const struct caller *caller = &result->callers[i];
		AUTO_FREE char *before = note;
		AUTO_FREE char *samples = caller->time_share - caller->slope_share < NOTABLE_SHARE
						  ? xstrdup("")
						  : xasprintf(" (with %.0f%% of the samples)",
							      100 * caller->time_share);
		const struct profile_site *site = &caller->subject->site;
		AUTO_FREE char *name = site->whole_function
					       ? short_function(site_name(site), PAGE_WIDTH / 2)
					       : xstrndup(site_name(site), PAGE_WIDTH / 2);
		note = xasprintf("%s%s %s %.0f%%%s", before, i ? "," : "gain by caller:", name,
				 100 * caller->slope_share, samples);
	}
	return note;
}

struct shown shown_results(const struct analysis *analysis, const struct results *results,
			   size_t top)
{
	AUTO_FREE size_t *counts = xcalloc(analysis->points.count, sizeof *counts);
	struct shown shown = {0};
	ARRAY_EACH(result, results)
		if (counts[result->point - analysis->points.items]++ < top)
			ARRAY_PUSH(&shown, result);
	return shown;
}
