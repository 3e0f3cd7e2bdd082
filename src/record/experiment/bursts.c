#include "record/experiment/bursts.h"

/* The balance starts at, and never passes, what this much time earns. */
#define RESERVE_NS (2 * SECOND)
#define USUAL_GAP_NS (500 * MILLISECOND)
/* Several time slices, so that threads that share a processor each get their turn. */
#define SHORTEST_BURST_NS (40 * MILLISECOND)

#define SHORTEST_COUNTING_NS (6 * MILLISECOND)
#define OVERWHELMING_SHARE 0.4

enum {
	BURSTS_FOR_ONE_COUNTING = 8,
	WANTED_VISITS = 16 /* for which a burst may go into debt */
};

static double allowed_share(const struct bursts *bursts)
{
	return bursts->alone ? bursts->limits.watching_alone : bursts->limits.watching;
}

static double reserve_ns(const struct bursts *bursts)
{
	return allowed_share(bursts) * RESERVE_NS;
}

void bursts_init(struct bursts *bursts, struct cost_limits limits, struct stream_facts facts,
		 uint64_t seed, int64_t now_ns)
{
	*bursts = (struct bursts){.limits = limits,
				  .facts = facts,
				  .random = random_seeded(seed),
				  .open = true,
				  .now_ns = now_ns,
				  .changed_ns = now_ns,
				  .opened_ns = now_ns,
				  .width = 1};
	bursts->balance_ns = reserve_ns(bursts);
	bursts->trap_balance_ns = limits.traps * RESERVE_NS;
}

void bursts_take(struct bursts *bursts, const struct event *event)
{
	if (event->kind == EVENT_SAMPLE) {
		bursts->unpaid_ns += (double)bursts->facts.interrupt_ns * sample_interrupts(event);
		bursts->busy_ns += (double)bursts->facts.period_ns * sample_periods(event);
	} else if (event->kind == EVENT_SWITCH_IN) {
		bursts->unpaid_ns += (double)bursts->facts.switch_ns;
		bursts->busy_ns += (double)bursts->facts.switch_ns;
	} else if (event->kind == EVENT_SOCKET) {
		bursts->unpaid_ns += (double)bursts->facts.socket_ns;
	} else if (event->kind == EVENT_OVERHEAD && event->overhead.cause == OVERHEAD_TRAP) {
		bursts->unpaid_traps_ns += (double)event->overhead.length_ns;
		bursts->busy_ns += (double)event->overhead.length_ns;
	} else if (event->kind == EVENT_VISIT && event->visit.role != VISIT_BEGIN) {
		bursts->visits++;
	}
}

void bursts_take_counted_replies(struct bursts *bursts, uint64_t count)
{
	bursts->unpaid_ns += 2 * (double)count * (double)bursts->facts.socket_ns;
}

static bool traps_fit(const struct bursts *bursts)
{
	int64_t counted_ns = MAX(bursts->now_ns - bursts->opened_ns, SHORTEST_BURST_NS);
	bool cheap = bursts->trap_balance_ns >= 0 ||
		     bursts->trap_cost_ns <= bursts->limits.traps * (double)counted_ns;
	return bursts->limits.traps >= 1 || cheap;
}

double bursts_tick(struct bursts *bursts, int64_t now_ns, int64_t own_ns, bool prepaid)
{
	int64_t passed_ns = now_ns - bursts->now_ns;
	bursts->now_ns = now_ns;
	if (bursts->open) {
		bursts->width = MAX(bursts->busy_ns / (double)(now_ns - bursts->opened_ns + 1), 1);
		bursts->watched_ns += passed_ns;
	}
	double watching_ns = (bursts->unpaid_ns + (double)own_ns) / bursts->width;
	double traps_ns = bursts->unpaid_traps_ns / bursts->width;
	bursts->unpaid_ns = bursts->unpaid_traps_ns = 0;
	bursts->trap_cost_ns += traps_ns;
	if (bursts->trap_balance_ns >= 0)
		bursts->trap_balance_ns = MIN(bursts->trap_balance_ns - traps_ns +
						      bursts->limits.traps * (double)passed_ns,
					      bursts->limits.traps * RESERVE_NS);
	bursts->total_cost_ns += watching_ns + traps_ns;
	bursts->counting_cost_ns += bursts->traps_rest ? 0 : watching_ns + traps_ns;
	bursts->uncounted_ns += bursts->traps_rest ? passed_ns : 0;
	bursts->traps_rest |= !bursts->open && !traps_fit(bursts);
	int64_t age_ns = now_ns - bursts->opened_ns;
	if (bursts->open && !bursts->traps_rest && age_ns >= SHORTEST_COUNTING_NS)
		bursts->traps_overwhelm =
			!traps_fit(bursts) && !bursts->needs_visits &&
			bursts->trap_cost_ns > OVERWHELMING_SHARE * (double)age_ns;

	/* No gap can save what the supervisor does for stops, so that must not starve the bursts.
	 */
	double cost_ns = bursts->open ? watching_ns + (traps_fit(bursts) ? 0 : traps_ns) : 0;
	bursts->cost_ns += cost_ns;
	if (!prepaid)
		bursts->balance_ns = MIN(bursts->balance_ns - cost_ns +
						 allowed_share(bursts) * (double)passed_ns,
					 reserve_ns(bursts));
	return watching_ns + traps_ns;
}

bool bursts_change_is_due(const struct bursts *bursts)
{
	if (!bursts->open)
		return bursts->balance_ns >= bursts->needed_ns;
	if (bursts->traps_overwhelm && !bursts->traps_rest)
		return bursts->now_ns >= bursts->changed_ns + SHORTEST_COUNTING_NS;
	bool wants_visits = bursts->visits > 0 && bursts->visits < WANTED_VISITS;
	return bursts->limits.watching < 1 &&
	       bursts->now_ns >= bursts->changed_ns + SHORTEST_BURST_NS &&
	       bursts->balance_ns < (wants_visits ? -reserve_ns(bursts) : 0);
}

/* Gaps vary, so that bursts cannot fall in step with a cycle of the program. */
static double needed_for_next(struct bursts *bursts)
{
	double cost_ns = bursts->cost_ns - (bursts->traps_overwhelm ? bursts->trap_cost_ns : 0);
	double rate = cost_ns / (double)(bursts->now_ns - bursts->opened_ns + 1);
	double usual_ns = MAX(allowed_share(bursts) * USUAL_GAP_NS, rate * SHORTEST_BURST_NS);
	double drawn_ns = usual_ns * (0.75 + random_unit(&bursts->random) / 2);
	return MIN(drawn_ns, reserve_ns(bursts));
}

void bursts_change(struct bursts *bursts)
{
	bursts->open = !bursts->open;
	bursts->changed_ns = bursts->now_ns;
	if (!bursts->open) {
		bursts->traps_rest = bursts->traps_overwhelm || !traps_fit(bursts);
		bursts->needed_ns = needed_for_next(bursts);
		return;
	}
	bursts->traps_rest =
		bursts->traps_overwhelm && ++bursts->count % BURSTS_FOR_ONE_COUNTING != 0;
	bursts->skipped_counting |= bursts->traps_rest;
	bursts->opened_ns = bursts->now_ns;
	bursts->busy_ns = bursts->cost_ns = bursts->trap_cost_ns = 0;
	bursts->visits = 0;
}

struct counting_mark bursts_mark(const struct bursts *bursts)
{
	return (struct counting_mark){bursts->now_ns, bursts->uncounted_ns,
				      bursts->counting_cost_ns};
}

/* While it was counted, the program was slowed by that. */
double bursts_missed_for_each(const struct bursts *bursts, struct counting_mark since)
{
	double uncounted_ns = (double)(bursts->uncounted_ns - since.uncounted_ns);
	double counted_ns = (double)(bursts->now_ns - since.time_ns) - uncounted_ns;
	double unslowed_ns = counted_ns - (bursts->counting_cost_ns - since.cost_ns);
	return uncounted_ns / MAX(MAX(unslowed_ns, counted_ns / 20), 1);
}
