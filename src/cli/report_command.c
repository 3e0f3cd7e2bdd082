#include "cli/report_command.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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
	bool json, csv, verbose;
	const char *html, *build;
	size_t top; /* 0 if not given */
};

static struct error *set_json(void *settings, const char *value)
{
	(void)value;
	((struct settings *)settings)->json = true;
	return NULL;
}

static struct error *set_csv(void *settings, const char *value)
{
	(void)value;
	((struct settings *)settings)->csv = true;
	return NULL;
}

static struct error *set_verbose(void *settings, const char *value)
{
	(void)value;
	((struct settings *)settings)->verbose = true;
	return NULL;
}

static struct error *set_html(void *settings, const char *value)
{
	((struct settings *)settings)->html = value;
	return NULL;
}

static struct error *set_build(void *settings, const char *value)
{
	((struct settings *)settings)->build = value;
	return NULL;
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
	{"json", 0, NULL, "print JSON for scripts", set_json},
	{"csv", 0, NULL, "print CSV, one row for each point of a curve", set_csv},
	{"html", 0, "FILE", "write a page with plots that works offline", set_html},
	{"top", 0, "N", "show N lines for each point (table: 10)", set_top},
	{"build", 0, "ID", "use this build's runs, or 'all' (default: latest)", set_build},
	{"verbose", 'v', NULL, "also show the runs and their counters", set_verbose},
};

static const struct option_table table = {
	.command = "coztrace report",
	.usage =
		"Usage: coztrace report [OPTION]... [FILE]...\n"
		"Rank the lines of a profile by what making them faster would gain. Several files\n"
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
		.asides = !top,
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

static struct error *write_reports(const struct settings *settings, const struct analysis *analysis)
{
	struct report_options whole = {.top = settings->top ? settings->top : SIZE_MAX};
	bool table_shown = !settings->json && !settings->csv && !settings->html;
	if (settings->html)
		TRY(write_html(settings->html, analysis, whole));
	if (settings->json)
		report_json(stdout, analysis, whole);
	if (settings->csv)
		report_csv(stdout, analysis, whole);
	if (table_shown)
		report_terminal(analysis->empty ? stderr : stdout, analysis,
				terminal_options(analysis->empty ? stderr : stdout, settings->top,
						 TERMINAL_TOP));
	/* CSV has no place for warnings, and a failure must be explained where people look. */
	if (settings->csv || (!table_shown && analysis->empty))
		ARRAY_EACH(warning, &analysis->warnings)
			say_warning("%s", warning->message);
	if (settings->verbose)
		report_runs(table_shown ? stdout : stderr, analysis);
	return finish_writing(stdout, "standard output");
}

static struct error *check_settings(const struct settings *settings)
{
	bool html_printed = settings->html && strcmp(settings->html, "-") == 0;
	if (settings->json + settings->csv + html_printed > 1)
		return error_remedy(
			error_new(ERROR_USAGE, "only one format can be printed at a time"),
			"choose one of --json, --csv and --html -");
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

static struct error *run_report(int argc, char **argv, struct profile *profile, bool *empty)
{
	struct settings settings = {0};
	struct parsed_options parsed;
	TRY(options_parse(&table, argc, argv, &settings, &parsed));
	if (parsed.answered)
		return NULL;
	TRY(check_settings(&settings));
	TRY(read_profiles(profile, argv + parsed.first_operand, argc - parsed.first_operand));

	struct analysis analysis;
	analysis_init(&analysis, profile, settings.build);
	struct error *error = write_reports(&settings, &analysis);
	*empty = analysis.empty;
	analysis_deinit(&analysis);
	return error;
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

void report_closing(const char *path, const char *build_id)
{
	struct stat status;
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		say("the profile went to %s, which cannot be read back for a report", path);
		return;
	}
	struct profile profile = {0};
	AUTO_ERROR struct error *error =
		profile_read_file(&profile, strcmp(path, "-") == 0 ? "./-" : path);
	if (error) {
		say_error_as_warning(error);
	} else {
		struct analysis analysis;
		analysis_init(&analysis, &profile,
			      build_id && *build_id ? build_id : UNKNOWN_BUILD);
		print_closing(&analysis);
		analysis_deinit(&analysis);
	}
	profile_deinit(&profile);
}
