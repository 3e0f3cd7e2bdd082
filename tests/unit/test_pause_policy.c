#include "causal/pause_policy.h"

#include "ledger_scene.h"

/* Lets `b` go at one time, and has an alarm stop it at another. */
static struct pause_start stop_again(struct pause_start last, int64_t from_us, int64_t to_us)
{
	ledger_release(b, AT(from_us));
	resume(b, from_us);
	block(b, to_us);
	return pause_policy_start(b, last, AT(to_us + 5));
}

static struct pause_start first_stop(void)
{
	open_scene(WAKERS_EXACT);
	ledger_charge_all(&ledger, SECOND);
	block(b, 1000);
	return pause_policy_start(b, (struct pause_start){0}, AT(31000));
}

TEST(a_pause_counts_from_the_stop_and_leaves_time_to_wake)
{
	struct pause_start start = first_stop();
	assert_int_equal(start.time_ns, AT(1000));
	assert_int_equal(pause_policy_hold(&ledger, b, start.time_ns, AT(31000)).length_ns,
			 US(50000));
}

TEST(a_second_alarm_does_not_double_a_pause)
{
	struct pause_start start = stop_again(first_stop(), 81000, 81020);
	assert_int_equal(pause_policy_hold(&ledger, b, start.time_ns, AT(81025)).length_ns, 0);
	assert_int_equal(stop_again(start, 81030, 82000).time_ns, AT(82000));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pause_counts_from_the_stop_and_leaves_time_to_wake),
		cmocka_unit_test(a_second_alarm_does_not_double_a_pause),
	};
	return cmocka_run_group_tests(tests, NULL, close_scene);
}
