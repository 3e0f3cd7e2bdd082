/* One table of options serves a command's parser and its --help. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct option_spec {
	const char *name;       /* NULL for a heading, whose text is in `help` */
	char letter;            /* or 0 */
	const char *value_name; /* NULL for an option with no value */
	const char *help;
	struct error *(*apply)(void *settings, const char *value);
};

/* Defines an option's `apply` as an expression in `to` and `value` that gives an error or NULL. */
#define OPTION_APPLY(settings_tag, name, expression)                                         \
	static struct error *name(void *settings, __attribute__((unused)) const char *value) \
	{                                                                                    \
		__attribute__((unused)) struct settings_tag *to = settings;                  \
		return (expression);                                                         \
	}

struct option_table {
	const char *command; /* "coztrace report" */
	const char *usage;   /* what --help prints before the options */
	const struct option_spec *specs;
	size_t count;
	bool stop_at_operand; /* otherwise options and operands may be mixed */
};

struct parsed_options {
	int first_operand;
	bool answered; /* --help or --version, which every command has, was printed */
};

MUST_USE struct error *options_parse(const struct option_table *table, int argc, char **argv,
				     void *settings, struct parsed_options *parsed);
