/* What changed since an earlier profile, for people and for scripts. */
#pragma once

#include <jansson.h>

#include "report/screen.h"

/* "Faster: the whole run went from 3.20 s to 2.40 s, a gain of +25.0% (20.3 to 29.4%)." */
MUST_USE char *difference_text(const struct difference *difference);
void print_differences(const struct screen *screen, const struct analysis *analysis);
MUST_USE json_t *differences_document(const struct analysis *analysis);
