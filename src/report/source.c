#include "report/source.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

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

void excerpt_init(struct excerpt *excerpt, const char *location, unsigned context)
{
	*excerpt = (struct excerpt){0};
	const char *colon = strrchr(location, ':');
	uint64_t wanted;
	if (!colon || !parse_u64(colon + 1, &wanted) || wanted == 0 || wanted > MOST_FILE_BYTES)
		return;
	AUTO_FREE char *path = xstrndup(location, (size_t)(colon - location));
	AUTO_FCLOSE FILE *file = open_regular(path);
	if (!file)
		return;

	excerpt->line = wanted;
	excerpt->first_line = wanted > context ? wanted - context : 1;
	char line[MOST_LINE_BYTES + TAB_WIDTH];
	size_t budget = MOST_FILE_BYTES;
	for (uint64_t at = 1; at <= wanted + context && read_line(file, &budget, line); at++)
		if (at >= excerpt->first_line)
			ARRAY_PUSH(&excerpt->lines, text_printable(line));
	if (excerpt->first_line + excerpt->lines.count <= wanted)
		excerpt_deinit(excerpt);
}

void excerpt_deinit(struct excerpt *excerpt)
{
	ARRAY_EACH(line, &excerpt->lines)
		free(*line);
	ARRAY_FREE(&excerpt->lines);
}
