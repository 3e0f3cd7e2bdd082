#include "report/source.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/order.h"
#include "base/text.h"

enum {
	MOST_FILE_BYTES = 16 * 1024 * 1024,
	MOST_LINE_BYTES = 400,
	TAB_WIDTH = 4
};

/* Opening a device can have effects, and the files of /proc, whose size is 0, can block. */
static FILE *open_regular(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
		return NULL;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	FILE *file = fd >= 0 ? fdopen(fd, "r") : NULL;
	if (file)
		fd = -1;
	return file;
}

static bool read_line(FILE *file, size_t *budget, char line[static MOST_LINE_BYTES + TAB_WIDTH])
{
	size_t length = 0;
	int byte = EOF;
	for (; *budget > 0 && (byte = getc_unlocked(file)) != EOF && byte != '\n'; --*budget) {
		if (length >= MOST_LINE_BYTES || byte == '\r')
			continue;
		do
			line[length++] = (char)(byte == '\t' ? ' ' : byte);
		while (byte == '\t' && length % TAB_WIDTH);
	}
	*budget -= *budget > 0;
	line[length] = '\0';
	return byte == '\n' || length > 0;
}

void sources_want(struct sources *sources, const char *location)
{
	const char *colon = strrchr(location, ':');
	uint64_t line;
	if (!colon || !parse_u64(colon + 1, &line) || line == 0 || line > MOST_FILE_BYTES)
		return;
	AUTO_FREE char *path = xstrndup(location, (size_t)(colon - location));
	size_t at = 0;
	while (at < sources->count && strcmp(sources->items[at].path, path) != 0)
		at++;
	if (at == sources->count)
		ARRAY_PUSH(sources, (struct source_file){.path = TAKE(path)});
	ARRAY_PUSH(&sources->items[at].wanted, line);
}

static void read_file(struct source_file *source, unsigned context)
{
	AUTO_FCLOSE FILE *file = open_regular(source->path);
	if (!file)
		return;
	ARRAY_SORT(&source->wanted, order_u64);
	char line[MOST_LINE_BYTES + TAB_WIDTH];
	size_t budget = MOST_FILE_BYTES;
	uint64_t at = 1;
	ARRAY_EACH(wanted, &source->wanted)
		for (; at <= *wanted + context && read_line(file, &budget, line); at++)
			if (at + context >= *wanted)
				ARRAY_PUSH(&source->lines,
					   (struct source_line){at, text_printable(line)});
}

void sources_read(struct sources *sources, unsigned context)
{
	ARRAY_EACH(source, sources)
		read_file(source, context);
}

void sources_deinit(struct sources *sources)
{
	ARRAY_EACH(source, sources) {
		ARRAY_EACH(line, &source->lines)
			free(line->text);
		ARRAY_FREE(&source->lines);
		ARRAY_FREE(&source->wanted);
		free(source->path);
	}
	ARRAY_FREE(sources);
}

char *source_text(const char *location)
{
	struct sources sources = {0};
	sources_want(&sources, location);
	sources_read(&sources, 0);
	const char *text =
		sources.count && sources.items->lines.count ? sources.items->lines.items->text : "";
	char *copy = xstrdup(text + strspn(text, " "));
	sources_deinit(&sources);
	return copy;
}
