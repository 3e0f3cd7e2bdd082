/* The judging of candidates for a progress point, against modelled programs. */
#include "guess/census.h"
#include "guess/examination.h"
#include "guess/io_totals.h"
#include "stats/random.h"
#include "unit.h"

#include <fcntl.h>
#include <unistd.h>

#define TRAP_NS (4 * MICROSECOND)
#define WATCH_NS (1500 * MILLISECOND)

enum {
	MEMBER = 100,
	OTHER = 101,
	SEEDS = 50
};

/* What happens in each second. */
struct flow {
	double visits, inside_samples, other_member_samples, other_samples, bytes;
};

/* A function in a program, under each slowing. */
struct model {
	struct flow under[3];
	bool bytes_come_with_visits;
};

struct world {
	struct random random;
	struct gauges gauges;
	struct flow owed;
	struct trial trial;
};

static uint64_t due(struct world *world, double *owed, double per_second)
{
	*owed += per_second / 1000 * (0.5 + random_unit(&world->random));
	uint64_t whole = (uint64_t)*owed;
	*owed -= (double)whole;
	return whole;
}

static void sample(struct world *world, uint64_t count, pid_t tid, bool inside)
{
	world->gauges.busy_ns += (int64_t)count * 500 * MICROSECOND;
	while (count-- > 0)
		trial_sample(&world->trial, (struct sighting){.tid = tid}, inside);
}

static void pass_millisecond(struct world *world, const struct model *model, enum slowing slowing)
{
	const struct flow *flow = &model->under[slowing];
	struct flow *owed = &world->owed;
	uint64_t visits = due(world, &owed->visits, flow->visits);
	for (uint64_t i = 0; i < visits; i++)
		trial_visit(&world->trial,
			    (struct sighting){.tid = MEMBER,
					      .virtual_ns =
						      world->gauges.real_ns +
						      MILLISECOND * (int64_t)i / (int64_t)visits});
	sample(world, due(world, &owed->inside_samples, flow->inside_samples), MEMBER, true);
	sample(world, due(world, &owed->other_member_samples, flow->other_member_samples), MEMBER,
	       false);
	sample(world, due(world, &owed->other_samples, flow->other_samples), OTHER, false);
	uint64_t bytes =
		model->bytes_come_with_visits ? visits : due(world, &owed->bytes, flow->bytes);
	world->gauges.bytes[1] += bytes;
	world->gauges.io_calls += bytes;
	world->gauges.real_ns += MILLISECOND;
	trial_tick(&world->trial, world->gauges);
}

static void begin(struct world *world, uint64_t seed)
{
	*world = (struct world){.random = random_seeded(seed), .gauges.real_ns = SECOND};
	trial_begin(&world->trial, TRAP_NS);
}

static struct candidate follow(struct model model, enum standing standing, int64_t *took_ns)
{
	struct world world;
	struct candidate candidate = {.share = 0.5, .standing = standing};
	begin(&world, 1);
	do
		pass_millisecond(&world, &model, SLOWING_NONE);
	while (!candidate_follow(&candidate, &world.trial, WATCH_NS));
	*took_ns = world.gauges.real_ns - SECOND;
	return candidate;
}

static void assert_verdict(struct model model, double share, enum standing expected)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct world world;
		struct examination examination = {0};
		struct candidate candidate = {.share = share,
					      .per_second = model.under[SLOWING_NONE].visits,
					      .standing = STANDING_EXAMINED};
		begin(&world, seed);
		do
			pass_millisecond(&world, &model, examination.slowing);
		while (!examination_follow(&examination, &candidate, &world.trial));
		assert_int_equal(candidate.standing, expected);
	}
}

static struct flow flow(double visits, double inside, double rest, double others, double bytes)
{
	return (struct flow){visits, inside, rest, others, bytes};
}

static struct model steady(double visits)
{
	return (struct model){.under = {flow(visits, 2000, 0, 0, 0)}};
}

static struct model slowed(struct flow free, struct flow all, struct flow others)
{
	return (struct model){.under = {free, all, others}};
}

TEST(a_very_rapid_function_is_dropped_within_two_ticks)
{
	int64_t took_ns;
	assert_int_equal(follow(steady(400000), STANDING_GLANCED_AT, &took_ns).standing,
			 STANDING_TOO_RAPID);
	assert_true(took_ns <= 2 * MILLISECOND);
}

TEST(a_glance_measures_rate_and_cost)
{
	int64_t took_ns;
	struct candidate seen = follow(steady(10000), STANDING_GLANCED_AT, &took_ns);
	assert_int_equal(seen.standing, STANDING_PLAUSIBLE);
	assert_float_equal(seen.per_second, 10000, 1500);
	assert_float_equal(seen.cost, 0.04, 0.01);
	assert_false(candidate_agrees_with_bytes(&seen));
}

TEST(a_slow_function_needs_a_watch_and_a_thread_entry_fails_it)
{
	int64_t took_ns;
	assert_int_equal(follow(steady(3), STANDING_GLANCED_AT, &took_ns).standing, STANDING_QUIET);
	assert_int_equal(follow(steady(3), STANDING_WATCHED, &took_ns).standing,
			 STANDING_PLAUSIBLE);
	assert_int_equal(follow(steady(0), STANDING_WATCHED, &took_ns).standing, STANDING_SILENT);
}

TEST(bytes_agree_only_when_they_come_with_the_visits)
{
	int64_t took_ns;
	struct model model = {.under = {flow(2000, 2000, 0, 0, 100)}};
	struct candidate apart = follow(model, STANDING_GLANCED_AT, &took_ns);
	model.bytes_come_with_visits = true;
	struct candidate together = follow(model, STANDING_GLANCED_AT, &took_ns);
	assert_false(candidate_agrees_with_bytes(&apart));
	assert_true(candidate_agrees_with_bytes(&together));
	assert_true(candidate_score(&together) > 2 * candidate_score(&apart));
}

TEST(work_is_sound_whoever_sets_its_pace)
{
	struct flow free = flow(1000, 1000, 500, 1000, 0), quarter = flow(250, 250, 125, 250, 0);
	assert_verdict(slowed(free, quarter, quarter), 0.4, STANDING_SOUND);
	assert_verdict(slowed(free, quarter, flow(1000, 1000, 500, 250, 0)), 0.4, STANDING_SOUND);
	assert_verdict(slowed(free, free, free), 0.4, STANDING_SOUND);
}

TEST(a_timer_is_found_out)
{
	struct flow free = flow(100, 100, 0, 2000, 0), all = flow(90, 90, 0, 500, 0);
	assert_verdict(slowed(free, all, all), 0.05, STANDING_TIMER);
}

TEST(a_turn_of_an_event_loop_is_found_out)
{
	struct flow free = flow(1000, 800, 0, 0, 0), all = flow(200, 450, 0, 0, 0);
	assert_verdict(slowed(free, all, all), 1, STANDING_BATCH);
}

TEST(a_spin_is_found_out_but_not_a_function_that_spins_inside)
{
	assert_verdict(slowed(flow(6000, 1200, 800, 2000, 0), flow(1500, 300, 200, 500, 0),
			      flow(9000, 1800, 200, 500, 0)),
		       0.3, STANDING_SPINNER);
	assert_verdict(slowed(flow(400, 1200, 800, 2000, 0), flow(100, 300, 200, 500, 0),
			      flow(100, 1800, 200, 500, 0)),
		       0.3, STANDING_SOUND);
}

TEST(a_bystander_is_found_out_by_the_bytes)
{
	assert_verdict(slowed(flow(1000, 2000, 0, 2000, 1000), flow(250, 500, 0, 500, 250),
			      flow(1000, 2000, 0, 500, 250)),
		       0.5, STANDING_DETACHED);
}

TEST(an_examination_ends_when_the_function_falls_silent)
{
	assert_verdict(steady(1000), 1, STANDING_SILENT);
}

static enum standing outcome_of(struct random *random, enum standing trial)
{
	static const enum standing verdicts[] = {STANDING_SOUND,   STANDING_DETACHED,
						 STANDING_TIMER,   STANDING_BATCH,
						 STANDING_SPINNER, STANDING_TOO_RAPID};
	if (trial == STANDING_EXAMINED)
		return verdicts[random_below(random, COUNT_OF(verdicts))];
	if (random_below(random, 4) == 0)
		return STANDING_PLAUSIBLE;
	return trial == STANDING_WATCHED ? STANDING_SILENT : STANDING_QUIET;
}

/* Ends some of the trials, and returns how many there were. */
static size_t end_some_trials(struct candidates *candidates, struct random *random,
			      struct move move)
{
	size_t count = 0;
	for (size_t i = 0; i < candidates->count; i++) {
		enum standing *standing = &candidates->items[i].standing;
		if (move.kind == MOVE_EXAMINE && *standing == STANDING_WATCHED)
			*standing = STANDING_QUIET;
		if (*standing < STANDING_GLANCED_AT || *standing > STANDING_EXAMINED)
			continue;
		count++;
		if (random_below(random, 5) == 0)
			*standing = outcome_of(random, *standing);
	}
	return count;
}

TEST(every_contest_ends_within_three_registers_and_chooses_no_reject)
{
	for (uint64_t seed = 0; seed < 2000; seed++) {
		struct random random = random_seeded(seed);
		struct candidates candidates = {.count =
							random_below(&random, MOST_CANDIDATES + 1)};
		for (size_t i = 0; i < candidates.count; i++)
			candidates.items[i] =
				(struct candidate){.share = random_unit(&random),
						   .depth = (double)random_below(&random, 9),
						   .per_second = 200 * random_unit(&random),
						   .has_name = true};
		struct move move = {0};
		for (int moves = 0; move.kind != MOVE_CHOOSE && move.kind != MOVE_GIVE_UP;
		     moves++) {
			assert_true(moves < 2000);
			move = candidates_next(&candidates);
			size_t trials = end_some_trials(&candidates, &random, move);
			assert_true(trials <= (move.kind == MOVE_EXAMINE ? 1 : MOST_TRIALS));
		}
		if (move.kind == MOVE_CHOOSE)
			assert_in_range(move.candidate->standing, STANDING_PLAUSIBLE,
					STANDING_DETACHED);
	}
}

TEST(a_slow_workhorse_is_awaited_before_a_bystander_is_taken)
{
	struct candidates candidates = {
		.items = {{.share = 0.5,
			   .has_name = true,
			   .standing = STANDING_PLAUSIBLE,
			   .per_second = 1000,
			   .aloof = true},
			  {.share = 0.5, .has_name = true, .standing = STANDING_QUIET}},
		.count = 2};
	struct candidate *workhorse = &candidates.items[1];
	assert_int_equal(candidates_next(&candidates).kind, MOVE_WATCH);
	workhorse->standing = STANDING_PLAUSIBLE;
	workhorse->per_second = 3;
	assert_ptr_equal(candidates_next(&candidates).candidate, workhorse);
}

TEST(a_point_lapses_only_while_the_program_is_busy_with_something_else)
{
	const struct candidate chosen = {.busy_ns_per_visit = MILLISECOND};
	const int64_t patience_ns = SECOND / 2;
	assert_int_equal(
		candidate_review(&chosen, (struct tenure_span){SECOND, SECOND / 4, 0}, patience_ns),
		TENURE_UNDECIDED);
	assert_int_equal(
		candidate_review(&chosen, (struct tenure_span){SECOND, SECOND, 400}, patience_ns),
		TENURE_RENEWED);
	assert_int_equal(
		candidate_review(&chosen, (struct tenure_span){SECOND, SECOND, 10}, patience_ns),
		TENURE_LAPSED);
	assert_int_equal(candidate_review(&chosen, (struct tenure_span){900 * SECOND, SECOND, 0},
					  patience_ns),
			 TENURE_RENEWED);
}

static void add_stacks(struct census *census, int count, uint64_t lineage, uint64_t leaf)
{
	const uint64_t stack[] = {leaf, 0, 7, 7, 9};
	while (count-- > 0)
		census_add(census, lineage, stack, COUNT_OF(stack));
}

TEST(the_shortlist_is_of_the_busiest_lineage_and_counts_recursion_once)
{
	struct census census = {0};
	struct candidates listed;
	assert_int_equal(census_shortlist(&census, &listed), 0);
	add_stacks(&census, 50, 1, 5);
	add_stacks(&census, 60, 2, 3);
	add_stacks(&census, 39, 2, 4);
	add_stacks(&census, 1, 2, 6);
	assert_int_equal(census_shortlist(&census, &listed), 2);
	assert_int_equal(listed.count, 4);
	const uint64_t entries[] = {3, 7, 9, 4};
	const double shares[] = {0.6, 1, 1, 0.39};
	for (size_t i = 0; i < listed.count; i++) {
		assert_int_equal(listed.items[i].entry, entries[i]);
		assert_float_equal(listed.items[i].share, shares[i], 1e-6);
	}
	census_clear(&census);
}

TEST(a_shift_is_a_newcomer_that_takes_most_of_the_time)
{
	struct census before = {0}, now = {0};
	add_stacks(&before, 100, 1, 3);
	add_stacks(&now, 60, 1, 3);
	add_stacks(&now, 40, 1, 4);
	assert_false(census_has_shifted(&before, &now));
	add_stacks(&now, 40, 1, 4);
	assert_true(census_has_shifted(&before, &now));
	census_clear(&before);
	census_clear(&now);
}

TEST(io_totals_are_parsed_strictly)
{
	struct io_totals totals;
	assert_true(io_totals_parse("rchar: 1\nwchar: 20\nsyscr: 3\nsyscw: 4\n", &totals));
	assert_int_equal(totals.read_bytes, 1);
	assert_int_equal(totals.written_bytes, 20);
	assert_int_equal(totals.calls, 7);
	assert_false(io_totals_parse("", &totals));
	assert_false(io_totals_parse("rchar: x\nwchar: 20\nsyscr: 3\nsyscw: 4\n", &totals));
}

TEST(io_totals_follow_a_write)
{
	struct io_totals before, after;
	if (access("/proc/self/io", R_OK) != 0)
		skip(); /* the kernel was built without the accounting */
	int fd = open("/dev/null", O_WRONLY);
	assert_true(io_totals_read(getpid(), &before));
	assert_int_equal(write(fd, "12345", 5), 5);
	assert_true(io_totals_read(getpid(), &after));
	assert_int_equal(after.written_bytes - before.written_bytes, 5);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_very_rapid_function_is_dropped_within_two_ticks),
		cmocka_unit_test(a_glance_measures_rate_and_cost),
		cmocka_unit_test(a_slow_function_needs_a_watch_and_a_thread_entry_fails_it),
		cmocka_unit_test(bytes_agree_only_when_they_come_with_the_visits),
		cmocka_unit_test(work_is_sound_whoever_sets_its_pace),
		cmocka_unit_test(a_timer_is_found_out),
		cmocka_unit_test(a_turn_of_an_event_loop_is_found_out),
		cmocka_unit_test(a_spin_is_found_out_but_not_a_function_that_spins_inside),
		cmocka_unit_test(a_bystander_is_found_out_by_the_bytes),
		cmocka_unit_test(an_examination_ends_when_the_function_falls_silent),
		cmocka_unit_test(every_contest_ends_within_three_registers_and_chooses_no_reject),
		cmocka_unit_test(a_slow_workhorse_is_awaited_before_a_bystander_is_taken),
		cmocka_unit_test(a_point_lapses_only_while_the_program_is_busy_with_something_else),
		cmocka_unit_test(the_shortlist_is_of_the_busiest_lineage_and_counts_recursion_once),
		cmocka_unit_test(a_shift_is_a_newcomer_that_takes_most_of_the_time),
		cmocka_unit_test(io_totals_are_parsed_strictly),
		cmocka_unit_test(io_totals_follow_a_write),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
