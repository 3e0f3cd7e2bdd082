#include "base/cursor.h"
#include "base/memory.h"
#include "base/text.h"
#include "unit.h"

TEST(times_take_units)
{
	static const struct {
		const char *text;
		int64_t ns;
	} cases[] = {{"30", 30 * SECOND},           {"30s", 30 * SECOND},
		     {"500ms", 500 * MILLISECOND},  {"5m", 300 * SECOND},
		     {"0.25ms", 250 * MICROSECOND}, {"0", 0}};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		int64_t ns = -1;
		assert_true(parse_time(cases[i].text, &ns));
		assert_int_equal(ns, cases[i].ns);
	}
}

TEST(odd_numbers_are_refused)
{
	static const char *const cases[] = {"",    "-1",  " 1",   "1 ",  "1x",
					    "inf", "nan", "0x10", "1e3", "99999999999999999999"};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		int64_t ns;
		uint64_t number;
		assert_false(parse_time(cases[i], &ns));
		assert_false(parse_u64(cases[i], &number));
	}
}

TEST(control_characters_and_stray_bytes_are_escaped)
{
	AUTO_FREE char *safe = text_printable("é\033[2J\xff\xc2\x9b\xc0\xaf");
	assert_string_equal(safe, "é\\x1b[2J\\xff\\xc2\\x9b\\xc0\\xaf");
}

TEST(labels_lead_to_their_numbers)
{
	const char *text = "Name:\tx\nUid:\t7\t8 9\nSigCgt:\t0a\n";
	assert_int_equal(label_number(text, "\nSigCgt:", 16), 10);
	assert_int_equal(label_column(text, "\nUid:", 2), 9);
	assert_int_equal(label_column("a: 1\n2", "a:", 1), 0);
	assert_int_equal(label_number(text, "\nGid:", 10), 0);
	assert_string_equal(label_text(NULL, "Name:"), "");
}

TEST(a_cursor_stops_at_the_end)
{
	struct cursor cursor = cursor_over("\1\0\0\0ab", 6);
	assert_int_equal(cursor_u32(&cursor), 1);
	assert_null(cursor_string(&cursor));
	assert_int_equal(cursor_u8(&cursor), 0);
	assert_true(cursor.overrun);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_take_units),
		cmocka_unit_test(odd_numbers_are_refused),
		cmocka_unit_test(control_characters_and_stray_bytes_are_escaped),
		cmocka_unit_test(labels_lead_to_their_numbers),
		cmocka_unit_test(a_cursor_stops_at_the_end),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
