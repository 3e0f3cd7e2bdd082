#include "kernel/machine_times.h"
#include "unit.h"

TEST(idleness_is_neither_busy_nor_stolen)
{
	struct machine_times times =
		machine_times_parse("cpu  1 2 4 8 16 32 64 128 256 512\ncpu0 9");
	assert_int_equal(times.busy, 1 + 2 + 4 + 32 + 64);
	assert_int_equal(times.stolen, 128);
	assert_int_equal(machine_times_parse("cpu  1 2 4 8\ncpu0 1 1 1 1").stolen, 0);
	assert_int_equal(machine_times_parse("").busy, 0);
	assert_true(machine_times_read().busy > 0);
}

TEST(a_share_needs_a_second_of_work)
{
	const struct machine_times from = {1000, 500};
	assert_float_equal(machine_times_stolen_share(from, (struct machine_times){1300, 600}),
			   0.25, 1e-6);
	assert_true(machine_times_stolen_share(from, (struct machine_times){1030, 510}) < 0);
	assert_true(machine_times_stolen_share(from, (struct machine_times){0, 0}) < 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(idleness_is_neither_busy_nor_stolen),
		cmocka_unit_test(a_share_needs_a_second_of_work),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
