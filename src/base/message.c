#include "base/message.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"

static enum verbosity level = VERBOSITY_NORMAL;
static atomic_bool status_shown;
static _Thread_local message_sink *thread_sink;
static _Thread_local void *thread_sink_context;

void message_set_verbosity(enum verbosity verbosity)
{
	level = verbosity;
}

void message_divert(message_sink *sink, void *context)
{
	thread_sink = sink;
	thread_sink_context = context;
}

void message_write(const char *text)
{
	bool is_status = *text && text[strlen(text) - 1] != '\n';
	fprintf(stderr, "%s%s", atomic_exchange(&status_shown, is_status) ? ERASE_LINE : "", text);
}

static void deliver(char *text)
{
	if (thread_sink) {
		thread_sink(thread_sink_context, text);
		return;
	}
	message_write(text);
	free(text);
}

static void say_lines(const char *label, const char *text)
{
	do {
		size_t length = strcspn(text, "\n");
		AUTO_FREE char *line = xstrndup(text, length);
		AUTO_FREE char *safe = text_printable(line);
		deliver(xasprintf("coztrace: %s%s\n", label, safe));
		text += length + (text[length] == '\n');
		label = "";
	} while (*text);
}

#define SAY_FORMATTED(label, format)                             \
	do {                                                     \
		va_list args;                                    \
		va_start(args, format);                          \
		AUTO_FREE char *text = xvasprintf(format, args); \
		va_end(args);                                    \
		say_lines(label, text);                          \
	} while (0)

void say_detail(const char *format, ...)
{
	if (level >= VERBOSITY_VERBOSE)
		SAY_FORMATTED("", format);
}

void say(const char *format, ...)
{
	if (level >= VERBOSITY_NORMAL)
		SAY_FORMATTED("", format);
}

void say_warning(const char *format, ...)
{
	SAY_FORMATTED("warning: ", format);
}

static void say_cause_and_remedy(const char *label, const struct error *error)
{
	say_lines(label, error->cause);
	if (error->remedy)
		say_lines("", error->remedy);
}

void say_error(const struct error *error)
{
	say_cause_and_remedy("", error);
}

void say_error_as_warning(const struct error *error)
{
	say_cause_and_remedy("warning: ", error);
}

bool say_wanted(void)
{
	return level >= VERBOSITY_NORMAL;
}

bool status_wanted(void)
{
	const char *terminal = getenv("TERM");
	return say_wanted() && isatty(STDERR_FILENO) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

void say_status(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);

	/* A line that wraps cannot be erased. No character is wider than its bytes are many. */
	struct winsize size = {0};
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	AUTO_FREE char *safe = text_printable(text);
	size_t length = strnlen(safe, (size.ws_col ? size.ws_col : 80U) - 1);
	while (length > 0 && (safe[length] & 0xc0) == 0x80)
		length--;
	deliver(xstrndup(safe, length));
}
