/* The planner and the analysis together, on model programs. Each test prints what it found. */
#include "model_run.h"
#include "unit.h"

enum {
	SEEDS = 200
};

#define LINES(array) .lines = (array), .line_count = COUNT_OF(array)
#define NOISY_MACHINE .noise = 0.03, .drift = 0.05, .stall_chance = 0.03

static const struct model_line few[] = {
	{0.5, 0.5, 0, 0}, {0.3, 0.3, 0, 0}, {0.7, 0, 0, 0}, {0.2, 0.1, 0, 0}};
static const struct model_line lone[] = {{0.6, 0.6, 0, 0}};

/* Sums over the seeds. `first` is line 0. */
struct outcome {
	double points, points_covered, slopes, slopes_covered;
	double first_leads, first_narrow, first_levelled, first_corrected;
	double first_error, first_absolute_error;
	double any_finding, any_contention, paced, maybe_paced;
};

static bool holds(struct interval interval, double truth)
{
	return interval.low <= truth && truth <= interval.high;
}

static void check_intervals(struct outcome *outcome, const struct result *result,
			    const struct model_line *line)
{
	double xx = 0, xy = 0;
	ARRAY_EACH(point, &result->curve) {
		double truth = model_true_gain(line, point->line_speedup);
		xx += square(point->line_speedup);
		xy += point->line_speedup * truth;
		outcome->points += point->line_speedup > 0 && !isnan(point->gain.low);
		outcome->points_covered += point->line_speedup > 0 && holds(point->gain, truth);
	}
	outcome->slopes += !isnan(result->slope.low);
	outcome->slopes_covered += holds(result->slope, xy / xx);
}

static void check_first(struct outcome *outcome, const struct model_run *run,
			const struct model *model)
{
	const struct result *first = model_result(run, 0);
	if (!first)
		return;
	const struct quote *quoted = &first->quote;
	double error = quoted->gain.value - model_true_gain(&model->lines[0], quoted->line_speedup);
	outcome->first_error += error / SEEDS;
	outcome->first_absolute_error += fabs(error) / SEEDS;
	outcome->first_leads +=
		first == run->analysis.results.items && first->verdict == VERDICT_GAIN;
	outcome->first_narrow +=
		quoted->line_speedup == 0.5 && quoted->gain.high - quoted->gain.low <= 0.1;
	outcome->first_levelled += !isnan(first->level_gain);
	outcome->first_corrected += first->phase_share < 1;
}

static struct outcome simulate(struct model model)
{
	struct outcome sums = {0};
	for (model.seed = 0; model.seed < SEEDS; model.seed++) {
		struct model_run run;
		model_run_init(&run, &model);
		bool finding = false, contention = false;
		ARRAY_EACH(result, &run.analysis.results) {
			check_intervals(&sums, result, &model.lines[model_line_of(result)]);
			finding |= result->verdict == VERDICT_GAIN;
			contention |= result->verdict == VERDICT_CONTENTION;
		}
		check_first(&sums, &run, &model);
		sums.any_finding += finding;
		sums.any_contention += contention;
		sums.paced += run.analysis.points.items[0].pace == PACE_EXTERNAL;
		sums.maybe_paced += run.analysis.points.items[0].pace == PACE_MAYBE_EXTERNAL;
		model_run_deinit(&run);
	}
	print_message(
		"# covered: points %.1f%%, slopes %.1f%%; line 0: bias %+.2f, error %.2f; of %d "
		"runs: leads %.0f, narrow %.0f, levels off %.0f, phased %.0f, any finding %.0f, "
		"contention %.0f, "
		"paced %.0f, maybe %.0f\n",
		100 * sums.points_covered / sums.points, 100 * sums.slopes_covered / sums.slopes,
		100 * sums.first_error, 100 * sums.first_absolute_error, SEEDS, sums.first_leads,
		sums.first_narrow, sums.first_levelled, sums.first_corrected, sums.any_finding,
		sums.any_contention, sums.paced, sums.maybe_paced);
	return sums;
}

static void assert_covered(struct outcome outcome)
{
	assert_in_range(1000 * outcome.points_covered / outcome.points, 900, 990);
	assert_in_range(1000 * outcome.slopes_covered / outcome.slopes, 900, 990);
}

TEST(ten_seconds_find_the_first_line)
{
	struct outcome outcome = simulate((struct model){LINES(few), .seconds = 10, NOISY_MACHINE});
	assert_covered(outcome);
	assert_true(outcome.first_leads >= 0.97 * SEEDS);
	assert_true(outcome.first_narrow >= 0.9 * SEEDS);
	assert_true(outcome.first_levelled + outcome.first_corrected <= 0.03 * SEEDS);
	assert_true(outcome.any_contention + outcome.paced <= 0.01 * SEEDS);
}

TEST(intervals_hold_on_other_machines)
{
	assert_covered(simulate((struct model){LINES(few), .seconds = 10, .noise = 0.005}));
	assert_covered(
		simulate((struct model){LINES(few), .seconds = 10, .noise = 0.02, .drift = 0.1}));
	struct outcome rough = simulate((struct model){LINES(few), .seconds = 10, .noise = 0.15});
	assert_covered(rough);
	assert_true(rough.paced <= 0.01 * SEEDS);
}

TEST(intervals_hold_in_a_long_run)
{
	assert_covered(simulate((struct model){LINES(few), .seconds = 40, NOISY_MACHINE}));
}

TEST(intervals_hold_for_latency)
{
	struct outcome outcome = simulate((struct model){LINES(few), .seconds = 10, NOISY_MACHINE,
							 .latency = true, .paced = true});
	assert_covered(outcome);
	assert_true(outcome.first_leads >= 0.97 * SEEDS);
	assert_true(outcome.paced + outcome.maybe_paced == 0);
}

TEST(intervals_hold_for_pooled_files)
{
	struct outcome outcome =
		simulate((struct model){LINES(few), .seconds = 20, .noise = 0.05, .pooled = true});
	assert_covered(outcome);
	assert_true(outcome.first_leads >= 0.95 * SEEDS);
}

TEST(a_fixed_line_is_measured_closely)
{
	static const struct model_line useless[] = {{0.6, 0, 0, 0}}, half[] = {{0.9, 0.45, 0, 0}};
	const struct model_line *cases[] = {lone, useless, half};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct outcome outcome = simulate((struct model){
			cases[i], 1, .seconds = 6, NOISY_MACHINE, .fixed_percent = 50});
		assert_true(outcome.first_absolute_error < 0.012);
		assert_true(outcome.first_corrected + outcome.paced == 0);
	}
}

TEST(skewed_windows_give_no_bias)
{
	static const struct model_line useless[] = {{0.6, 0, 0, 0}};
	struct model model = {LINES(useless), .seconds = 20, .noise = 0.01, .lump_chance = 0.3,
			      .fixed_percent = 50};
	assert_true(fabs(simulate(model).first_error) < 0.01);

	/* Lumps take 35% of 30% of the windows, and that time is not the line's. */
	model.lines = lone;
	assert_true(fabs(simulate(model).first_error + 0.3 * 0.35 * 0.3) < 0.01);
}

TEST(useless_lines_are_no_findings)
{
	struct model_line lines[50];
	for (size_t i = 0; i < COUNT_OF(lines); i++)
		lines[i] = (struct model_line){.busy = 0.16};
	struct outcome outcome =
		simulate((struct model){LINES(lines), .seconds = 60, NOISY_MACHINE});
	assert_covered(outcome);
	assert_true(outcome.any_finding <= 0.05 * SEEDS);
	assert_true(outcome.any_contention <= 0.05 * SEEDS);
}

TEST(a_long_tail_does_not_hide_the_first_line)
{
	struct model_line lines[200] = {{0.2, 0.2, 0, 0}, {0.4, 0, 0, 0}, {0.25, 0, 0, 0}};
	for (size_t i = 3; i < COUNT_OF(lines); i++)
		lines[i] =
			(struct model_line){0.25 / (double)i, i % 2 ? 0.25 / (double)i : 0, 0, 0};
	struct outcome outcome =
		simulate((struct model){LINES(lines), .seconds = 10, NOISY_MACHINE});
	assert_true(outcome.first_leads >= 0.9 * SEEDS);
}

TEST(a_phase_counts_for_its_share)
{
	static const struct model_line lines[] = {{1, 1, 0, 1.0 / 3}, {0.2, 0, 0, 0}};
	for (unsigned percent = 0; percent <= 50; percent += 50) {
		struct outcome outcome = simulate((struct model){
			LINES(lines), .seconds = 9, NOISY_MACHINE, .fixed_percent = percent});
		assert_true(outcome.first_absolute_error < 0.015);
		assert_true(outcome.points_covered >= 0.9 * outcome.points);
	}
}

TEST(start_up_does_not_lead)
{
	static const struct model_line lines[] = {{0.3, 0.3, 0, 0}, {0.7, 0.7, 0, 0.2}};
	assert_true(
		simulate((struct model){LINES(lines), .seconds = 10, NOISY_MACHINE}).first_leads >=
		0.97 * SEEDS);
}

TEST(old_totals_do_not_scale_a_killed_run)
{
	struct outcome outcome =
		simulate((struct model){LINES(few), .seconds = 10, NOISY_MACHINE, .killed = true});
	assert_true(outcome.first_corrected <= 0.01 * SEEDS);
}

TEST(paced_work_shows_no_gain)
{
	struct outcome outcome =
		simulate((struct model){LINES(few), .seconds = 6, .noise = 0.02, .paced = true});
	assert_true(outcome.paced >= 0.95 * SEEDS);
	assert_true(outcome.paced + outcome.maybe_paced == SEEDS);
	assert_true(outcome.any_finding <= outcome.maybe_paced);
}

TEST(a_level_and_contention_are_seen)
{
	static const struct model_line lines[] = {{0.9, 0.9, 0.3, 0}, {0.5, -0.3, 0, 0}};
	struct outcome outcome =
		simulate((struct model){LINES(lines), .seconds = 10, NOISY_MACHINE});
	assert_true(outcome.first_levelled >= 0.9 * SEEDS);
	assert_true(outcome.any_contention >= 0.8 * SEEDS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ten_seconds_find_the_first_line),
		cmocka_unit_test(intervals_hold_on_other_machines),
		cmocka_unit_test(intervals_hold_in_a_long_run),
		cmocka_unit_test(intervals_hold_for_latency),
		cmocka_unit_test(intervals_hold_for_pooled_files),
		cmocka_unit_test(a_fixed_line_is_measured_closely),
		cmocka_unit_test(skewed_windows_give_no_bias),
		cmocka_unit_test(useless_lines_are_no_findings),
		cmocka_unit_test(a_long_tail_does_not_hide_the_first_line),
		cmocka_unit_test(a_phase_counts_for_its_share),
		cmocka_unit_test(start_up_does_not_lead),
		cmocka_unit_test(old_totals_do_not_scale_a_killed_run),
		cmocka_unit_test(paced_work_shows_no_gain),
		cmocka_unit_test(a_level_and_contention_are_seen),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
