/*
 * When to watch the program, so that watching keeps to a share of its time. Pure.
 *
 * Each sample, switch and trap has a price, and the supervisor's own time is counted too. A balance
 * grows with time and pays for these. A burst lasts until the balance is spent, and a gap until it
 * can pay for another. A program that is cheap to watch is watched all the time.
 *
 * Traps that do not fit a limit of their own are off in the gaps. If they would take much of a
 * burst, they are off in most bursts too, and the few that count are brief.
 *
 * Costs are in the program's real time: where it keeps several processors busy, a cost on one of
 * them is spread over all.
 */
#pragma once

#include "base/random.h"
#include "trace/event.h"

/* Shares of real time; 1 is no limit. */
struct cost_limits {
	double watching;
	double watching_alone; /* the same when no experiments need their part */
	double traps;          /* if they take more, they are off in the gaps too */
};

struct bursts {
	struct cost_limits limits;
	struct stream_facts facts;
	struct random random;

	bool alone, needs_visits; /* the caller may set these; a scope needs its visits */
	bool traps_overwhelm, skipped_counting;
	unsigned count;
	bool open, traps_rest;
	int64_t now_ns, changed_ns;
	double balance_ns, needed_ns;
	double trap_balance_ns; /* the traps count without a break until this has run out once */
	double unpaid_ns, unpaid_traps_ns; /* processor time, since the last tick */

	/* Since the last burst opened. */
	int64_t opened_ns;
	double width;   /* how many processors it keeps busy, and at least 1 */
	double busy_ns; /* in samples, switches and traps, which do not overlap */
	double cost_ns, trap_cost_ns;
	uint64_t visits;

	/* Of the whole recording. */
	int64_t watched_ns, uncounted_ns;
	double total_cost_ns, counting_cost_ns; /* the second while the traps were on */
};

/* The totals that bear on counting, at one moment. */
struct counting_mark {
	int64_t time_ns, uncounted_ns;
	double cost_ns;
};

/* It starts in a burst. */
void bursts_init(struct bursts *bursts, struct cost_limits limits, struct stream_facts facts,
		 uint64_t seed, int64_t now_ns);
void bursts_take(struct bursts *bursts, const struct event *event);
/* In a gap the kernel still looks at each read and each send, in order to count the replies. */
void bursts_take_counted_replies(struct bursts *bursts, uint64_t count);
/*
 * Returns the cost since the last tick. `own_ns` is the supervisor's processor time since then.
 * `prepaid`: another budget pays for this time.
 */
double bursts_tick(struct bursts *bursts, int64_t now_ns, int64_t own_ns, bool prepaid);

/* Whether the present burst or gap has lasted long enough. */
bool bursts_change_is_due(const struct bursts *bursts);
void bursts_change(struct bursts *bursts);

struct counting_mark bursts_mark(const struct bursts *bursts);
/* How many visits came while the traps were off, for each that they have counted since then. */
double bursts_missed_for_each(const struct bursts *bursts, struct counting_mark since);
