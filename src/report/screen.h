/* Styled text for people, in 80 columns. */
#pragma once

#include "report/columns.h"
#include "report/report.h"

#define BOLD "1"
#define DIM "2"
#define RED "31"
#define GREEN "1;32"
#define YELLOW "33"
#define PLAIN "0"

enum {
	INDENT = 4
};

struct screen {
	FILE *out;
	struct report_options options;
};

static inline void style(const struct screen *screen, const char *code)
{
	if (screen->options.colour)
		fprintf(screen->out, "\033[%sm", code);
}

static inline void end_line(const struct screen *screen)
{
	style(screen, PLAIN);
	fputc('\n', screen->out);
}

static inline void paragraph(const struct screen *screen, const char *code, int indent,
			     const char *text)
{
	if (!*text)
		return;
	fprintf(screen->out, "%*s", indent, "");
	style(screen, code);
	print_wrapped(screen->out, text, indent, indent);
	end_line(screen);
}
