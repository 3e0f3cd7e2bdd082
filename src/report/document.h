/* An analysis as a JSON document: what --json prints, and what the HTML page draws. */
#pragma once

#include <jansson.h>

#include "report/wording.h"

#define DOCUMENT_PRECISION JSON_REAL_PRECISION(6)

/* "results" has one entry for each of `shown`, in that order. */
MUST_USE json_t *document_of(const struct analysis *analysis, const struct shown *shown);
