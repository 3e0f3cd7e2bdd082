/* The options of a recording. */
#pragma once

#include "record/settings.h"

/* `answered` means that --help or --version was printed, and there is nothing more to do. */
MUST_USE struct error *record_options_parse(int argc, char **argv, struct record_settings *settings,
					    bool *answered);
void record_settings_deinit(struct record_settings *settings);
