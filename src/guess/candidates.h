/*
 * Choosing, among functions from the sampled stacks, one whose entries track the work done. Pure.
 *
 * A point is good if the useful work per visit stays the same whatever is sped up or paused. Each
 * candidate gets a glance, which gives its rate and its cost. Those that were quiet are watched for
 * longer, if the others promise little. The best is then examined (see examination.h), and so on
 * until one passes.
 */
#pragma once

#include "guess/trial.h"

/* A function on this share of the stacks is no worse than one on all of them. */
#define AMPLE_SHARE 0.5

enum {
	MOST_CANDIDATES = 24,
	MOST_TRIALS = 3, /* at once: the fourth debug register holds sleepers */
};

enum standing {
	STANDING_UNTRIED,
	STANDING_GLANCED_AT, /* these three are on trial */
	STANDING_WATCHED,
	STANDING_EXAMINED,
	STANDING_QUIET,     /* at a glance */
	STANDING_PLAUSIBLE, /* so far */
	STANDING_SOUND,
	STANDING_DETACHED, /* it went on while input and output stalled; a last resort */
	STANDING_SILENT,   /* these are out */
	STANDING_TOO_RAPID,
	STANDING_TIMER,
	STANDING_BATCH,
	STANDING_SPINNER,
	STANDING_UNUSABLE,
};

struct candidate {
	uint64_t entry;
	double share;            /* of the stacks */
	double near_entry_share; /* of the samples */
	double depth;            /* the mean number of frames inside it */
	bool has_name, in_library;
	enum standing standing;

	double per_second;
	double cost; /* the share of its threads' processor time that the traps take */
	double busy_ns_per_visit, io_calls_per_visit;
	double agreement;
	bool dragged; /* counting it slows its own code */
	bool in_main_thread;
	bool aloof; /* its threads never wait, while other busy ones do */
};

struct candidates {
	struct candidate items[MOST_CANDIDATES];
	size_t count;
	unsigned examinations;
};

enum move_kind {
	MOVE_WAIT,
	MOVE_GLANCE,
	MOVE_WATCH,
	MOVE_EXAMINE, /* the candidates that are being watched must first be made quiet again */
	MOVE_CHOOSE,
	MOVE_GIVE_UP,
};

struct move {
	enum move_kind kind;
	struct candidate *candidate; /* NULL for waiting and giving up */
};

/* The candidate of a move that begins a trial has that standing from then on. */
struct move candidates_next(struct candidates *candidates);

/* Ends a glance or a watch that has shown enough, and returns whether it did. */
bool candidate_follow(struct candidate *candidate, const struct trial *trial, int64_t watch_ns);
void candidate_measure(struct candidate *candidate, const struct trial *trial);

/* 0 for one that cannot be chosen. */
double candidate_score(const struct candidate *candidate);
bool candidate_agrees_with_bytes(const struct candidate *candidate);
/* Whether threads that do not run the function take a part of the time that matters. */
bool evidence_shows_others(const struct evidence *evidence);

struct tenure_span {
	int64_t real_ns, busy_ns;
	uint64_t visits;
};

enum tenure {
	TENURE_UNDECIDED,
	TENURE_RENEWED,
	TENURE_LAPSED, /* the program is busy with something that the point does not count */
};

/* Judges a stretch of a chosen point's life, once that has had `patience_ns` of processor time. */
enum tenure candidate_review(const struct candidate *chosen, struct tenure_span spent,
			     int64_t patience_ns);
