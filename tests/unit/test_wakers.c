#include "ledger_scene.h"

enum {
	LOCK = 64,
	OTHER_LOCK = 128
};

/* Each thread but `a` gets a credit by which it can be told as the waker. */
static void give_credits(void)
{
	ledger_credit(&ledger, b, US(100));
	ledger_credit(&ledger, c, US(200));
	ledger_credit(&ledger, d, US(300));
}

static void use_lock(struct account *account, uint64_t channel, int64_t us)
{
	block_on(account, us, WAIT_FOR_PEER, channel, NEVER);
	resume(account, us + 10);
}

TEST(the_only_running_thread_is_the_waker)
{
	open_scene(WAKERS_INFERRED);
	give_credits();
	block(b, 500);
	block(d, 500);
	block(a, 1000);
	assert_false(resume(a, 5000).outside);
	assert_credit(a, 200);
}

TEST(with_nobody_running_it_was_the_outside)
{
	open_scene(WAKERS_INFERRED);
	give_credits();
	for (size_t i = 0; i < SCENE_THREADS; i++)
		block(&threads[i], 1000);
	assert_true(resume(a, 5000).outside);
	assert_credit(a, 0);
}

TEST(the_exact_tier_does_not_guess)
{
	open_scene(WAKERS_EXACT);
	give_credits();
	block_on(a, 1000, WAIT_FOR_PEER, LOCK, NEVER);
	assert_true(resume(a, 5000).outside);
}

TEST(a_sleep_has_no_waker_even_when_nobody_looks_again)
{
	open_scene(WAKERS_INFERRED);
	give_credits();
	block_on(a, 1000, WAIT_FOR_OUTSIDE, 0, AT(1600));
	assert_true(resume(a, 1650).outside);
	block(a, 2000);
	assert_true(resume(a, 2650).outside);
	assert_credit(a, 0);
}

TEST(a_timed_wait_has_a_waker_unless_it_expires)
{
	open_scene(WAKERS_INFERRED);
	block_on(a, 1000, WAIT_FOR_PEER, LOCK, AT(3000));
	assert_true(resume(a, 3050).outside);
	block_on(a, 4000, WAIT_FOR_PEER, LOCK, AT(6000));
	assert_false(resume(a, 5000).outside);
}

TEST(a_thread_that_has_just_blocked_handed_over)
{
	open_scene(WAKERS_INFERRED);
	give_credits();
	block(a, 1000);
	block(c, 4970);
	resume(a, 5000);
	assert_credit(a, 200);
}

TEST(the_waker_is_the_last_to_have_got_the_same_lock)
{
	open_scene(WAKERS_INFERRED);
	use_lock(b, LOCK, 100);
	use_lock(c, LOCK, 200);
	use_lock(d, OTHER_LOCK, 300);
	give_credits();
	block_on(a, 1000, WAIT_FOR_PEER, LOCK, NEVER);
	resume(a, 5000);
	assert_credit(a, 200);
}

TEST(a_doubtful_guess_never_lowers_a_credit)
{
	open_scene(WAKERS_INFERRED);
	give_credits();
	ledger_credit(&ledger, a, US(900));
	block(a, 1000);
	resume(a, 5000);
	assert_credit(a, 900);
}

TEST(a_usual_partner_is_preferred)
{
	open_scene(WAKERS_INFERRED);
	for (int64_t us = 0; us < 20000; us += 1000) {
		block(b, us);
		block(d, us);
		block(a, us + 100);
		resume(a, us + 500);
		ledger_release(b, AT(us + 900));
		ledger_release(d, AT(us + 900));
		resume(b, us + 900);
		resume(d, us + 900);
	}
	ledger_forgive(&ledger);
	give_credits();
	block(a, 21000);
	resume(a, 25000);
	assert_int_equal(a->credit_ns, c->credit_ns);
}

TEST(a_thread_that_queued_may_have_been_woken_long_before)
{
	open_scene(WAKERS_INFERRED);
	use_lock(c, LOCK, 100);
	block(d, 200);
	give_credits();
	block_on(a, 1000, WAIT_FOR_PEER, LOCK, NEVER);
	block(c, 4500);
	ledger_switch_out(&ledger, b, true, AT(5000));
	ledger_switch_in(&ledger, a, 1, AT(5002));
	assert_credit(a, 200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_only_running_thread_is_the_waker),
		cmocka_unit_test(with_nobody_running_it_was_the_outside),
		cmocka_unit_test(the_exact_tier_does_not_guess),
		cmocka_unit_test(a_sleep_has_no_waker_even_when_nobody_looks_again),
		cmocka_unit_test(a_timed_wait_has_a_waker_unless_it_expires),
		cmocka_unit_test(a_thread_that_has_just_blocked_handed_over),
		cmocka_unit_test(the_waker_is_the_last_to_have_got_the_same_lock),
		cmocka_unit_test(a_doubtful_guess_never_lowers_a_credit),
		cmocka_unit_test(a_usual_partner_is_preferred),
		cmocka_unit_test(a_thread_that_queued_may_have_been_woken_long_before),
	};
	return cmocka_run_group_tests(tests, NULL, close_scene);
}
