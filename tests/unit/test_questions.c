/* Scopes, tails, waits and locks, in made-up traces whose answers are exact. */
#include "base/random.h"
#include "estimate/goal.h"
#include "model/script/compose.h"
#include "story.h"
#include "unit.h"

#define STORY __attribute__((cleanup(story_deinit))) struct story
#define assert_within(value, expected, margin) \
	assert_float_equal((float)(value), (float)(expected), (float)(margin))

static double half(const struct story *story, unsigned stacks)
{
	return story_gain(story, stacks, 0.5).gain.value;
}

static void aim(struct story *story, struct objective objective)
{
	goal_destroy(story->goal);
	story->goal = goal_create(story->replay, &objective);
	assert_non_null(story->goal);
}

static double quantile_ms(const struct story *story, double quantile)
{
	struct requests requests = goal_requests(story->goal);
	requests_sort(&requests);
	double latency_ns = requests_quantile(&requests, quantile);
	ARRAY_FREE(&requests);
	return latency_ns / MILLISECOND;
}

static void run_on(struct story *story, uint32_t thread, double at)
{
	story_tell(story, at,
		   (struct event){0, EVENT_SWITCH_IN, thread,
				  .processor = (thread - 1) % STORY_PROCESSORS});
}

static void block(struct story *story, uint32_t thread, double at)
{
	story_tell(story, at, (struct event){.kind = EVENT_BLOCK, .thread = thread});
}

static void keyed(struct story *story, double at, uint32_t thread, enum visit_role role,
		  uint64_t key)
{
	story_tell(story, at,
		   (struct event){0, EVENT_VISIT, thread, .visit = {0, role, 1, true, key}});
}

static double request(struct story *story, double at, double a, double b)
{
	story_visit(story, at, 1, VISIT_BEGIN);
	story_work(story, 1, at, at + a, CODE_A);
	story_work(story, 1, at + a, at + a + b, CODE_B);
	story_visit(story, at + a + b, 1, VISIT_END);
	return at + a + b;
}

TEST(a_rare_slow_line_leads_the_tail_until_other_requests_are_the_slowest)
{
	STORY story = {0};
	double at = 0;
	run_on(&story, 1, 0);
	for (int i = 0; i < 2000; i++)
		at = request(&story, at, i % 25 == 1 ? 3 : 1, i % 50 == 0 ? 9 : 0);
	story_replay(&story, at, OBJECTIVE_LATENCY);
	assert_within(half(&story, 1 << CODE_B), 0.09 / 1.26, 0.01);
	assert_within(quantile_ms(&story, 0.5), 1, 0.001);
	aim(&story, (struct objective){OBJECTIVE_LATENCY, .quantile = 0.99});
	assert_within(goal_baseline(story.goal).time_ns / MILLISECOND, 10, 0.001);
	assert_within(story_slope(&story, CODE_B), 0.9, 0.01);
	assert_within(half(&story, 1 << CODE_A), 0.05, 0.01);
	struct replay_curve curve = story_curve(&story, CODE_B);
	assert_within(curve.points[1].gain.value, 0.45, 0.01);
	assert_within(curve.points[3].gain.value, 0.7, 0.01);
}

TEST(a_quantile_that_no_request_has_reached_has_no_sure_gain)
{
	for (int requests = 50; requests <= 2000; requests *= 40) {
		STORY story = {0};
		double at = 0;
		run_on(&story, 1, 0);
		for (int i = 0; i < requests; i++)
			at = request(&story, at, 1, 1);
		story_replay(&story, at, OBJECTIVE_LATENCY);
		aim(&story, (struct objective){OBJECTIVE_LATENCY, .quantile = 0.99});
		struct estimate gain = story_gain(&story, 1 << CODE_A, 0.5).gain;
		assert_within(gain.value, 0.25, 0.02);
		assert_int_equal(estimate_margin(gain, 0.05) < gain.value, requests > 100);
	}
}

/* A request comes each millisecond. Of each 200, one takes 20.5 ms, and 40 queue behind it. */
TEST(time_in_the_queue_behind_a_slow_request_counts)
{
	STORY story = {0};
	double free_at = 0;
	for (int i = 0; i < 2000; i++) {
		double comes = i + 0.1, starts = MAX(comes, free_at), slow = i % 200 ? 0 : 20;
		story_turn(&story, 1, 0, i, comes + 0.1, CODE_C, EVENT_BLOCK);
		story_visit(&story, comes, 1, VISIT_BEGIN);
		if (comes > free_at) {
			block(&story, 2, free_at);
			story_wake(&story, comes, 2, 1);
			run_on(&story, 2, comes);
		}
		free_at = starts + slow + 0.5;
		story_work(&story, 2, starts, starts + slow, CODE_B);
		story_work(&story, 2, starts + slow, free_at, CODE_A);
		story_visit(&story, free_at, 2, VISIT_END);
	}
	story_replay(&story, 2000, OBJECTIVE_LATENCY);
	aim(&story, (struct objective){OBJECTIVE_LATENCY, .quantile = 0.95});
	assert_within(goal_baseline(story.goal).time_ns / MILLISECOND, 15.75, 0.2);
	assert_within(half(&story, 1 << CODE_B), 10 / 15.75, 0.02);
}

TEST(short_steps_inside_a_scope_share_no_samples_with_those_outside)
{
	STORY story = {0};
	run_on(&story, 1, 0);
	for (int i = 0; i < 500; i++) {
		request(&story, 0.4 * i, 0.2, 0);
		story_work(&story, 1, 0.4 * i + 0.2, 0.4 * i + 0.4, CODE_B);
	}
	story_replay(&story, 200, OBJECTIVE_LATENCY);
	assert_within(half(&story, 1 << CODE_A), 0.5, 0.01);
	assert_within(half(&story, 1 << CODE_B), 0, 0.01);
}

TEST(what_the_profiler_took_is_no_part_of_a_request_that_changed_threads)
{
	STORY story = {0};
	run_on(&story, 1, 0);
	run_on(&story, 2, 0);
	for (int i = 0; i < 100; i++) {
		block(&story, 2, 5 * i + 0.5);
		story_visit(&story, 5 * i + 1, 1, VISIT_BEGIN);
		story_wake(&story, 5 * i + 1.01, 2, 1);
		run_on(&story, 2, 5 * i + 1.01);
		story_tell(&story, 5 * i + 3,
			   (struct event){0, EVENT_OVERHEAD, 2,
					  .overhead = {OVERHEAD_STEAL, MILLISECOND}});
		story_visit(&story, 5 * i + 4, 2, VISIT_END);
	}
	story_replay(&story, 500, OBJECTIVE_LATENCY);
	assert_within(quantile_ms(&story, 0.5), 2, 0.001);
}

TEST(beginnings_with_no_end_do_not_lengthen_other_requests)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		STORY story = {0};
		struct random random = random_seeded(seed);
		double at = 0, failed = 0;
		run_on(&story, 1, 0);
		for (int i = 0; i < 200; i++) {
			bool fails = i < 150 && random_below(&random, 10) == 0;
			if (fails)
				story_visit(&story, at, 1, VISIT_BEGIN);
			if (i % 30 == 0 && failed + fails == 0)
				story_visit(&story, at, 1, VISIT_END);
			failed += fails;
			at = request(&story, at + 1, 1, 0);
		}
		story_replay(&story, at, OBJECTIVE_LATENCY);
		assert_within(goal_baseline(story.goal).time_ns / MILLISECOND, 1, 0.001);
		assert_within(quantile_ms(&story, 0.99), 1, 0.001);
		assert_within(goal_endless(story.goal), failed, 0);
	}
}

TEST(an_end_whose_thread_is_unknown_is_no_missing_end)
{
	STORY story = {0};
	run_on(&story, 1, 0);
	double at = request(&story, 1, 1, 0);
	story_visit(&story, at + 1, 1, VISIT_BEGIN);
	story_visit(&story, at + 2, 1, VISIT_BEGIN);
	story_visit(&story, at += 3, NO_THREAD, VISIT_END);
	for (int i = 0; i < 50; i++)
		at = request(&story, at + 1, 1, 0);
	story_replay(&story, at, OBJECTIVE_LATENCY);
	assert_within(goal_endless(story.goal), 1, 0);
}

TEST(a_standing_queue_between_threads_is_not_taken_for_lost_requests)
{
	STORY story = {0};
	run_on(&story, 1, 0);
	run_on(&story, 2, 0);
	for (int i = 0; i < 100; i++) {
		story_visit(&story, i, 1, VISIT_BEGIN);
		story_visit(&story, i + 8.5, 2, VISIT_END);
	}
	story_replay(&story, 99.9, OBJECTIVE_LATENCY);
	assert_within(quantile_ms(&story, 0.5), 8.5, 0.001);
	assert_within(goal_endless(story.goal), 0, 0);
}

TEST(keys_pair_requests_that_overlap_and_change_threads)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		STORY story = {0};
		struct random random = random_seeded(seed);
		double lengths[100];
		for (uint32_t thread = 1; thread <= 3; thread++)
			run_on(&story, thread, 0);
		for (int i = 0; i < 100; i++) {
			lengths[i] = 0.5 + (double)random_below(&random, 19);
			keyed(&story, i, 1 + (uint32_t)random_below(&random, 3), VISIT_BEGIN,
			      (uint64_t)(i % 20) << 40);
			if (i % 7)
				keyed(&story, i + lengths[i],
				      1 + (uint32_t)random_below(&random, 3), VISIT_END,
				      (uint64_t)(i % 20) << 40);
		}
		story_replay(&story, 130, OBJECTIVE_LATENCY);
		struct requests requests = goal_requests(story.goal);
		assert_int_equal(requests.count, 85);
		ARRAY_EACH(each, &requests)
			assert_within(each->latency_ns / MILLISECOND,
				      lengths[lround((double)each->time.start_ns / MILLISECOND)],
				      0.001);
		ARRAY_FREE(&requests);
	}
}

static void look(struct story *story, double at, uint32_t thread, enum story_wait stack,
		 struct wait_clue clue)
{
	clue.deadline_ns = NEVER;
	story_tell(story, at, (struct event){0, EVENT_WAIT, thread, .wait = clue});
	story_tell(story, at, (struct event){0, EVENT_WAIT_STACK, thread, .stack = stack});
}

static void replay_with_waits(struct story *story, double length)
{
	story_replay(story, length, OBJECTIVE_THROUGHPUT);
}

/* In each 10 ms: A for 2, B for 1, a sync for 6 and a wait for clients for 1. Few waits are seen.
 */
TEST(a_functions_waits_shorten_with_it_though_few_were_seen)
{
	STORY story = {0};
	for (int i = 0; i < 200; i++) {
		story_turn(&story, 1, 0, 10 * i, 10 * i + 1, CODE_B, EVENT_BLOCK);
		story_turn(&story, 1, 0, 10 * i + 7, 10 * i + 9, CODE_A, EVENT_BLOCK);
		story_visit(&story, 10 * i + 8, 1, VISIT_PROGRESS);
		if (i % 5 == 3) {
			look(&story, 10 * i + 4, 1, STORY_SYNC,
			     (struct wait_clue){.cause = WAIT_FOR_OUTSIDE});
			look(&story, 10 * i + 9.5, 1, STORY_CONDITION,
			     (struct wait_clue){.idle = true});
		}
	}
	replay_with_waits(&story, 2000);
	assert_within(half(&story, 1 << CODE_B), 0.05, 0.005);
	assert_within(half(&story, 1 << CODE_B | 1 << STORY_SYNC), 0.35, 0.005);
	size_t count, waits = 0;
	const struct replay_cell *cells = replay_cells(story.replay, &count);
	for (size_t i = 0; i < count; i++) {
		waits += cells[i].kind != CELL_WORK;
		assert_int_equal(cells[i].kind == CELL_IDLE, cells[i].stack == STORY_CONDITION);
	}
	assert_int_equal(waits, 2);
}

TEST(waits_count_though_the_looks_lengthened_those_that_were_seen)
{
	STORY story = {0};
	double at = 0;
	for (int i = 0; i < 1000; i++) {
		story_turn(&story, 1, 0, at, at + 0.2, CODE_A, EVENT_BLOCK);
		story_visit(&story, at + 0.1, 1, VISIT_PROGRESS);
		if (i % 50 == 0)
			look(&story, at + 0.3, 1, STORY_SYNC,
			     (struct wait_clue){.cause = WAIT_FOR_OUTSIDE});
		at += i % 50 ? 0.4 : 0.55;
	}
	replay_with_waits(&story, at);
	assert_within(half(&story, 1 << STORY_SYNC), 0.25, 0.01);
}

/* Two threads take turns: each holds for A and then B, 3 ms each, and runs C for 4 ms without. */
static struct locks take_turns(struct story *story, enum story_wait stack)
{
	for (int i = 0; i < 100; i++) {
		uint32_t thread = 1 + (uint32_t)i % 2;
		double at = 6 * i;
		run_on(story, thread, at);
		story_work(story, thread, at, at + 3, CODE_A);
		story_work(story, thread, at + 3, at + 6, CODE_B);
		story_wake(story, at + 6, 3 - thread, thread);
		story_visit(story, at + 7, thread, VISIT_PROGRESS);
		story_work(story, thread, at + 6, at + 10, CODE_C);
		block(story, thread, at + 10);
		if (i % 3 == 0)
			look(story, at + 11, thread, stack,
			     (struct wait_clue){WAIT_FOR_PEER, 64, .word = 1});
	}
	replay_with_waits(story, 600);
	return *replay_locks(story->replay);
}

TEST(a_lock_is_held_also_where_nobody_waits_for_it_yet)
{
	for (enum story_wait stack = STORY_MUTEX; stack <= STORY_SEMAPHORE; stack++) {
		STORY story = {0};
		struct locks locks = take_turns(&story, stack);
		assert_int_equal(locks.count, 1);
		assert_string_equal(locks.items->variable, "guard");
		assert_within(locks.items->waited_ns / MILLISECOND, 200, 10);
		assert_true(lock_is_held_by(locks.items, CODE_A) &&
			    lock_is_held_by(locks.items, CODE_B));
		assert_false(lock_is_held_by(locks.items, CODE_C));
		assert_within(half(&story, 1 << CODE_A | 1 << CODE_B), 1 - 3.5 / 6, 0.01);
		assert_within(half(&story, 1 << CODE_C), 0, 0.01);
	}
}

/* On one processor, the 4 ms of C run beside the other thread's hold of 6 ms. */
TEST(a_hold_is_not_stretched_by_a_thread_that_shares_its_processor)
{
	STORY story = {0};
	take_turns(&story, STORY_MUTEX);
	const struct model *model = &story.replay->model;
	struct script script;
	script_write(&script, model, &story.goal->target.spans.items[0].span, READING_LIKELY,
		     story.goal->target.involved);
	script_alter(&script, model, &story.goal->target.spans.items[0].span,
		     &(struct alteration){.processors = 1});
	struct schedule schedule = {0};
	schedule_run(&schedule, &script, (struct scenario){0});
	double held_ns = 0, took_ns = 0;
	for (size_t i = 0; i < script.steps.count; i++) {
		const struct step *step = &script.steps.items[i];
		if (step->kind != STEP_RUN || !model->parts.items[step->part].hold.lock)
			continue;
		held_ns += step->length_ns;
		took_ns += schedule.timings.items[i].end_ns - schedule.timings.items[i].begin_ns;
	}
	assert_within(took_ns / held_ns, 1, 0.01);
	schedule_deinit(&schedule);
	script_deinit(&script);
}

/* Four threads run C and hold for A, each for a random time. Returns the time for a visit. */
static double contend(struct story *story, uint64_t seed, double hold_scale)
{
	enum {
		THREADS = 4,
		VISITS = 3000
	};
	struct random random = random_seeded(seed);
	double comes[THREADS + 1] = {INFINITY}, free_at = 0;
	for (uint32_t i = 0, holder = 0; i < VISITS; i++) {
		uint32_t thread = 0;
		for (uint32_t other = 1; other <= THREADS; other++)
			thread = comes[other] < comes[thread] ? other : thread;
		double at = MAX(comes[thread], free_at);
		if (at > comes[thread]) {
			block(story, thread, comes[thread]);
			look(story, (at + comes[thread]) / 2, thread, STORY_MUTEX,
			     (struct wait_clue){WAIT_FOR_PEER, 64, .word = 1});
			story_wake(story, at, thread, holder);
		}
		if (at > comes[thread] || i < THREADS)
			run_on(story, thread, at);
		free_at = at + hold_scale * 0.2 * (double)(1 + random_below(&random, 20));
		comes[thread] = free_at + 0.1 * (double)(1 + random_below(&random, 100));
		story_work(story, thread, at, free_at, CODE_A);
		story_visit(story, free_at + 0.02, thread, VISIT_PROGRESS);
		story_work(story, thread, free_at, comes[thread], CODE_C);
		holder = thread;
	}
	replay_with_waits(story, free_at);
	return free_at / VISITS;
}

TEST(shorter_holds_gain_what_they_really_do_though_the_order_changes)
{
	for (uint64_t seed = 0; seed < 3; seed++) {
		STORY before = {0};
		STORY after = {0};
		double truth = 1 - contend(&after, seed, 0.5) / contend(&before, seed, 1);
		assert_within(half(&before, 1 << CODE_A), truth, 0.025);
	}
}

/* Two threads alternate under a lock that is never free. One holds for A, the other for B. */
TEST(a_wait_shrinks_with_the_hold_that_it_was_for_and_not_with_another)
{
	STORY story = {0};
	for (int i = 0; i < 200; i++) {
		uint32_t thread = 1 + (uint32_t)i % 2;
		double from = 2.5 * i + 0.5 * (i % 2), to = from + 4 - thread;
		story_turn(&story, thread, thread - 1, from, to + 0.02, i % 2 ? CODE_B : CODE_A,
			   EVENT_BLOCK);
		story_wake(&story, to, 3 - thread, thread);
		if (thread == 1)
			story_visit(&story, from + 0.01, thread, VISIT_PROGRESS);
		look(&story, to + 1, thread, STORY_MUTEX,
		     (struct wait_clue){WAIT_FOR_PEER, 64, .word = 1});
	}
	replay_with_waits(&story, 500);
	assert_int_equal(replay_locks(story.replay)->count, 1);
	assert_within(half(&story, 1 << CODE_A), 0.3, 0.01);
	assert_within(half(&story, 1 << CODE_B), 0.2, 0.01);
}

static void sleep_on_futex(struct story *story, uint32_t thread, double at,
			   struct wait_object futex, enum story_wait stack)
{
	block(story, thread, at);
	story_tell(story, at, (struct event){0, EVENT_WAIT_OBJECT, thread, .object = futex});
	look(story, at + 0.001, thread, stack,
	     (struct wait_clue){WAIT_FOR_PEER, futex.id, NEVER, .word = 1});
}

/* Two pairs of threads each take turns at a mutex of their own. */
TEST(one_look_that_came_too_late_does_not_make_two_locks_one)
{
	STORY story = {0};
	for (uint32_t i = 0; i < 200; i++) {
		uint32_t pair = i % 2, turn = i / 2, thread = 1 + 2 * pair + turn % 2;
		struct wait_object futex = {OBJECT_FUTEX, NO_CALL, 64 * (1 + (uint64_t)pair), NEVER,
					    .expects_two = true};
		run_on(&story, thread, 3.0 * turn);
		story_work(&story, thread, 3.0 * turn, 3.0 * turn + 3, pair ? CODE_C : CODE_A);
		story_wake(&story, 3.0 * turn + 3, 2 + 2 * pair - turn % 2, thread);
		story_visit(&story, 3.0 * turn + 3.01, thread, VISIT_PROGRESS);
		sleep_on_futex(&story, thread, 3.0 * turn + 3.02, futex,
			       pair && turn != 50 ? STORY_SEMAPHORE : STORY_MUTEX);
	}
	replay_with_waits(&story, 300);
	assert_int_equal(replay_locks(story.replay)->count, 2);
}

/* The second thread holds it for A, and never ends. The first waits 5 ms, and then asks for it.
 */
TEST(a_timeout_at_an_interpreters_lock_is_part_of_the_wait_for_it)
{
	STORY story = {0};
	for (int i = 0; i < 100; i++) {
		double at = 6.0 * i;
		struct wait_object futex = {OBJECT_FUTEX, NO_CALL, 64,
					    .deadline_ns = (int64_t)((at + 5.1) * MILLISECOND)};
		if (i == 0)
			run_on(&story, 1, at);
		run_on(&story, 2, at);
		sleep_on_futex(&story, 1, at + 0.1, futex, STORY_INTERPRETER);
		story_work(&story, 2, at, at + 5.5, CODE_A);
		story_wake(&story, at + 5.11, 1, NO_THREAD);
		run_on(&story, 1, at + 5.11);
		futex = (struct wait_object){OBJECT_FUTEX, NO_CALL, 128, .deadline_ns = NEVER};
		sleep_on_futex(&story, 1, at + 5.3, futex, STORY_INTERPRETER);
		story_wake(&story, at + 5.5, 1, 2);
		run_on(&story, 1, at + 5.5);
		sleep_on_futex(&story, 2, at + 5.51, futex, STORY_INTERPRETER);
		story_work(&story, 1, at + 5.5, at + 6, CODE_C);
		story_visit(&story, at + 5.99, 1, VISIT_PROGRESS);
		story_wake(&story, at + 6, 2, 1);
	}
	replay_with_waits(&story, 600);
	assert_within(goal_baseline(story.goal).time_ns / MILLISECOND, 6, 0.5);
	assert_within(replay_locks(story.replay)->items->spared_share, 0, 0.01);
	assert_within(half(&story, 1 << CODE_A), 0, 0.02);
}

/* Both threads wait long and then briefly. The first is looked at only in its long waits. */
TEST(waits_that_no_look_saw_go_with_the_like_waits_of_another_thread)
{
	STORY story = {0};
	for (uint32_t i = 0; i < 40; i++) {
		uint32_t thread = 1 + i % 2, round = i / 2;
		double at = 45.0 * round;
		story_turn(&story, thread, thread - 1, at, at + 1, CODE_A, EVENT_BLOCK);
		look(&story, at + 20, thread, STORY_CONDITION,
		     (struct wait_clue){WAIT_FOR_OUTSIDE, .idle = true});
		story_turn(&story, thread, thread - 1, at + 41, at + 42, CODE_A, EVENT_BLOCK);
		story_visit(&story, at + 41.5, thread, VISIT_PROGRESS);
		story_tell(
			&story, at + 42,
			(struct event){0, EVENT_WAIT_OBJECT, thread,
				       .object = {OBJECT_DEVICE, NO_CALL, .deadline_ns = NEVER}});
		if (thread == 2)
			look(&story, at + 43, thread, STORY_SYNC,
			     (struct wait_clue){.cause = WAIT_FOR_OUTSIDE});
	}
	replay_with_waits(&story, 900);
	size_t count;
	const struct replay_cell *cells = replay_cells(story.replay, &count);
	double waited_ns = 0;
	for (size_t i = 0; i < count; i++)
		waited_ns += cells[i].stack == STORY_SYNC ? cells[i].time_ns : 0;
	assert_within(waited_ns / MILLISECOND, 40 * 3, 10);
}

/* The first thread runs A, and every 20 ms finds a lock in the hands of one that runs C.
 * Only the longer waits are seen. */
TEST(a_busy_thread_that_is_seldom_met_at_a_lock_holds_nobody_back)
{
	STORY story = {0};
	story_turn(&story, 2, 1, 0, 1000, CODE_C, EVENT_EXIT);
	for (int i = 0; i < 50; i++) {
		double at = 20 * i;
		story_turn(&story, 1, 0, at, at + (i % 10 ? 19.97 : 19.5), CODE_A, EVENT_BLOCK);
		story_visit(&story, at + 10, 1, VISIT_PROGRESS);
		if (i % 10 == 0)
			look(&story, at + 19.7, 1, STORY_MUTEX,
			     (struct wait_clue){WAIT_FOR_PEER, 64, .word = 1});
		story_wake(&story, at + 20, 1, 2);
	}
	replay_with_waits(&story, 1000);
	assert_within(half(&story, 1 << CODE_A), 0.5, 0.02);
	assert_within(half(&story, 1 << CODE_C), 0, 0.01);
}

/* In each 4 ms a thread sleeps for 1, and waits as long for a lock, where most looks are late. */
/* The first thread spends the second half of the run at a lock that the other holds until its end.
 */
TEST(a_brief_join_is_no_chance_if_the_thread_was_already_waiting_for_the_other)
{
	STORY story = {0};
	story_start(&story, 0, 1, NO_THREAD);
	story_start(&story, 0, 2, 1);
	run_on(&story, 1, 0);
	story_work(&story, 1, 0, 50, CODE_A);
	sleep_on_futex(&story, 1, 50,
		       (struct wait_object){OBJECT_FUTEX, NO_CALL, 64, NEVER, .expects_two = true},
		       STORY_MUTEX);
	run_on(&story, 2, 0);
	story_work(&story, 2, 0, 48, CODE_C);
	story_work(&story, 2, 48, 99.06, CODE_B);
	story_tell(&story, 99.06, (struct event){.kind = EVENT_EXIT, .thread = 2});
	story_wake(&story, 99, 1, 2);
	story_turn(&story, 1, 0, 99, 99.02, CODE_C, EVENT_BLOCK);
	story_tell(&story, 99.02,
		   (struct event){0, EVENT_WAIT_OBJECT, 1,
				  .object = {OBJECT_FUTEX, NO_CALL, 640, NEVER}});
	story_wake(&story, 99.05, 1, 2);
	story_turn(&story, 1, 0, 99.07, 100, CODE_C, EVENT_EXIT);
	story_replay(&story, 100, OBJECTIVE_WHOLE_RUN);
	assert_within(half(&story, 1 << CODE_A), 0, 0.01);
	assert_within(half(&story, 1 << CODE_B), 0.25, 0.01);
}

TEST(looks_that_strayed_from_a_sleep_do_not_hide_a_lock)
{
	STORY story = {0};
	story_turn(&story, 2, 1, 0, 400, CODE_C, EVENT_EXIT);
	for (int i = 0; i < 100; i++) {
		double at = 4 * i;
		story_turn(&story, 1, 0, at, at + 1, CODE_A, EVENT_BLOCK);
		look(&story, at + 1.5, 1, STORY_SYNC, (struct wait_clue){0});
		story_wake(&story, at + 2, 1, NO_THREAD);
		story_turn(&story, 1, 0, at + 2, at + 3, CODE_B, EVENT_BLOCK);
		story_visit(&story, at + 2.5, 1, VISIT_PROGRESS);
		if (i % 5 == 0)
			look(&story, at + 3.5, 1, STORY_MUTEX,
			     (struct wait_clue){WAIT_FOR_PEER, 64, .word = 1});
		else if (i % 5 < 3)
			look(&story, at + 3.5, 1, STORY_SYNC, (struct wait_clue){0});
		story_wake(&story, at + 4, 1, 2);
	}
	replay_with_waits(&story, 400);
	assert_int_equal(replay_locks(story.replay)->count, 1);
	assert_true(lock_is_held_by(replay_locks(story.replay)->items, CODE_C));
	assert_within(replay_locks(story.replay)->items->waited_ns / MILLISECOND, 100, 5);
	assert_within(replay_locks(story.replay)->items->takers.items->waited_ns / MILLISECOND, 100,
		      5);
}

TEST(a_condition_is_no_lock)
{
	STORY story = {0};
	assert_int_equal(take_turns(&story, STORY_CONDITION).count, 0);
}

static void tell_nonsense(struct story *story, struct random *random)
{
	double at = (double)random_below(random, 400) / 4;
	static const uint32_t threads[] = {NO_THREAD, 1, 2, 3, STORY_CLIENT};
	uint32_t thread = threads[1 + random_below(random, 4)], any = (uint32_t)random_next(random);
	switch (random_below(random, 7)) {
	case 0:
		return run_on(story, thread, at);
	case 1:
		return block(story, thread, at);
	case 2:
		return story_wake(story, at, thread, threads[any % 5]);
	case 3:
		return story_work(story, thread, at, at + 0.1, any % CODES);
	case 4:
		return story_visit(story, at, thread, any % 3);
	case 5:
		return keyed(story, at, thread, any % 3, any % 4);
	default:
		block(story, thread, at);
		story_wake(story, at + 0.1, thread, threads[any % 5]);
		return look(story, at, thread, STORY_SYNC + any % 4,
			    (struct wait_clue){.idle = any % 7 == 0, .word = (uint8_t)(any % 3)});
	}
}

TEST(events_that_make_no_sense_give_finite_answers)
{
	size_t answered = 0, locks = 0;
	for (uint64_t seed = 0; seed < 1000; seed++) {
		STORY story = {0};
		struct random random = random_seeded(seed);
		for (uint64_t left = random_below(&random, 400); left > 0; left--)
			tell_nonsense(&story, &random);
		if (seed % 5 == 0) {
			story_keep(&story, 0, 30);
			story_keep(&story, 60, 90);
		}
		story_replay(&story, 100, OBJECTIVE_LATENCY);
		goal_destroy(story.goal);
		locks += replay_locks(story.replay)->count;
		story.goal = goal_create(
			story.replay,
			&(struct objective){OBJECTIVE_LATENCY, .quantile = seed % 2 ? 0.9 : 0});
		if (!story.goal)
			continue;
		answered++;
		struct estimate gain = story_gain(&story, 1 << CODE_A | 1 << STORY_SYNC, 0.5).gain;
		assert_true(isfinite(gain.value + gain.error) && gain.value <= 1);
	}
	assert_in_range(answered, 500, 1000);
	assert_in_range(locks, 100, 1000 * 64);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_rare_slow_line_leads_the_tail_until_other_requests_are_the_slowest),
		cmocka_unit_test(a_quantile_that_no_request_has_reached_has_no_sure_gain),
		cmocka_unit_test(time_in_the_queue_behind_a_slow_request_counts),
		cmocka_unit_test(beginnings_with_no_end_do_not_lengthen_other_requests),
		cmocka_unit_test(an_end_whose_thread_is_unknown_is_no_missing_end),
		cmocka_unit_test(a_standing_queue_between_threads_is_not_taken_for_lost_requests),
		cmocka_unit_test(keys_pair_requests_that_overlap_and_change_threads),
		cmocka_unit_test(a_functions_waits_shorten_with_it_though_few_were_seen),
		cmocka_unit_test(a_lock_is_held_also_where_nobody_waits_for_it_yet),
		cmocka_unit_test(a_hold_is_not_stretched_by_a_thread_that_shares_its_processor),
		cmocka_unit_test(shorter_holds_gain_what_they_really_do_though_the_order_changes),
		cmocka_unit_test(waits_count_though_the_looks_lengthened_those_that_were_seen),
		cmocka_unit_test(a_wait_shrinks_with_the_hold_that_it_was_for_and_not_with_another),
		cmocka_unit_test(one_look_that_came_too_late_does_not_make_two_locks_one),
		cmocka_unit_test(a_timeout_at_an_interpreters_lock_is_part_of_the_wait_for_it),
		cmocka_unit_test(waits_that_no_look_saw_go_with_the_like_waits_of_another_thread),
		cmocka_unit_test(a_busy_thread_that_is_seldom_met_at_a_lock_holds_nobody_back),
		cmocka_unit_test(short_steps_inside_a_scope_share_no_samples_with_those_outside),
		cmocka_unit_test(
			what_the_profiler_took_is_no_part_of_a_request_that_changed_threads),
		cmocka_unit_test(
			a_brief_join_is_no_chance_if_the_thread_was_already_waiting_for_the_other),
		cmocka_unit_test(looks_that_strayed_from_a_sleep_do_not_hide_a_lock),
		cmocka_unit_test(a_condition_is_no_lock),
		cmocka_unit_test(events_that_make_no_sense_give_finite_answers),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
