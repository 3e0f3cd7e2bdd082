/* The report for people, in 80 columns. */
#include <string.h>

#include "analysis/warnings.h"
#include "base/text.h"
#include "report/columns.h"
#include "report/report.h"
#include "report/source.h"
#include "report/wording.h"

enum {
	INDENT = 4,
	PLACE_WIDTH = 23,
	CURVE_WIDTH = 8,
	MOST_ASIDES = 3,
};

#define BOLD "1"
#define DIM "2"
#define RED "31"
#define GREEN "1;32"
#define YELLOW "33"
#define PLAIN "0"

struct terminal {
	FILE *out;
	const struct analysis *analysis;
	struct report_options options;
};

static void style(const struct terminal *terminal, const char *code)
{
	if (terminal->options.colour)
		fprintf(terminal->out, "\033[%sm", code);
}

static void end_line(const struct terminal *terminal)
{
	style(terminal, PLAIN);
	fputc('\n', terminal->out);
}

static void paragraph(const struct terminal *terminal, const char *code, int indent,
		      const char *text)
{
	fprintf(terminal->out, "%*s", indent, "");
	style(terminal, code);
	print_wrapped(terminal->out, text, indent, indent);
	end_line(terminal);
}

/* The file's name, with as many folders as it takes to tell it from the other sites' files. */
static const char *short_location(const struct profile *profile, const char *location)
{
	const char *start = base_name(location), *colon = strrchr(start, ':');
	size_t name_length = colon ? (size_t)(colon - start) + 1 : strlen(start);
	const char *name = start;
	ARRAY_EACH(site, &profile->sites) {
		const char *other = base_name(site->location), *own = name;
		if (strncmp(other, name, name_length) != 0)
			continue;
		for (; own > location && other > site->location && own[-1] == other[-1]; own--)
			other--;
		if (own == location && other == site->location)
			continue;
		for (own -= own > location; own > location && own[-1] != '/';)
			own--;
		start = MIN(start, own);
	}
	return start;
}

static void print_place(const struct terminal *terminal, const struct profile_site *site)
{
	const char *place = short_location(terminal->analysis->profile, site->location);
	AUTO_FREE char *binary = lineless_binary(site);
	int used = binary ? print_cut(terminal->out, site->function, PLACE_WIDTH, CUT_END)
			  : print_cut(terminal->out, place, PLACE_WIDTH, CUT_START);
	fprintf(terminal->out, "%*s", PLACE_WIDTH - used, "");
}

static void print_code(const struct terminal *terminal, const struct profile_site *site)
{
	struct excerpt excerpt;
	excerpt_init(&excerpt, site->location, 0);
	const char *text = excerpt.lines.count ? excerpt.lines.items[0] : "";
	AUTO_FREE char *binary = lineless_binary(site);
	text = binary ?: text + strspn(text, " ");
	if (*text || site->function) {
		int room = PAGE_WIDTH - fprintf(terminal->out, "%*s", INDENT, "");
		if (site->function)
			room -= print_cut(terminal->out, site->function, *text ? 34 : room,
					  CUT_END);
		style(terminal, DIM);
		if (site->function && *text)
			room -= fprintf(terminal->out, "%s", binary ? " in " : ": ");
		print_cut(terminal->out, text, room, CUT_END);
		end_line(terminal);
	}
	excerpt_deinit(&excerpt);
}

/* Keeps a column's width, and prints no "-0.0". */
static double percent(double fraction)
{
	double value = CLAMP(100 * fraction, -99.9, 100);
	return fabs(value) < 0.05 ? 0 : value;
}

/* Between measured points, the curve is straight. Beyond the last, it is unknown. */
static double curve_at(const struct result *result, double speedup)
{
	for (size_t i = 1; i < result->curve.count; i++) {
		const struct curve_point *to = &result->curve.items[i], *from = to - 1;
		if (speedup <= to->line_speedup)
			return from->gain.value + (to->gain.value - from->gain.value) *
							  (speedup - from->line_speedup) /
							  (to->line_speedup - from->line_speedup);
	}
	return NAN;
}

/* A crowded curve is shown by the mean of its points near each column. */
static double smoothed_at(const struct result *result, double speedup)
{
	double sum = 0, weights = 0;
	ARRAY_EACH(point, &result->curve) {
		double weight = (double)point->experiments *
				MAX(0.2 - fabs(point->line_speedup - speedup), 0);
		sum += weight * point->gain.value * speedup;
		weights += weight * point->line_speedup;
	}
	bool crowded = result->curve.count > CURVE_WIDTH && weights > 0;
	return crowded ? sum / weights : curve_at(result, speedup);
}

static void print_curve(const struct terminal *terminal, const struct result *result, double full)
{
	static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	static const char ascii[] = "_.:-=+*#";
	fputs("  ", terminal->out);
	for (int i = 1; i <= CURVE_WIDTH; i++) {
		double last = result->curve.items[result->curve.count - 1].line_speedup;
		double speedup = (double)i / CURVE_WIDTH;
		double gain = smoothed_at(result, i == 1 ? MIN(speedup, last) : speedup);
		if (isnan(gain))
			break;
		long height = lround(CLAMP(gain / full, 0, 1) * 7);
		if (gain < -full / 7)
			fputs(terminal->options.unicode ? "▾" : "v", terminal->out);
		else if (terminal->options.unicode)
			fputs(blocks[height], terminal->out);
		else
			fputc(ascii[height], terminal->out);
	}
}

static const char *verdict_style(enum verdict verdict)
{
	return verdict == VERDICT_GAIN ? GREEN : verdict == VERDICT_CONTENTION ? RED : PLAIN;
}

static void print_numbers(const struct terminal *terminal, const struct result *result)
{
	const struct quote *quoted = &result->quote;
	fprintf(terminal->out, " %3.0f%%", 100 * quoted->line_speedup);
	style(terminal, verdict_style(result->verdict));
	AUTO_FREE char *gain =
		xasprintf("%s%+.1f%%", quoted->from_slope ? "~" : "", percent(quoted->gain.value));
	fprintf(terminal->out, " %7s", gain);
	style(terminal, PLAIN);
	if (isnan(quoted->gain.low))
		fprintf(terminal->out, " %14s", "-");
	else
		fprintf(terminal->out, " %5.1f to %5.1f", percent(quoted->gain.low),
			percent(quoted->gain.high));
	fprintf(terminal->out, " %6.2f",
		fabs(result->slope.value) < 0.005 ? 0 : CLAMP(result->slope.value, -99, 99));
	if (isnan(result->sample_share))
		fprintf(terminal->out, " %7s", "-");
	else
		fprintf(terminal->out, " %6.1f%%", percent(result->sample_share));
}

static void print_result(const struct terminal *terminal, const struct result *result, size_t rank,
			 double full_gain)
{
	fprintf(terminal->out, "%3zu ", rank % 1000);
	style(terminal, result->verdict == VERDICT_GAIN ? BOLD : PLAIN);
	print_place(terminal, result->site);
	style(terminal, PLAIN);
	print_numbers(terminal, result);
	style(terminal, verdict_style(result->verdict));
	print_curve(terminal, result, full_gain);
	end_line(terminal);
	print_code(terminal, result->site);

	if (result->site->wait) {
		AUTO_FREE char *wait = xasprintf("a wait%s%s; its share is of all the time waited",
						 result->site->call ? " in " : "",
						 result->site->call ? result->site->call : "");
		paragraph(terminal, YELLOW, INDENT, wait);
	}
	AUTO_FREE char *note = result_note(result);
	if (*note)
		paragraph(terminal, YELLOW, INDENT, note);
}

/* All curves of a point share one scale, which noise alone cannot fill. */
static double full_gain_of(const struct analysis *analysis, const struct point_summary *summary)
{
	double full = 0.1;
	ARRAY_EACH(result, &analysis->results)
		if (result->point == summary && result->verdict == VERDICT_GAIN)
			ARRAY_EACH(point, &result->curve)
				full = MAX(full, point->gain.value);
	return full;
}

/* These rank low by their nature, and are worth seeing all the same. */
static bool is_aside(const struct result *result)
{
	return result->verdict == VERDICT_CONTENTION || result_is_hot_but_useless(result);
}

static void print_point(const struct terminal *terminal, const struct point_summary *summary)
{
	AUTO_FREE char *title = point_text(summary);
	fputc('\n', terminal->out);
	paragraph(terminal, BOLD, 0, title);
	if (summary->pace == PACE_EXTERNAL) {
		paragraph(terminal, YELLOW, INDENT,
			  "paced from outside, so no line gains anything");
		return;
	}
	style(terminal, DIM);
	fprintf(terminal->out, "%3s %-*s %6s %7s %14s %6s %7s  Curve", "#", PLACE_WIDTH - 2, "Line",
		"Faster", "Gain", "95% interval", "Slope", "Samples");
	end_line(terminal);

	double full_gain = full_gain_of(terminal->analysis, summary);
	size_t rank = 0, asides = 0, hidden = 0;
	bool from_slope = false;
	ARRAY_EACH(result, &terminal->analysis->results) {
		if (result->point != summary)
			continue;
		if (++rank <= terminal->options.top ||
		    (terminal->options.asides && is_aside(result) && asides++ < MOST_ASIDES)) {
			print_result(terminal, result, rank, full_gain);
			from_slope |= result->quote.from_slope;
		} else {
			hidden++;
		}
	}
	AUTO_FREE char *more =
		xasprintf("and %zu more; 'coztrace report --top %zu' shows all", hidden, rank);
	if (hidden > 0)
		paragraph(terminal, DIM, INDENT, more);
	if (from_slope)
		paragraph(terminal, DIM, INDENT,
			  "~ is read off the slope, for want of experiments at that speedup");
}

static void print_hot_sites(const struct terminal *terminal)
{
	const struct analysis *analysis = terminal->analysis;
	fputs("\nWhere the samples went, which is not what would help:\n", terminal->out);
	for (size_t i = 0; i < MIN(analysis->hot.count, terminal->options.top); i++) {
		fprintf(terminal->out, "%3zu ", i + 1);
		print_place(terminal, analysis->hot.items[i].site);
		fprintf(terminal->out, " %5.1f%%\n", percent(analysis->hot.items[i].share));
		print_code(terminal, analysis->hot.items[i].site);
	}
}

static void print_warnings(const struct terminal *terminal)
{
	const struct analysis *analysis = terminal->analysis;
	/* Without results, the first one was the headline. */
	size_t first = analysis->results.count == 0;
	for (size_t i = first; i < analysis->warnings.count; i++) {
		fputs(i == first ? "\n" : "", terminal->out);
		style(terminal, YELLOW);
		int column = fprintf(terminal->out, "warning: ");
		style(terminal, PLAIN);
		print_wrapped(terminal->out, analysis->warnings.items[i].message, column, 2);
		fputc('\n', terminal->out);
	}
}

void report_terminal(FILE *out, const struct analysis *analysis, struct report_options options)
{
	const struct terminal terminal = {out, analysis, options};
	AUTO_FREE char *sentence = headline(analysis), *coverage = coverage_text(analysis);
	AUTO_FREE char *basis = xasprintf("From %s.", coverage);
	paragraph(&terminal, BOLD, 0, sentence);
	if (analysis->runs.count > 0)
		paragraph(&terminal, DIM, 0, basis);
	ARRAY_EACH(summary, &analysis->points)
		if (summary->result_count > 0)
			print_point(&terminal, summary);
	if (analysis->results.count == 0 && analysis->hot.count > 0)
		print_hot_sites(&terminal);
	print_warnings(&terminal);
}
