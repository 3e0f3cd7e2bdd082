/* The schedule of bursts, against made-up programs of known cost. */
#include "record/experiment/bursts.h"
#include "unit.h"

#define PERIOD_NS (500 * MICROSECOND)
#define TRAP_NS (10 * MICROSECOND)

static const struct stream_facts facts = {
	.period_ns = PERIOD_NS, .interrupt_ns = 5 * MICROSECOND, .switch_ns = 10 * MICROSECOND};

/* What a program does in each millisecond. */
struct habits {
	unsigned processors, switches, visits;
};

struct outcome {
	double cost, watched, counted; /* shares of the time */
	unsigned bursts;
};

static void repeat(struct bursts *bursts, unsigned count, struct event event)
{
	while (count-- > 0)
		bursts_take(bursts, &event);
}

static struct outcome watch_after(int64_t lull_ns, struct habits habits, struct cost_limits limits,
				  int64_t length_ns, uint64_t seed)
{
	struct bursts bursts;
	bursts_init(&bursts, limits, facts, seed, 0);
	struct outcome outcome = {.bursts = 1};
	bursts_tick(&bursts, lull_ns, 0, false);
	for (int64_t now_ns = lull_ns + MILLISECOND; now_ns <= length_ns; now_ns += MILLISECOND) {
		unsigned visits = bursts.traps_rest ? 0 : habits.visits;
		unsigned lost = (bursts.open * habits.switches + visits) * 10 / 500;
		repeat(&bursts,
		       bursts.open * (habits.processors * 2 - MIN(lost, habits.processors * 2)),
		       (struct event){.kind = EVENT_SAMPLE});
		repeat(&bursts, bursts.open * habits.switches,
		       (struct event){.kind = EVENT_SWITCH_IN});
		repeat(&bursts, visits, (struct event){.kind = EVENT_VISIT});
		repeat(&bursts, visits,
		       (struct event){.kind = EVENT_OVERHEAD,
				      .overhead = {OVERHEAD_TRAP, TRAP_NS}});
		outcome.cost += bursts_tick(&bursts, now_ns, 0, false) / (double)length_ns;
		if (bursts_change_is_due(&bursts)) {
			bursts_change(&bursts);
			outcome.bursts += bursts.open;
		}
	}
	outcome.watched = (double)bursts.watched_ns / (double)length_ns;
	outcome.counted = 1 - (double)bursts.uncounted_ns / (double)length_ns;
	return outcome;
}

static struct outcome watch(struct habits habits, struct cost_limits limits, int64_t length_ns,
			    uint64_t seed)
{
	return watch_after(0, habits, limits, length_ns, seed);
}

TEST(any_program_is_watched_within_the_limits_and_for_most_of_what_they_allow)
{
	struct random random = random_seeded(1);
	for (uint64_t seed = 0; seed < 40; seed++) {
		unsigned processors = 1 + (unsigned)random_below(&random, 16);
		struct habits habits = {processors,
					(unsigned)random_below(&random, 30UL * processors),
					(unsigned)random_below(&random, 30UL * processors)};
		double share = 0.01 + 0.04 * random_unit(&random);
		struct outcome outcome = watch(
			habits, (struct cost_limits){share, share, share / 2}, 30 * SECOND, seed);
		double counted_in_gaps = outcome.counted - MIN(outcome.watched, outcome.counted);
		assert_true(outcome.cost <
			    (1.15 + (outcome.counted == 1 ? 1 : counted_in_gaps) / 2) * share);
		assert_true(outcome.watched == 1 || outcome.cost > 0.9 * share);
		assert_true(outcome.watched > 0.9 || outcome.bursts >= 8);
	}
}

TEST(a_cheap_program_and_any_without_a_limit_are_watched_all_the_time)
{
	struct cost_limits some = {0.02, 0.02, 0.01}, none = {1, 1, 1};
	assert_true(watch((struct habits){8, 2, 1}, some, 10 * SECOND, 1).watched == 1);
	assert_true(watch((struct habits){1, 50, 50}, none, 10 * SECOND, 1).watched == 1);
}

TEST(without_a_limit_traps_never_rest_even_if_they_fill_every_processor_after_a_lull)
{
	struct cost_limits none = {1, 1, 1};
	assert_true(watch_after(SECOND, (struct habits){2, 0, 200}, none, 5 * SECOND, 1).counted ==
		    1);
}

TEST(traps_go_on_counting_in_the_gaps_only_if_they_fit)
{
	struct cost_limits limits = {0.02, 0.02, 0.03};
	struct outcome seldom = watch((struct habits){1, 20, 2}, limits, 10 * SECOND, 1);
	assert_true(seldom.watched < 0.2 && seldom.counted == 1);
	struct outcome rapid = watch((struct habits){1, 20, 10}, limits, 10 * SECOND, 1);
	assert_true(rapid.counted > rapid.watched && rapid.counted < 0.3);
}

TEST(a_brief_flurry_of_visits_is_counted_exactly)
{
	struct cost_limits limits = {0.02, 0.02, 0.03};
	assert_true(watch((struct habits){1, 20, 50}, limits, 100 * MILLISECOND, 1).counted == 1);
}

TEST(traps_that_would_take_most_of_a_burst_are_off_in_most_bursts)
{
	struct cost_limits limits = {0.02, 0.02, 0.01};
	struct outcome outcome = watch((struct habits){1, 1, 90}, limits, 30 * SECOND, 1);
	assert_true(outcome.counted > 0 && outcome.counted < 0.006);
	assert_true(outcome.watched > 0.5 && outcome.cost < 0.022);
}

/* A second in which the recording takes this share of the time. */
static void count_for(struct bursts *bursts, bool resting, double share)
{
	bursts->traps_rest = resting;
	bursts_tick(bursts, bursts->now_ns + SECOND, (int64_t)(share * SECOND), false);
}

TEST(missed_visits_are_estimated_from_the_time_since_their_point_was_armed)
{
	struct bursts bursts;
	bursts_init(&bursts, (struct cost_limits){1, 1, 1}, facts, 1, 0);
	count_for(&bursts, false, 0.9);
	count_for(&bursts, true, 0);
	struct counting_mark armed = bursts_mark(&bursts);
	count_for(&bursts, false, 0.5);
	assert_true(bursts_missed_for_each(&bursts, armed) == 0);
	count_for(&bursts, true, 0);
	assert_true(bursts_missed_for_each(&bursts, armed) == 2);
}

TEST(counting_replies_in_a_gap_is_a_cost_that_delays_no_burst)
{
	struct bursts bursts;
	bursts_init(&bursts, (struct cost_limits){0.02, 0.02, 1},
		    (struct stream_facts){.socket_ns = 250}, 1, 0);
	bursts_change(&bursts);
	double balance_ns = bursts.balance_ns;
	bursts_take_counted_replies(&bursts, 100000);
	assert_true(bursts_tick(&bursts, SECOND, 0, false) == 50 * MILLISECOND);
	assert_true(bursts.balance_ns == balance_ns);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			any_program_is_watched_within_the_limits_and_for_most_of_what_they_allow),
		cmocka_unit_test(
			missed_visits_are_estimated_from_the_time_since_their_point_was_armed),
		cmocka_unit_test(a_cheap_program_and_any_without_a_limit_are_watched_all_the_time),
		cmocka_unit_test(
			without_a_limit_traps_never_rest_even_if_they_fill_every_processor_after_a_lull),
		cmocka_unit_test(traps_go_on_counting_in_the_gaps_only_if_they_fit),
		cmocka_unit_test(a_brief_flurry_of_visits_is_counted_exactly),
		cmocka_unit_test(traps_that_would_take_most_of_a_burst_are_off_in_most_bursts),
		cmocka_unit_test(counting_replies_in_a_gap_is_a_cost_that_delays_no_burst),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
