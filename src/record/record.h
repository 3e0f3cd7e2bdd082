/* The supervisor: records a profile of the programs that the guardian hands it, or attaches to. */
#pragma once

#include "record/settings.h"
#include "target/lifeline.h"

/* All signals must be blocked. Whatever the outcome, the program has been let go on return. */
MUST_USE struct error *record(const struct record_settings *settings,
			      const struct lifeline *lifeline);
