/* The replay of made-up traces whose answers are exact. */
#include "base/random.h"
#include "story.h"
#include "unit.h"

#define STORY __attribute__((cleanup(story_deinit))) struct story
#define assert_within(value, expected, margin) \
	assert_float_equal((float)(value), (float)(expected), (float)(margin))
#define assert_near(value, expected) assert_within(value, expected, 0.012)

static double half(const struct story *story, enum code code)
{
	return story_gain(story, 1U << code, 0.5).gain.value;
}

static void run_from(struct story *story, uint32_t thread, uint32_t processor, double at)
{
	story_tell(story, at, (struct event){0, EVENT_SWITCH_IN, thread, .processor = processor});
}

static void mark(struct story *story, uint32_t thread, double at, enum event_kind kind)
{
	story_tell(story, at, (struct event){.kind = kind, .thread = thread});
}

/* A runs beside a child's shorter B, and C comes after a join that never blocks. */
static void tell_silent_join(struct story *story)
{
	story_start(story, 0, 1, NO_THREAD);
	run_from(story, 1, 0, 0);
	story_start(story, 0, 2, 1);
	story_turn(story, 2, 1, 0, 50, CODE_B, EVENT_EXIT);
	story_work(story, 1, 0, 60, CODE_A);
	story_work(story, 1, 60, 100, CODE_C);
	mark(story, 1, 100, EVENT_EXIT);
	story_replay(story, 100, OBJECTIVE_WHOLE_RUN);
}

TEST(a_join_that_never_blocked_levels_the_curve_off_and_is_doubted)
{
	STORY story = {0};
	tell_silent_join(&story);
	assert_near(story_slope(&story, CODE_A), 0.6);
	assert_near(story_slope(&story, CODE_B), 0);
	struct replay_curve curve = story_curve(&story, CODE_A);
	assert_near(curve.points[1].gain.value, 0.1);
	assert_near(curve.levels_off_at, 1.0 / 6);
	assert_int_equal(curve.points[1].doubts, DOUBT_UNSEEN_WAITS);
	curve = story_curve(&story, CODE_C);
	assert_near(curve.points[1].gain.value, 0.2);
	assert_true(isnan(curve.levels_off_at));
	assert_int_equal(curve.points[1].doubts, 0);
}

/* The second thread's samples all come a moment after the first one's. */
TEST(threads_that_spin_in_turn_wait_for_each_other_whichever_is_sampled_first)
{
	STORY story = {0};
	for (uint32_t thread = 1; thread <= 2; thread++) {
		double lag = thread * 0.001;
		story_start(&story, 0, thread, thread == 1 ? NO_THREAD : 1);
		run_from(&story, thread, thread - 1, lag);
		for (uint32_t turn = 0; turn < 100; turn++)
			story_work(&story, thread, turn + lag, turn + 1 + lag,
				   turn % 2 == thread % 2 ? CODE_A : CODE_SPIN);
	}
	mark(&story, 2, 100.01, EVENT_EXIT);
	mark(&story, 1, 100.02, EVENT_EXIT);
	story_replay(&story, 100.02, OBJECTIVE_WHOLE_RUN);
	assert_within(goal_baseline(story.goal).time_ns / MILLISECOND, 100, 2);
	assert_near(half(&story, CODE_A), 0.5);
}

/* One processor runs A for 100 ms. On the other, two threads run B for 40 ms each. */
TEST(pinned_threads_do_not_move_to_a_processor_that_a_speedup_frees)
{
	for (int pinned = 0; pinned < 2; pinned++) {
		STORY story = {.pinned = pinned};
		story_start(&story, 0, 1, NO_THREAD);
		story_turn(&story, 1, 0, 0, 100, CODE_A, EVENT_BLOCK);
		for (uint32_t thread = 2; thread <= 3; thread++) {
			story_start(&story, 0, thread, 1);
			story_turn(&story, thread, 1, 40 * (thread - 2), 40 * (thread - 1), CODE_B,
				   EVENT_EXIT);
		}
		story_turn(&story, 1, 0, 100.01, 101, CODE_C, EVENT_EXIT);
		story_replay(&story, 101, OBJECTIVE_WHOLE_RUN);
		if (pinned)
			assert_near(half(&story, CODE_A), 0.2);
		else
			assert_true(half(&story, CODE_A) > 0.3);
	}
}

TEST(a_joint_gain_is_not_the_sum)
{
	STORY story = {0};
	tell_silent_join(&story);
	assert_near(half(&story, CODE_B), 0);
	assert_near(story_gain(&story, 1U << CODE_A | 1U << CODE_B, 0.5).gain.value, 0.3);
}

TEST(the_timeline_shows_who_ran_and_who_mattered)
{
	STORY story = {0};
	tell_silent_join(&story);
	AUTO_FREE struct activity_slice *slices =
		goal_activity(story.goal, story.trace.time, 5, (uint32_t[]){2, 1}, 2);
	assert_near(slices[0].running, 1);
	assert_near(slices[0].critical, 0);
	assert_near(slices[2].running, 0.5);
	assert_false(slices[3].alive);
	for (size_t i = 5; i < 10; i++)
		assert_near(slices[i].critical, 1);
}

TEST(a_sleeping_helper_holds_nothing_up_at_a_lock_or_at_its_end)
{
	STORY story = {0};
	story_start(&story, 0, 1, NO_THREAD);
	run_from(&story, 1, 0, 0);
	story_start(&story, 0, 2, 1);
	story_turn(&story, 2, 1, 0, 0.1, CODE_B, EVENT_BLOCK);
	for (int round = 0; round < 10; round++) {
		double at = 20 * round;
		story_work(&story, 1, at, at + 19.8, CODE_A);
		mark(&story, 1, at + 19.8, EVENT_BLOCK);
		story_wake(&story, at + 19.5, 2, NO_THREAD);
		story_turn(&story, 2, 1, at + 19.5, at + 20, CODE_B,
			   round < 9 ? EVENT_BLOCK : EVENT_EXIT);
		story_wake(&story, at + 19.99, 1, 2);
		run_from(&story, 1, 0, at + 20);
	}
	mark(&story, 1, 200, EVENT_EXIT);
	story_replay(&story, 200, OBJECTIVE_WHOLE_RUN);
	assert_near(story_slope(&story, CODE_A), 0.99);
	assert_near(half(&story, CODE_A), 0.495);
}

/* With inferred wakers, each wait lasts until its thread runs again. */
TEST(a_busy_thread_that_is_only_brushed_against_holds_nobody_back)
{
	for (int inferred = 0; inferred < 2; inferred++) {
		STORY story = {.inferred = inferred};
		story_start(&story, 0, 1, NO_THREAD);
		story_start(&story, 0, 2, 1);
		story_turn(&story, 2, 1, 0, 400, CODE_B, EVENT_EXIT);
		for (int i = 0; i < 20; i++) {
			double end = 20 * (i + 1), wait = inferred ? 0.06 : 0.02;
			story_turn(&story, 1, 0, 20 * i, end - (i == 7 ? 0.3 : wait), CODE_A,
				   EVENT_BLOCK);
			story_wake(&story, end, 1, 2);
		}
		story_turn(&story, 1, 0, 400, 400.1, CODE_C, EVENT_EXIT);
		story_replay(&story, 400.1, OBJECTIVE_WHOLE_RUN);
		assert_near(half(&story, CODE_A), 0.5);
		assert_near(half(&story, CODE_B), 0);
	}
}

/* A buffer is filled every 8 ms. Another thread works on it, and then sleeps for `device` ms. */
static struct prediction fill_buffers(int rounds, double work, double device)
{
	STORY story = {0};
	story_turn(&story, 1, 0, 0, 8 * rounds + 1, CODE_A, EVENT_PREEMPT);
	story_turn(&story, 2, 1, 0, work + device, CODE_B, EVENT_BLOCK);
	story_visit(&story, 0.01, 1, VISIT_PROGRESS);
	for (int round = 1; round <= rounds; round++) {
		double at = 8 * round;
		story_wake(&story, at, 2, 1);
		story_visit(&story, at + 0.01, 1, VISIT_PROGRESS);
		story_turn(&story, 2, 1, at, at + work, CODE_B, EVENT_BLOCK);
		if (device > 0) {
			story_wake(&story, at + work + device, 2, NO_THREAD);
			story_turn(&story, 2, 1, at + work + device, at + work + device + 0.01,
				   CODE_B, EVENT_BLOCK);
		}
	}
	story_replay(&story, 8 * rounds + 7, OBJECTIVE_THROUGHPUT);
	return story_gain(&story, 1U << CODE_A, 0.5);
}

static double gain_of_filling(int rounds, double work, double device)
{
	return fill_buffers(rounds, work, device).gain.value;
}

TEST(a_taker_that_nobody_ever_waited_for_may_hold_its_giver_back_or_not)
{
	struct prediction gain = fill_buffers(50, 6, 0);
	assert_near(gain.gain.value, 0.25);
	assert_true(gain.doubts & DOUBT_UNSEEN_WAITS);
	assert_true(estimate_margin(gain.gain, 0.05) > 0.24);
}

/* The taker misses every fifth signal, and its giver goes on all the same. */
TEST(a_taker_that_has_fallen_behind_holds_nobody_back)
{
	STORY story = {0};
	story_turn(&story, 1, 0, 0, 400, CODE_A, EVENT_PREEMPT);
	for (int round = 0; round < 50; round++) {
		double at = 8 * round + 1;
		story_visit(&story, at + 0.01, 1, VISIT_PROGRESS);
		if (round % 5 == 4)
			continue;
		story_wake(&story, at, 2, 1);
		story_turn(&story, 2, 1, at, at + (round % 5 == 3 ? 14 : 6), CODE_B, EVENT_BLOCK);
	}
	story_replay(&story, 401, OBJECTIVE_THROUGHPUT);
	assert_near(half(&story, CODE_A), 0.5);
}

/* A writer works for 200 ms, and gives a helper four short jobs and a long one. Then it waits. */
static struct prediction gain_of_writing(double wait)
{
	STORY story = {0};
	story_start(&story, 0, 1, NO_THREAD);
	story_start(&story, 0, 2, 1);
	story_turn(&story, 1, 0, 0, 200, CODE_A, EVENT_BLOCK);
	story_turn(&story, 2, 1, 0, 0.01, CODE_B, EVENT_BLOCK);
	for (int job = 1; job <= 5; job++) {
		story_wake(&story, 20 * job, 2, 1);
		story_turn(&story, 2, 1, 20 * job, job < 5 ? 20 * job + 4 : 200 + wait + 0.01,
			   CODE_B, EVENT_BLOCK);
	}
	story_wake(&story, 200 + wait, 1, 2);
	story_turn(&story, 1, 0, 200 + wait, 201 + wait, CODE_C, EVENT_EXIT);
	story_replay(&story, 201 + wait, OBJECTIVE_WHOLE_RUN);
	return story_gain(&story, 1U << CODE_A, 0.5);
}

TEST(a_helper_that_ends_a_long_job_as_soon_as_it_is_awaited_was_told_to_stop)
{
	struct prediction stopped = gain_of_writing(3);
	assert_near(stopped.gain.value, 100.0 / 204);
	assert_true(stopped.doubts & DOUBT_UNSEEN_WAITS);
	assert_near(gain_of_writing(50).gain.value, 50.0 / 251);
}

TEST(a_thread_that_is_fed_holds_its_feeder_back_although_it_mostly_sleeps)
{
	assert_near(gain_of_filling(50, 2, 4), 0.25);
	assert_near(gain_of_filling(50, 0.2, 5.8), 0.25);
}

TEST(the_lead_that_a_queue_allows_is_no_gain_in_a_short_stretch)
{
	assert_near(gain_of_filling(4, 6, 0), 0.25);
}

TEST(a_helper_that_a_timer_s_thread_drives_holds_nobody_back)
{
	STORY story = {0};
	story_start(&story, 0, 1, NO_THREAD);
	story_turn(&story, 1, 0, 0, 200, CODE_A, EVENT_EXIT);
	for (uint32_t thread = 2; thread <= 3; thread++) {
		story_start(&story, 0, thread, 1);
		story_turn(&story, thread, thread - 1, 0, 0.1, CODE_B, EVENT_BLOCK);
	}
	for (int round = 1; round < 10; round++) {
		double at = 20 * round;
		story_wake(&story, at, 2, NO_THREAD);
		story_turn(&story, 2, 1, at, at + 0.2, CODE_B, EVENT_BLOCK);
		story_wake(&story, at + 0.1, 3, 2);
		story_turn(&story, 3, 2, at + 0.1, at + 0.2, CODE_B, EVENT_BLOCK);
	}
	story_wake(&story, 199, 3, 1);
	story_turn(&story, 3, 2, 199, 199.1, CODE_B, EVENT_BLOCK);
	story_replay(&story, 200, OBJECTIVE_WHOLE_RUN);
	assert_near(half(&story, CODE_A), 0.5);
}

/* As Go's monitor: it naps all the time, and is woken once, together with another thread. */
TEST(a_thread_that_only_ticks_is_no_party_to_a_barrier)
{
	STORY story = {0};
	story_start(&story, 0, 1, NO_THREAD);
	story_turn(&story, 1, 0, 0, 200, CODE_A, EVENT_EXIT);
	for (uint32_t thread = 2; thread <= 3; thread++) {
		story_start(&story, 0, thread, 1);
		story_turn(&story, thread, thread - 1, 0, 0.1, CODE_B, EVENT_BLOCK);
		story_wake(&story, 199, thread, 1);
		story_turn(&story, thread, thread - 1, 199, 199.1, CODE_B, EVENT_BLOCK);
	}
	for (int round = 1; round < 20; round++)
		story_turn(&story, 2, 1, 10 * round, 10 * round + 0.1, CODE_B, EVENT_BLOCK);
	story_replay(&story, 200, OBJECTIVE_WHOLE_RUN);
	assert_near(half(&story, CODE_A), 0.5);
}

/* A progress bar has been drawn only three times when the process ends it, and an idle thread. */
TEST(a_sleep_that_the_end_of_the_process_cuts_short_is_no_barrier)
{
	STORY story = {0};
	story_start(&story, 0, 1, NO_THREAD);
	story_turn(&story, 1, 0, 0, 200, CODE_A, EVENT_EXIT);
	story_start(&story, 0, 2, 1);
	story_start(&story, 0, 3, 1);
	for (int round = 0; round < 4; round++) {
		double at = 50.2 * round;
		story_turn(&story, 2, 1, at, at + 0.2, CODE_B, EVENT_BLOCK);
		story_tell(&story, at + 0.2,
			   (struct event){
				   0, EVENT_WAIT_OBJECT, 2,
				   .object = {OBJECT_TIMER, NO_CALL,
					      .deadline_ns = llround((at + 50.2) * MILLISECOND)}});
	}
	story_turn(&story, 3, 2, 0, 0.1, CODE_B, EVENT_BLOCK);
	for (uint32_t thread = 2; thread <= 3; thread++) {
		story_wake(&story, 199 + 0.001 * thread, thread, 1);
		story_turn(&story, thread, thread - 1, 199.01, 199.02, CODE_B, EVENT_EXIT);
	}
	story_replay(&story, 200, OBJECTIVE_WHOLE_RUN);
	assert_near(half(&story, CODE_A), 0.5);
}

/* An event loop is told to end, and gets a processor only well after its waker has blocked. */
TEST(a_thread_whose_dismissal_was_not_inferred_does_not_set_the_end)
{
	STORY story = {.inferred = true};
	story_start(&story, 0, 1, NO_THREAD);
	story_start(&story, 0, 2, 1);
	story_turn(&story, 1, 0, 0, 100, CODE_A, EVENT_BLOCK);
	story_turn(&story, 2, 1, 0, 0.1, CODE_B, EVENT_BLOCK);
	story_tell(&story, 1,
		   (struct event){0, EVENT_WAIT_OBJECT, 2,
				  .object = {OBJECT_DESCRIPTOR, NO_CALL, 8, NEVER}});
	story_turn(&story, 2, 1, 106, 106.05, CODE_B, EVENT_EXIT);
	story_turn(&story, 1, 0, 106.06, 107, CODE_C, EVENT_EXIT);
	story_replay(&story, 107, OBJECTIVE_WHOLE_RUN);
	assert_within(half(&story, CODE_A), 0.48, 0.02);
}

TEST(a_thread_that_ends_with_its_process_is_not_waited_for)
{
	STORY story = {0};
	story_start(&story, 0, 1, NO_THREAD);
	story_turn(&story, 1, 0, 0, 100, CODE_A, EVENT_EXIT);
	story_start(&story, 0, 2, 1);
	story_turn(&story, 2, 1, 0, 99.9, CODE_B, EVENT_EXIT);
	story_replay(&story, 100, OBJECTIVE_WHOLE_RUN);
	assert_near(half(&story, CODE_A), 0.5);
	assert_near(half(&story, CODE_B), 0);
}

/* As `make -j2`: one slot happens to get all of the A, and the other all of the B. */
TEST(jobs_go_to_whichever_slot_is_free)
{
	STORY story = {0};
	story_start(&story, 0, 1, NO_THREAD);
	story_turn(&story, 1, 2, 0, 0.01, CODE_C, EVENT_BLOCK);
	for (uint32_t job = 0; job < 42; job++) {
		double at = 5.0 * job;
		if (job >= 2)
			story_wake(&story, at + 0.02, 1, FIRST_PROCESS + job - 2);
		story_turn(&story, 1, 2, at + 0.03, at + 0.05, CODE_C,
			   job < 41 ? EVENT_BLOCK : EVENT_EXIT);
		if (job >= 40)
			continue;
		story_start(&story, at + 0.04, FIRST_PROCESS + job, 1);
		story_turn(&story, FIRST_PROCESS + job, job % 2, at + 0.05, at + 10,
			   job % 2 ? CODE_B : CODE_A, EVENT_EXIT);
	}
	story_replay(&story, 205.05, OBJECTIVE_WHOLE_RUN);
	assert_within(half(&story, CODE_A), 0.25, 0.025);
	assert_within(half(&story, CODE_B), 0.25, 0.025);
}

TEST(what_the_profiler_took_is_not_part_of_the_run)
{
	STORY story = {0};
	story_start(&story, 0, 1, NO_THREAD);
	story_turn(&story, 1, 0, 0, 40, CODE_A, EVENT_BLOCK);
	mark(&story, 1, 70, EVENT_RELEASE);
	story_turn(&story, 1, 0, 70, 90, CODE_B, EVENT_PREEMPT);
	story_tell(&story, 90, (struct event){.kind = EVENT_SUPERVISOR_IN});
	story_tell(&story, 110, (struct event){.kind = EVENT_SUPERVISOR_OUT});
	story_turn(&story, 1, 0, 110, 140, CODE_B, EVENT_BLOCK);
	story_tell(&story, 110,
		   (struct event){0, EVENT_OVERHEAD, 1,
				  .overhead = {OVERHEAD_STEAL, 10 * MILLISECOND}});
	story_turn(&story, 1, 0, 160, 160, CODE_B, EVENT_EXIT);
	story_replay(&story, 160, OBJECTIVE_WHOLE_RUN);
	assert_near(goal_baseline(story.goal).time_ns / (100 * MILLISECOND), 1);
	assert_near(goal_baseline(story.goal).running_share, 0.8);
	assert_near(half(&story, CODE_A), 0.2);
}

/* Each unit is 8 of work and 2 of sleep. A is the work in the first quarter, and B after it. */
static void tell_phases(struct story *story, uint32_t visitor)
{
	story_start(story, 0, 1, NO_THREAD);
	for (int unit = 0; unit < 400; unit++) {
		story_turn(story, 1, 0, 10 * unit + 1, 10 * unit + 9, unit < 100 ? CODE_A : CODE_B,
			   EVENT_BLOCK);
		story_visit(story, 10 * unit + 8.99, visitor, VISIT_PROGRESS);
	}
}

TEST(stretches_stand_for_the_gaps_around_them)
{
	for (enum objective_kind kind = OBJECTIVE_WHOLE_RUN; kind <= OBJECTIVE_THROUGHPUT; kind++) {
		STORY story = {0};
		tell_phases(&story, 1);
		story_keep(&story, 0, 900);
		story_keep(&story, 1100, 1600);
		story_keep(&story, 3000, 3500);
		story_replay(&story, 4000, kind);
		assert_near(half(&story, CODE_A), 0.1);
		assert_near(half(&story, CODE_B), 0.3);
		double unit_ns = (kind == OBJECTIVE_WHOLE_RUN ? 4000 : 10) * (double)MILLISECOND;
		assert_near(goal_baseline(story.goal).time_ns / unit_ns, 1);
	}
}

/* A has all samples for 200, and B one in 16 for 600. A turn lasts for `turn`. */
static void tell_thinning(struct story *story, int turn)
{
	story_start(story, 0, 1, NO_THREAD);
	for (int at = 0; at < 800; at += turn) {
		run_from(story, 1, 0, at);
		mark(story, 1, at + turn - 0.001, at + turn < 800 ? EVENT_BLOCK : EVENT_EXIT);
	}
	story_work(story, 1, 0, 200, CODE_A);
	for (int i = 0; i < 375; i++)
		story_tell(story, 200.75 + 1.6 * i,
			   (struct event){0, EVENT_SAMPLE, 1, .stack = CODE_B, .doublings = 4});
	story_replay(story, 800, OBJECTIVE_WHOLE_RUN);
}

TEST(samples_count_by_their_periods_in_short_steps_and_in_long_ones)
{
	static const int turns[] = {1, 2, 800};
	for (size_t i = 0; i < COUNT_OF(turns); i++) {
		STORY story = {0};
		tell_thinning(&story, turns[i]);
		assert_within(half(&story, CODE_A), 0.125, 0.003);
		assert_within(half(&story, CODE_B), 0.375, 0.003);
	}
}

TEST(work_stands_in_for_visits_with_no_thread)
{
	STORY story = {0};
	tell_phases(&story, NO_THREAD);
	story_replay(&story, 4000, OBJECTIVE_THROUGHPUT);
	assert_near(goal_baseline(story.goal).time_ns / (10 * MILLISECOND), 1);
	assert_near(half(&story, CODE_B), 0.3);
	assert_int_equal(story_gain(&story, 1U << CODE_B, 0.5).doubts, 0);

	STORY with_bystander = {0};
	tell_phases(&with_bystander, NO_THREAD);
	story_turn(&with_bystander, 2, 1, 0, 4000, CODE_C, EVENT_EXIT);
	story_replay(&with_bystander, 4000, OBJECTIVE_THROUGHPUT);
	assert_true(story_gain(&with_bystander, 1U << CODE_C, 0.5).doubts & DOUBT_GAPS);
}

TEST(an_objective_can_be_limited_to_some_times)
{
	STORY story = {0};
	tell_phases(&story, 1);
	story_replay(&story, 4000, OBJECTIVE_WORK);
	assert_near(story_slope(&story, CODE_A), 0.2);
	struct time_range early = {0, 900 * MILLISECOND};
	goal_destroy(story.goal);
	story.goal = goal_create(
		story.replay,
		&(struct objective){OBJECTIVE_WORK, .within = &(struct time_ranges){&early, 1, 1}});
	assert_near(story_slope(&story, CODE_A), 0.8);
	assert_near(half(&story, CODE_B), 0);
}

/* Two requests come 2 apart and take 4 each, so the second queues: 4 and 6, then 2 and 2. */
TEST(latency_includes_the_queue_and_no_request_is_served_before_it_comes)
{
	STORY story = {0};
	for (int pair = 0; pair < 50; pair++) {
		double at = 20 * pair + 1;
		for (int i = 0; i < 2; i++) {
			story_turn(&story, 1, 0, at + 2 * i - 0.02, at + 2 * i + 0.01, CODE_B,
				   EVENT_BLOCK);
			story_visit(&story, at + 2 * i - 0.01, 1, VISIT_BEGIN);
			story_visit(&story, at + 4 * i + 3.99, 2, VISIT_END);
		}
		story_wake(&story, at, 2, 1);
		story_turn(&story, 2, 1, at, at + 8, CODE_A, EVENT_BLOCK);
	}
	story_replay(&story, 1000, OBJECTIVE_LATENCY);
	assert_near(goal_baseline(story.goal).time_ns / (5 * MILLISECOND), 1);
	assert_within(story_slope(&story, CODE_A), 1.2, 0.02);
	assert_near(half(&story, CODE_A), 0.6);
	assert_near(story_gain(&story, 1U << CODE_A, 0.75).gain.value, 0.8);
}

TEST(sleeps_until_a_deadline_take_back_the_gain_and_other_sleeps_do_not)
{
	for (int paced = 0; paced < 2; paced++) {
		STORY story = {0};
		double at = 0;
		for (int frame = 0; frame < 100; frame++) {
			double length = 4 + frame % 3;
			story_turn(&story, 1, 0, at, at + length, CODE_A, EVENT_BLOCK);
			story_visit(&story, at + 1, 1, VISIT_PROGRESS);
			at += paced ? 10 : length + 4 + frame % 2;
		}
		story_replay(&story, at, OBJECTIVE_THROUGHPUT);
		assert_near(half(&story, CODE_A), paced ? 0 : 2.5 / 9.5);
		assert_int_equal(story_gain(&story, 1U << CODE_A, 0.5).doubts, 0);
	}
}

/* Each turn is half code and half a call, which also gets the samples of the watching. */
TEST(samples_of_a_watched_switch_take_nothing_from_the_code)
{
	STORY story = {.switch_cost = 0.1};
	for (int turn = 0; turn < 200; turn++) {
		double at = 0.45 * turn;
		run_from(&story, 1, 0, at);
		story_work(&story, 1, at, at + 0.1, CODE_A);
		for (int twice = 0; twice < 2; twice++)
			story_work(&story, 1, at + 0.1, at + 0.2, (enum code)STORY_SYNC);
		story_visit(&story, at + 0.2, 1, VISIT_PROGRESS);
		mark(&story, 1, at + 0.2, EVENT_BLOCK);
	}
	story_replay(&story, 90, OBJECTIVE_THROUGHPUT);
	assert_within(half(&story, CODE_A) * goal_baseline(story.goal).time_ns / MICROSECOND, 50,
		      2);
}

TEST(one_visit_is_no_rate)
{
	STORY story = {0};
	story_turn(&story, 1, 0, 0, 10, CODE_A, EVENT_EXIT);
	story_visit(&story, 5, 1, VISIT_PROGRESS);
	story_replay(&story, 10, OBJECTIVE_THROUGHPUT);
	assert_null(story.goal);
}

TEST(lost_events_are_a_doubt)
{
	STORY story = {0};
	story_turn(&story, 1, 0, 0, 100, CODE_A, EVENT_EXIT);
	mark(&story, NO_THREAD, 50, EVENT_LOSS);
	story_replay(&story, 100, OBJECTIVE_WHOLE_RUN);
	assert_int_equal(story_gain(&story, 1U << CODE_A, 0.5).doubts, DOUBT_LOST_EVENTS);
}

static struct event draw_event(struct random *random)
{
	static const enum event_kind usual[] = {EVENT_SWITCH_IN, EVENT_BLOCK,  EVENT_PREEMPT,
						EVENT_WAKE,      EVENT_SAMPLE, EVENT_VISIT};
	struct event event = {
		.kind = random_below(random, 5)
				? usual[random_below(random, COUNT_OF(usual))]
				: (enum event_kind)random_below(random, EVENT_LOSS + 1),
		.thread = 3 * (uint32_t)random_below(random, 7)};
	uint32_t any = (uint32_t)random_next(random);
	if (event.kind == EVENT_START || event.kind == EVENT_WAKE)
		event.creator = 3 * (any % 7);
	else if (event.kind == EVENT_VISIT)
		event.visit =
			(__typeof__(event.visit)){0, any % 3, any >> any % 32, any & 8, any % 5};
	else if (event.kind == EVENT_OVERHEAD)
		event.overhead.length_ns = any >> any % 32;
	else if (event.kind == EVENT_ALARM || event.kind == EVENT_POST_BLOCK)
		event.by_peer = any % 2;
	else if (event.kind != EVENT_WAIT)
		event.processor = any % MIN(CODES, STORY_PROCESSORS);
	return event;
}

TEST(events_that_make_no_sense_give_finite_answers)
{
	unsigned answered = 0;
	for (uint64_t seed = 0; seed < 3000; seed++) {
		struct random random = random_seeded(seed);
		STORY story = {0};
		for (uint64_t left = random_below(&random, 300); left > 0; left--) {
			double at = (double)random_below(&random, 400) / 4;
			story_tell(&story, at, draw_event(&random));
		}
		if (seed % 5 == 0) {
			story_keep(&story, 0, 30);
			story_keep(&story, 60, 90);
		}
		story_replay(&story, 100, (enum objective_kind)(seed % 4));
		if (!story.goal)
			continue;
		answered++;
		struct replay_curve curve = story_curve(&story, CODE_A);
		for (size_t i = 0; i < CURVE_POINTS; i++) {
			assert_true(isfinite(curve.points[i].gain.value));
			assert_true(curve.points[i].gain.value <= 1);
			assert_true(isfinite(estimate_margin(curve.points[i].gain, 0.05)));
		}
		free(goal_activity(story.goal, story.trace.time, 7, (uint32_t[]){3, 6}, 2));
	}
	assert_true(answered > 1500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_join_that_never_blocked_levels_the_curve_off_and_is_doubted),
		cmocka_unit_test(pinned_threads_do_not_move_to_a_processor_that_a_speedup_frees),
		cmocka_unit_test(a_busy_thread_that_is_only_brushed_against_holds_nobody_back),
		cmocka_unit_test(a_joint_gain_is_not_the_sum),
		cmocka_unit_test(the_timeline_shows_who_ran_and_who_mattered),
		cmocka_unit_test(a_sleeping_helper_holds_nothing_up_at_a_lock_or_at_its_end),
		cmocka_unit_test(
			a_thread_that_is_fed_holds_its_feeder_back_although_it_mostly_sleeps),
		cmocka_unit_test(
			a_taker_that_nobody_ever_waited_for_may_hold_its_giver_back_or_not),
		cmocka_unit_test(
			a_helper_that_ends_a_long_job_as_soon_as_it_is_awaited_was_told_to_stop),
		cmocka_unit_test(a_taker_that_has_fallen_behind_holds_nobody_back),
		cmocka_unit_test(the_lead_that_a_queue_allows_is_no_gain_in_a_short_stretch),
		cmocka_unit_test(a_helper_that_a_timer_s_thread_drives_holds_nobody_back),
		cmocka_unit_test(a_thread_that_only_ticks_is_no_party_to_a_barrier),
		cmocka_unit_test(a_sleep_that_the_end_of_the_process_cuts_short_is_no_barrier),
		cmocka_unit_test(a_thread_whose_dismissal_was_not_inferred_does_not_set_the_end),
		cmocka_unit_test(a_thread_that_ends_with_its_process_is_not_waited_for),
		cmocka_unit_test(jobs_go_to_whichever_slot_is_free),
		cmocka_unit_test(what_the_profiler_took_is_not_part_of_the_run),
		cmocka_unit_test(stretches_stand_for_the_gaps_around_them),
		cmocka_unit_test(samples_count_by_their_periods_in_short_steps_and_in_long_ones),
		cmocka_unit_test(work_stands_in_for_visits_with_no_thread),
		cmocka_unit_test(an_objective_can_be_limited_to_some_times),
		cmocka_unit_test(
			latency_includes_the_queue_and_no_request_is_served_before_it_comes),
		cmocka_unit_test(
			sleeps_until_a_deadline_take_back_the_gain_and_other_sleeps_do_not),
		cmocka_unit_test(samples_of_a_watched_switch_take_nothing_from_the_code),
		cmocka_unit_test(
			threads_that_spin_in_turn_wait_for_each_other_whichever_is_sampled_first),
		cmocka_unit_test(one_visit_is_no_rate),
		cmocka_unit_test(lost_events_are_a_doubt),
		cmocka_unit_test(events_that_make_no_sense_give_finite_answers),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
