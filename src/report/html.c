/* One page that works offline: page.html with its style and script, and the document to draw. */
#include <string.h>

#include "profile/json_text.h"
#include "report/document.h"
#include "report/page.h"
#include "report/report.h"
#include "report/source.h"

#define DATA_MARK "@DATA@"

enum {
	CONTEXT_LINES = 3,
	MOST_EXCERPTS = 1000
};

static json_t *source_of(const struct profile_site *site)
{
	struct excerpt excerpt;
	excerpt_init(&excerpt, site->location, CONTEXT_LINES);
	json_t *lines = json_array();
	ARRAY_EACH(line, &excerpt.lines)
		json_array_append_new(lines, json_from_bytes(*line));
	excerpt_deinit(&excerpt);
	return json_pack("{sI sI so}", "first", (json_int_t)excerpt.first_line, "line",
			 (json_int_t)excerpt.line, "lines", lines);
}

static json_t *page_document(const struct analysis *analysis, size_t top)
{
	struct shown shown = shown_results(analysis, top);
	json_t *document = document_of(analysis, &shown);
	for (size_t i = 0; i < MIN(shown.count, MOST_EXCERPTS); i++) {
		json_t *entry = json_array_get(json_object_get(document, "results"), i);
		json_object_set_new(entry, "source", source_of(shown.items[i]->site));
	}
	ARRAY_FREE(&shown);

	AUTO_FREE char *coverage = coverage_text(analysis);
	const char *command = analysis->runs.count ? analysis->runs.items[0]->command : NULL;
	json_object_set_new(document, "coverage", json_from_bytes(coverage));
	json_object_set_new(document, "command", json_from_bytes(command));
	return document;
}

void report_html(FILE *out, const struct analysis *analysis, struct report_options options)
{
	json_auto_t *document = page_document(analysis, options.top);
	const char *page = (const char *)report_page, *mark = strstr(page, DATA_MARK);
	fwrite(page, 1, (size_t)(mark - page), out);
	/* Without a "<", nothing can end the script element. */
	json_write(out, document, JSON_COMPACT | DOCUMENT_PRECISION, "<");
	fputs(mark + strlen(DATA_MARK), out);
}
