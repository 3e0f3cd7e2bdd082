#include "cli/report_command.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/analyse.h"
#include "base/message.h"
#include "base/text.h"
#include "cli/option_table.h"
#include "profile/reader.h"
#include "report/report.h"

enum {
	TERMINAL_TOP = 10,
	CLOSING_TOP = 5
};

struct settings {
	bool json, csv, folded, verbose;
	const char *html;
	struct question question; /* it owns the places of its changes */
	size_t top;               /* 0 if not given */
};

OPTION_APPLY(settings, set_json, (to->json = true, NULL))
OPTION_APPLY(settings, set_csv, (to->csv = true, NULL))
OPTION_APPLY(settings, set_folded, (to->folded = true, NULL))
OPTION_APPLY(settings, set_verbose, (to->verbose = true, NULL))
OPTION_APPLY(settings, set_html, (to->html = value, NULL))
OPTION_APPLY(settings, set_build, (to->question.build = value, NULL))
OPTION_APPLY(settings, set_point, (to->question.point = value, NULL))

static struct error *set_by(void *settings, const char *value)
{
	struct question *question = &((struct settings *)settings)->question;
	for (size_t view = 0; view < VIEW_COUNT; view++) {
		if (strcmp(value, view_name((enum view)view)) == 0) {
			question->has_view = true;
			question->view = (enum view)view;
			return NULL;
		}
	}
	return error_remedy(error_new(ERROR_USAGE, "there is no view by '%s'", value),
			    "choose line, function, path, thread, process or binary");
}

/* A place may hold a '=' too, as operator= does. */
static struct error *add_change(void *settings, const char *value)
{
	const char *equals = strrchr(value, '='), *number = equals ? equals + 1 : "";
	char *rest;
	double percent = strtod(number, &rest);
	if (equals == value || rest == number || rest != number + strspn(number, "0123456789.") ||
	    (*rest && strcmp(rest, "%") != 0) || percent > 100)
		return error_remedy(error_new(ERROR_USAGE, "'%s' is not PLACE=PERCENT", value),
				    "give a place and a speedup from 0 to 100, as in encode=50");
	ARRAY_PUSH(&((struct settings *)settings)->question.changes,
		   (struct change){xstrndup(value, (size_t)(equals - value)), percent / 100});
	return NULL;
}

static void settings_deinit(struct settings *settings)
{
	ARRAY_EACH(change, &settings->question.changes)
		free((char *)change->place);
	ARRAY_FREE(&settings->question.changes);
}

static struct error *set_top(void *settings, const char *value)
{
	uint64_t top;
	if (!parse_u64(value, &top) || top == 0)
		return error_remedy(error_new(ERROR_USAGE, "'%s' is not a count", value),
				    "give a whole number from 1 up");
	((struct settings *)settings)->top = top;
	return NULL;
}

static const struct option_spec specs[] = {
	{"by", 0, "VIEW", "line, function, path, thread, process or binary", set_by},
	{"what-if", 0, "PLACE=PERCENT", "the joint gain of these speedups; repeatable", add_change},
	{"point", 0, "NAME", "only this point; end-to-end is the whole run", set_point},
	{"json", 0, NULL, "print JSON for scripts", set_json},
	{"csv", 0, NULL, "print CSV, one row for each point of a curve", set_csv},
	{"folded", 0, NULL, "print stacks by slope, for flame graph tools", set_folded},
	{"html", 0, "FILE", "write a page with a flame graph; works offline", set_html},
	{"top", 0, "N", "show N results for each point (table: 10)", set_top},
	{"build", 0, "ID", "use this build's runs, or 'all' (default: latest)", set_build},
	{"verbose", 'v', NULL, "also show the runs and their counters", set_verbose},
};

static const struct option_table table = {
	.command = "coztrace report",
	.usage = "Usage: coztrace report [OPTION]... [FILE]...\n"
		 "Rank the code in a profile by what making it faster would gain. Several files\n"
		 "are merged. The default is coztrace.jsonl, and - is standard input.\n\n",
	.specs = specs,
	.count = COUNT_OF(specs),
};

static const char *variable(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

static struct report_options terminal_options(FILE *out, size_t top, size_t default_top)
{
	const char *locale = variable("LC_ALL") ?: variable("LC_CTYPE") ?: variable("LANG") ?: "C";
	return (struct report_options){
		.top = top ? top : default_top,
		.digest = !top,
		.colour = isatty(fileno(out)) && !variable("NO_COLOR") &&
			  strcmp(variable("TERM") ?: "", "dumb") != 0,
		.unicode = strcasestr(locale, "utf-8") || strcasestr(locale, "utf8"),
	};
}

static struct error *finish_writing(FILE *out, const char *name)
{
	if (fflush(out) == 0 && !ferror(out))
		return NULL;
	return error_remedy(error_errno(ERROR_OUTPUT, "cannot write %s", name),
			    "make room, or write it elsewhere");
}

/* `report --html coztrace.jsonl` is an easy slip, and would cost the recording. */
static bool holds_a_profile(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return false;
	struct profile profile = {0};
	AUTO_ERROR struct error *ignored = profile_read_file(&profile, path);
	bool has_runs = profile.runs.count > 0;
	profile_deinit(&profile);
	return has_runs;
}

static struct error *write_html(const char *path, const struct analysis *analysis,
				struct report_options options)
{
	if (strcmp(path, "-") == 0) {
		report_html(stdout, analysis, options);
		return NULL;
	}
	AUTO_FCLOSE FILE *out = fopen(path, "we");
	if (!out)
		return error_remedy(error_errno(ERROR_OUTPUT, "cannot write %s", path),
				    "give --html a file that you may write");
	report_html(out, analysis, options);
	TRY(finish_writing(out, path));
	say("wrote %s", path);
	return NULL;
}

static bool shows_table(const struct settings *settings)
{
	return !settings->json && !settings->csv && !settings->folded && !settings->html;
}

static struct error *write_reports(const struct settings *settings, const struct analysis *analysis)
{
	struct report_options whole = {.top = settings->top ? settings->top : SIZE_MAX};
	bool table_shown = shows_table(settings);
	if (settings->html)
		TRY(write_html(settings->html, analysis, whole));
	if (settings->json)
		report_json(stdout, analysis, whole);
	if (settings->csv)
		report_csv(stdout, analysis, whole);
	if (settings->folded)
		report_folded(stdout, analysis);
	if (table_shown)
		report_terminal(analysis->empty ? stderr : stdout, analysis,
				terminal_options(analysis->empty ? stderr : stdout, settings->top,
						 TERMINAL_TOP));
	/* These have no place for warnings, and a failure must be explained where people look. */
	if (settings->csv || settings->folded || (!table_shown && analysis->empty))
		ARRAY_EACH(warning, &analysis->warnings)
			say_warning("%s", warning->message);
	if (settings->verbose)
		report_runs(table_shown ? stdout : stderr, analysis);
	return finish_writing(stdout, "standard output");
}

static struct error *check_settings(const struct settings *settings)
{
	bool html_printed = settings->html && strcmp(settings->html, "-") == 0;
	if (settings->json + settings->csv + settings->folded + html_printed > 1)
		return error_remedy(
			error_new(ERROR_USAGE, "only one format can be printed at a time"),
			"choose one of --json, --csv, --folded and --html -");
	if (settings->folded && settings->question.has_view && settings->question.view != VIEW_PATH)
		return error_remedy(error_new(ERROR_USAGE, "--folded is always by path"),
				    "leave out --by");
	if ((settings->csv || settings->folded) && settings->question.changes.count > 0)
		return error_remedy(
			error_new(ERROR_USAGE, "that format has no place for --what-if"),
			"use --json, or no format");
	if (settings->html && !html_printed && holds_a_profile(settings->html))
		return error_remedy(error_new(ERROR_USAGE, "--html would overwrite the profile %s",
					      settings->html),
				    "name the page first: coztrace report --html report.html %s",
				    settings->html);
	return NULL;
}

static struct error *read_profiles(struct profile *profile, char **paths, int count)
{
	if (count == 0)
		return profile_read_file(profile, "coztrace.jsonl");
	for (int i = 0; i < count; i++)
		TRY(profile_read_file(profile, paths[i]));
	return NULL;
}

/* Each view costs passes over the trace, so only those that will be shown are made. */
static struct question question_of(const struct settings *settings)
{
	struct question question = settings->question;
	if (settings->folded) {
		question.has_view = true;
		question.view = VIEW_PATH;
	}
	question.further_views[VIEW_FUNCTION] =
		settings->html ||
		(shows_table(settings) && !question.has_view && question.changes.count == 0);
	question.further_views[VIEW_LINE] = question.further_views[VIEW_PATH] = settings->html;
	return question;
}

static struct error *run_report(int argc, char **argv, struct profile *profile, bool *empty)
{
	__attribute__((cleanup(settings_deinit))) struct settings settings = {0};
	struct parsed_options parsed;
	TRY(options_parse(&table, argc, argv, &settings, &parsed));
	if (parsed.answered)
		return NULL;
	TRY(check_settings(&settings));
	TRY(read_profiles(profile, argv + parsed.first_operand, argc - parsed.first_operand));

	struct question question = question_of(&settings);
	__attribute__((cleanup(analysis_deinit))) struct analysis analysis;
	TRY(analyse(&analysis, profile, &question));
	*empty = analysis.empty && analysis.joint_gains.count == 0;
	return write_reports(&settings, &analysis);
}

int report_command(int argc, char **argv)
{
	struct profile profile = {0};
	bool empty = false;
	AUTO_ERROR struct error *error = run_report(argc, argv, &profile, &empty);
	profile_deinit(&profile);
	if (!error)
		return empty;
	say_error(error);
	return error->kind == ERROR_USAGE ? 2 : 1;
}

/* Standard error is unbuffered, and other recorders may share it, so the text goes out in one. */
static void print_closing(const struct analysis *analysis)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	if (!out)
		out_of_memory();
	fputc('\n', out);
	report_terminal(out, analysis, terminal_options(stderr, 0, CLOSING_TOP));
	if (fclose(out) != 0)
		out_of_memory();
	message_write(text);
}

static struct error *close_with_report(struct profile *profile, const char *path, const char *build)
{
	TRY(profile_read_file(profile, strcmp(path, "-") == 0 ? "./-" : path));
	struct question question = question_of(&(struct settings){.question.build = build});
	__attribute__((cleanup(analysis_deinit))) struct analysis analysis;
	TRY(analyse(&analysis, profile, &question));
	print_closing(&analysis);
	return NULL;
}

void report_closing(const char *path, const char *build_id)
{
	struct stat status;
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		say("the profile went to %s, which cannot be read back for a report", path);
		return;
	}
	struct profile profile = {0};
	AUTO_ERROR struct error *error =
		close_with_report(&profile, path, build_id && *build_id ? build_id : UNKNOWN_BUILD);
	if (error)
		say_error_as_warning(error);
	profile_deinit(&profile);
}
