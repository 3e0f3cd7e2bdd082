/* The simulation and its backward pass, on scripts whose answers are known. */
#include "base/random.h"
#include "sim/critical_path.h"
#include "unit.h"

enum {
	SHORTENED = 1, /* the part that scenarios speed up */
	MUTEX = 0,
};

static void script_free(struct script *script)
{
	ARRAY_FREE(&script->steps);
	ARRAY_FREE(&script->actors);
	ARRAY_FREE(&script->counters);
}

#define SCRIPT __attribute__((cleanup(script_free))) struct script
#define SCHEDULE __attribute__((cleanup(schedule_deinit))) struct schedule
#define MACHINE(count)                                                                \
	{                                                                             \
		.domain_count = 1, .processors = (count), .weights = { 1e6, 1, 0.25 } \
	}
#define RUN(length)                                                          \
	{                                                                    \
		.kind = STEP_RUN, .rank = RANK_NORMAL, .length_ns = (length) \
	}
#define TAKE_ONE(lag)                                                              \
	{                                                                          \
		.kind = STEP_TAKE, .target = MUTEX, .units = 1, .length_ns = (lag) \
	}
#define PUT_ONE                                               \
	{                                                     \
		.kind = STEP_PUT, .target = MUTEX, .units = 1 \
	}
#define ACTOR(script, ...)                                    \
	add_actor(script, (const struct step[]){__VA_ARGS__}, \
		  sizeof((const struct step[]){__VA_ARGS__}) / sizeof(struct step))

/* Returns its last step. */
static uint32_t add_actor(struct script *script, const struct step *steps, size_t count)
{
	ARRAY_PUSH(&script->actors, (uint32_t)script->steps.count);
	for (size_t i = 0; i < count; i++) {
		ARRAY_PUSH(&script->steps, steps[i]);
		uint32_t next = (uint32_t)script->steps.count;
		script->steps.items[next - 1].next = i + 1 < count ? next : NO_STEP;
	}
	return (uint32_t)script->steps.count - 1;
}

static float end_of(const struct script *script, uint32_t step, double speedup)
{
	SCHEDULE schedule = {0};
	schedule_run(&schedule, script, (struct scenario){(const float[]){0, 1}, speedup});
	return (float)schedule.timings.items[step].end_ns;
}

TEST(threads_share_processors_by_their_weights_and_none_gets_more_than_one)
{
	for (int processors = 1; processors <= 2; processors++) {
		SCRIPT script = MACHINE(processors);
		uint32_t normal = ACTOR(&script, RUN(100));
		for (int i = 0; i < 2; i++)
			ACTOR(&script,
			      {.kind = STEP_RUN, .rank = RANK_NICED, .length_ns = INFINITY});
		assert_float_equal(end_of(&script, normal, 0), processors == 1 ? 150 : 100, 0.01F);
	}
}

TEST(a_running_thread_overtakes_a_sleeper_only_where_a_mutex_lets_it)
{
	for (int lets_barge = 0; lets_barge < 2; lets_barge++) {
		SCRIPT script = MACHINE(2);
		ARRAY_PUSH(&script.counters,
			   (struct semaphore){.units = 1, .lets_barge = lets_barge});
		ACTOR(&script, TAKE_ONE(5), RUN(100), PUT_ONE, TAKE_ONE(5), RUN(100), PUT_ONE);
		uint32_t sleeper = ACTOR(&script, TAKE_ONE(5), RUN(10), PUT_ONE);
		assert_float_equal(end_of(&script, sleeper, 0), lets_barge ? 215 : 115, 0.01F);
	}
}

/* The second actor asks after the third, while the first still has the only unit. */
TEST(a_counter_that_keeps_order_serves_the_earlier_step_though_it_asked_later)
{
	for (int keeps_order = 0; keeps_order < 2; keeps_order++) {
		SCRIPT script = MACHINE(3);
		ARRAY_PUSH(&script.counters,
			   (struct semaphore){.units = 1, .keeps_order = keeps_order});
		ACTOR(&script, TAKE_ONE(0), RUN(100), PUT_ONE);
		uint32_t second = ACTOR(&script, RUN(20), TAKE_ONE(0), RUN(10), PUT_ONE);
		ACTOR(&script, RUN(10), TAKE_ONE(0), RUN(50), PUT_ONE);
		assert_float_equal(end_of(&script, second, 0), keeps_order ? 110 : 160, 0.01F);
	}
}

TEST(a_clock_takes_back_what_a_speedup_saves_and_a_sleep_does_not)
{
	for (int is_clock = 0; is_clock < 2; is_clock++) {
		SCRIPT script = MACHINE(1);
		uint32_t last =
			ACTOR(&script, {.kind = STEP_RUN, .part = SHORTENED, .length_ns = 60},
			      {.kind = is_clock ? STEP_SLEEP_UNTIL : STEP_SLEEP,
			       .length_ns = is_clock ? 100 : 40});
		assert_float_equal(end_of(&script, last, 0.5), is_clock ? 100 : 70, 0.01F);
	}
}

TEST(a_job_is_skipped_once_the_signal_for_the_next_has_come)
{
	SCRIPT script = MACHINE(2);
	uint32_t signal = ACTOR(&script, {.kind = STEP_RUN, .part = SHORTENED, .length_ns = 100});
	uint32_t last = ACTOR(&script, RUN(60), {.kind = STEP_SKIP, .target = signal}, RUN(30),
			      {.kind = STEP_AWAIT, .target = signal}, RUN(30));
	assert_float_equal(end_of(&script, last, 0), 130, 0.01F);
	assert_float_equal(end_of(&script, last, 0.5), 90, 0.01F);
}

TEST(actors_that_await_each_other_still_end)
{
	SCRIPT script = MACHINE(2);
	ACTOR(&script, RUN(10), {.kind = STEP_AWAIT, .target = 4}, RUN(10));
	uint32_t last = ACTOR(&script, {.kind = STEP_AWAIT, .target = 2}, RUN(10));
	assert_float_equal(end_of(&script, last, 0), 30, 0.01F);
}

/* Each actor ends with a step that the last one awaits. */
static uint32_t draw_script(struct script *script, struct random *random)
{
	ARRAY_PUSH(&script->counters, (struct semaphore){.units = 1});
	struct step joins[4];
	for (size_t actor = 0; actor < COUNT_OF(joins); actor++) {
		struct step steps[4 * 6];
		for (size_t i = 0; i < COUNT_OF(steps); i += 4) {
			const struct step round[] = {RUN(0), TAKE_ONE(3), RUN(0), PUT_ONE};
			for (size_t k = 0; k < COUNT_OF(round); k++)
				steps[i + k] = round[k];
			steps[i].kind = random_below(random, 3) ? STEP_RUN : STEP_SLEEP;
			for (size_t k = 0; k <= 2; k += 2) {
				steps[i + k].length_ns = (float)(10 + 100 * random_unit(random));
				steps[i + k].part = (uint32_t)random_below(random, 2);
			}
		}
		joins[actor] = (struct step){.kind = STEP_AWAIT,
					     .target = add_actor(script, steps, COUNT_OF(steps))};
	}
	return add_actor(script, joins, COUNT_OF(joins));
}

TEST(the_backward_pass_gives_the_slope_that_a_small_speedup_shows)
{
	for (uint64_t seed = 0; seed < 200; seed++) {
		struct random random = random_seeded(seed);
		SCRIPT script = MACHINE(4);
		uint32_t last = draw_script(&script, &random);
		SCHEDULE schedule = {0};
		schedule_run(&schedule, &script, (struct scenario){0});
		AUTO_FREE float *weights = xcalloc(script.steps.count, sizeof *weights);
		weights[last] = 1;
		AUTO_FREE struct step_worth *worth =
			critical_path_find(&script, &schedule, weights, 0);
		double all_ns = 0, shortened_ns = 0,
		       before_ns = schedule.timings.items[last].end_ns;
		for (size_t i = 0; i < script.steps.count; i++) {
			all_ns += worth[i].time_ns;
			shortened_ns +=
				script.steps.items[i].part == SHORTENED ? worth[i].time_ns : 0;
		}
		schedule_run(&schedule, &script, (struct scenario){(const float[]){0, 1}, 1e-6});
		double saved_ns = (before_ns - schedule.timings.items[last].end_ns) / 1e-6;
		assert_float_equal((float)all_ns, (float)before_ns, 0.01F);
		assert_float_equal((float)shortened_ns, (float)saved_ns, 0.5F);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			threads_share_processors_by_their_weights_and_none_gets_more_than_one),
		cmocka_unit_test(a_running_thread_overtakes_a_sleeper_only_where_a_mutex_lets_it),
		cmocka_unit_test(
			a_counter_that_keeps_order_serves_the_earlier_step_though_it_asked_later),
		cmocka_unit_test(a_clock_takes_back_what_a_speedup_saves_and_a_sleep_does_not),
		cmocka_unit_test(a_job_is_skipped_once_the_signal_for_the_next_has_come),
		cmocka_unit_test(actors_that_await_each_other_still_end),
		cmocka_unit_test(the_backward_pass_gives_the_slope_that_a_small_speedup_shows),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
