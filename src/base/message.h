/*
 * What coztrace says on standard error. Every line starts with "coztrace: ", and control characters
 * in it are escaped. Any thread may call these.
 */
#pragma once

#include "base/error.h"

enum verbosity {
	VERBOSITY_QUIET,
	VERBOSITY_NORMAL,
	VERBOSITY_VERBOSE,
};

typedef void message_sink(void *context, char *owned_text);

void message_set_verbosity(enum verbosity verbosity);
/* Hands this thread's finished messages to `sink`, for a thread that must not wait for a write. */
void message_divert(message_sink *sink, void *context);
/* Writes what a sink was given. */
void message_write(const char *text);

PRINTF_LIKE(1) void say_detail(const char *format, ...);  /* only with -v */
PRINTF_LIKE(1) void say(const char *format, ...);         /* not with -q */
PRINTF_LIKE(1) void say_warning(const char *format, ...); /* always */
void say_error(const struct error *error);
/* A failure that the run survives. */
void say_error_as_warning(const struct error *error);

/* False under -q. */
bool say_wanted(void);
/* Whether a status line would be seen: standard error is a terminal, and there is no -q. */
bool status_wanted(void);
/* Rewrites the status line in place; "" removes it. */
PRINTF_LIKE(1) void say_status(const char *format, ...);
