/* What a search of one image finds, and turning that into counted points. */
#pragma once

#include "record/image.h"

struct finding {
	const char *place; /* NULL if it is not wanted here */
	struct spots spots;
	struct error *error;
	ARRAY(struct prepared_patch) patches; /* under --fast-count, one for each spot */
	bool wants_patches;
};

struct findings {
	pid_t tid;
	struct program_facts facts;
	struct error *facts_error;
	ARRAY(struct finding) places;
	struct finding fixed;
	bool by_function;
	const struct site *fixed_site;
	struct sections marker_sections;
	bool wants_coz_points;
	struct coz_points coz_points;
	bool try_again;
};

void findings_init(struct findings *findings, const struct recorder *recorder,
		   const struct image *image);
void findings_deinit(struct findings *findings);
/* On the reader. */
void findings_search(struct findings *findings, struct space *space);

/* Fails for a place that is here and cannot be counted; one that is not here is only noted. */
MUST_USE struct error *placing_apply(struct recorder *recorder, struct image *image,
				     struct findings *findings);
bool placing_is_incomplete(const struct recorder *recorder, const struct image *image);
/* Fails if a place has not been found anywhere, unless it may still come. */
MUST_USE struct error *placing_check(struct recorder *recorder, bool may_come_later);
/* Says why each place that was never found was not. */
void placing_report_missing(struct recorder *recorder);
