/* From a profile to what it says. Pure. */
#pragma once

#include "analysis/analysis.h"
#include "base/error.h"

/* Fails if the question names what the profile does not have. Deinit the analysis either way. */
MUST_USE struct error *analyse(struct analysis *analysis, const struct profile *profile,
			       const struct question *question);
