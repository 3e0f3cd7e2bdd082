/* What the user is told of a guess. */
#pragma once

#include "guess/guess.h"

#define GUESS_REMEDY                                                                       \
	"give --progress a line or function that runs once for each unit of work, or use " \
	"--end-to-end"

void guess_tell_bare(const char *path);
void guess_tell_trial(const struct guess *guess, const struct candidate *candidate);
void guess_tell_choice(const struct guess *guess, const struct candidate *chosen);

/* "main (not entered again), ...", for the caller to free; NULL if nothing was rejected. */
char *guess_list_rejections(const struct guess *guess);
void guess_tell_failure(const char *rejections);
/* The recording has ended with no point. */
void guess_tell_none(struct guess *guess);
