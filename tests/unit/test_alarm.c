#include "tracee/alarm.h"

#include "unit.h"

static const int signals[] = {SIGURG, SIGWINCH, SIGCONT};

static uint64_t set_of(unsigned choice)
{
	uint64_t set = 0;
	for (size_t i = 0; i < COUNT_OF(signals); i++)
		set |= choice >> i & 1 ? SIGNAL_BIT(signals[i]) : 0;
	return set;
}

TEST(prefers_the_signal_that_is_least_noticed)
{
	const uint64_t urgent = SIGNAL_BIT(SIGURG), both = urgent | SIGNAL_BIT(SIGWINCH);
	assert_int_equal(alarm_signal_for(&(struct proc_status){0}, 0), SIGURG);
	assert_int_equal(alarm_signal_for(&(struct proc_status){.caught = urgent}, 0), SIGWINCH);
	assert_int_equal(alarm_signal_for(&(struct proc_status){.caught = both}, 0), SIGWINCH);
	assert_int_equal(alarm_signal_for(&(struct proc_status){.blocked = both}, 0), SIGSTOP);
	assert_int_equal(alarm_signal_for(&(struct proc_status){0}, UINT64_MAX), SIGSTOP);
}

TEST(no_choice_does_harm)
{
	for (unsigned choice = 0; choice < 1U << 15; choice++) {
		struct proc_status status = {.blocked = set_of(choice),
					     .caught = set_of(choice >> 3),
					     .pending = set_of(choice >> 6),
					     .shared_pending = set_of(choice >> 9)};
		uint64_t unusable = set_of(choice >> 12);
		bool continuing = (status.pending | status.shared_pending) & SIGNAL_BIT(SIGCONT);
		int signo = alarm_signal_for(&status, unusable);
		if (signo == 0 || signo == SIGSTOP)
			assert_int_equal(signo == 0, continuing);
		else
			assert_false((status.blocked | unusable) & SIGNAL_BIT(signo));
		if (signo == SIGURG)
			assert_false(status.caught & SIGNAL_BIT(SIGURG));
	}
}

TEST(owns_only_what_it_may_have_raised)
{
	struct alarm alarm;
	alarm_init(&alarm, 1);
	alarm.ever_used = SIGNAL_BIT(SIGSTOP);
	alarm_close(&alarm);
	assert_true(alarm_owns(&alarm, &(struct stop){.signo = SIGSTOP, .from_descriptor = true}));
	assert_false(alarm_owns(&alarm, &(struct stop){.signo = SIGSTOP}));
	assert_false(alarm_owns(&alarm, &(struct stop){.signo = SIGURG, .from_descriptor = true}));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(prefers_the_signal_that_is_least_noticed),
		cmocka_unit_test(no_choice_does_harm),
		cmocka_unit_test(owns_only_what_it_may_have_raised),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
