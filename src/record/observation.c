#include "record/observation.h"

#include "base/clock.h"

#define WATCHING_ROLES                                                                    \
	(1U << PERF_ROLE_SAMPLER | 1U << PERF_ROLE_WAIT_STACKS | 1U << PERF_ROLE_WAKING | \
	 1U << PERF_ROLE_SWITCHES | 1U << PERF_ROLE_COUNTER)

static void switch_traps(struct observation *observation)
{
	if (observation->traps_off == observation->bursts.traps_rest)
		return;
	observation->traps_off = observation->bursts.traps_rest;
	rings_switch(&observation->setup->rings, 1U << PERF_ROLE_BREAKPOINT,
		     !observation->traps_off);
}

static void begin_gap(struct observation *observation)
{
	struct threads *threads = observation->threads;
	int64_t now_ns = observation->status->now_ns;
	trace_output_interrupt(observation->trace, true);
	THREADS_EACH(thread, threads->active, active)
		if (!pause_policy_is_asleep(thread->account))
			event_emit(threads->events,
				   (struct event){now_ns, EVENT_BLOCK, .thread = thread->number});
	clients_lose_sight(observation->clients);
	threads->watched_since_ns = NEVER;
	observation->state = OBSERVATION_GAP;
	bursts_change(&observation->bursts);
	rings_switch(&observation->setup->rings, WATCHING_ROLES, false);
}

static void end_gap(struct observation *observation)
{
	if (observation->traps_off)
		experiments_forget_in_flight(observation->experiments);
	bursts_change(&observation->bursts);
	switch_traps(observation);
	rings_switch(&observation->setup->rings, WATCHING_ROLES, true);
	observation->threads->watched_since_ns = clock_now_ns();
	observation->state = OBSERVATION_SETTLING;
}

void observation_start(struct observation *observation, struct cost_limits limits,
		       struct stream_facts facts, uint64_t seed, bool waits)
{
	observation->own_ns = clock_thread_ns();
	observation->status->now_ns = clock_now_ns();
	bursts_init(&observation->bursts, limits, facts, seed, observation->status->now_ns);
	if (waits)
		begin_gap(observation);
}

static bool makes_trials(const struct experiments *experiments)
{
	return planner_has_trials(experiments->planner);
}

void observation_tick(struct observation *observation, bool may_begin, bool may_end)
{
	struct experiments *experiments = observation->experiments;
	int64_t now_ns = observation->status->now_ns, own_ns = clock_thread_ns();
	observation->bursts.alone = agenda_spares_program(&experiments->agenda);
	bool experimenting = experiments_are_busy(experiments);
	double cost_ns = bursts_tick(&observation->bursts, now_ns, own_ns - observation->own_ns,
				     experimenting && makes_trials(experiments));
	observation->own_ns = own_ns;
	if (!experiments_are_settled(experiments))
		observation->unsettled_ns = observation->bursts.watched_ns;
	if (observation->bursts.limits.watching < 1)
		experiments_charge(experiments, now_ns, (int64_t)cost_ns);

	bool due = bursts_change_is_due(&observation->bursts);
	if (observation->state == OBSERVATION_WHOLE && due && may_end && !experimenting) {
		begin_gap(observation);
	} else if (observation->state == OBSERVATION_GAP && due && may_begin) {
		end_gap(observation);
	} else if (observation->state == OBSERVATION_SETTLING &&
		   now_ns >
			   observation->threads->watched_since_ns + observation->setup->period_ns) {
		observation->state = OBSERVATION_WHOLE;
		trace_output_interrupt(observation->trace, false);
		clients_regain_sight(observation->clients);
	}
	switch_traps(observation);
}

bool observation_allows_experiment(const struct observation *observation)
{
	const struct bursts *bursts = &observation->bursts;
	if (bursts->traps_overwhelm && !bursts->traps_rest)
		return false;
	return observation->state == OBSERVATION_WHOLE &&
	       (makes_trials(observation->experiments) || !bursts_change_is_due(bursts));
}
