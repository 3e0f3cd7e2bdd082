/*
 * Random services, whose true figures come from a recursion over their queues. One thread reads
 * each request, and a pool of workers answers it, perhaps after a call to a remote service.
 */
#include "base/random.h"
#include "story.h"
#include "unit.h"

enum {
	SEEDS = 20,
	REQUESTS = 600,
	CONNECTIONS = 64,
	MOST_WORKERS = 3,
	READER = 1,
	FIRST_WORKER = 2,
	FRONT = 1, /* addresses */
	BEHIND = 2,
};

/* Times are in milliseconds. */
struct shop {
	uint64_t seed;
	uint32_t workers;
	uint32_t clients; /* that wait for their replies; 0 if requests come at random */
	double gap;       /* the mean time between those, or from a reply to the next request */
	double reading, working, calling; /* factors on the times of the three steps */
	double rare;                      /* every tenth request works for so much longer */
};

struct outcome {
	double latency, interval, length;
};

struct actor {
	uint32_t thread;
	double free;
};

static void use_socket(struct story *story, double at, uint32_t thread, enum socket_action action,
		       uint64_t connection)
{
	bool is_front = connection <= CONNECTIONS;
	story_tell(story, at,
		   (struct event){0, EVENT_SOCKET, thread,
				  .socket = {action, 1, connection, connection,
					     is_front ? FRONT : BEHIND, is_front}});
}

static void sleep_until(struct story *story, struct actor *actor, double until,
			enum object_kind kind, uint32_t waker)
{
	story_tell(story, actor->free,
		   (struct event){.kind = EVENT_BLOCK, .thread = actor->thread});
	story_tell(
		story, actor->free,
		(struct event){0, EVENT_WAIT_OBJECT, actor->thread,
			       .object = {kind, NO_CALL, kind == OBJECT_FUTEX ? 8 : actor->thread,
					  .deadline_ns = NEVER}});
	story_tell(story, (actor->free + until) / 2,
		   (struct event){0, EVENT_WAIT_STACK, actor->thread,
				  .stack = kind == OBJECT_FUTEX ? STORY_SEMAPHORE : STORY_SYNC});
	story_wake(story, until, actor->thread, waker);
	story_tell(
		story, until,
		(struct event){0, EVENT_SWITCH_IN, actor->thread, .processor = actor->thread - 1});
	actor->free = until;
}

static void work(struct story *story, struct actor *actor, double length, enum code code)
{
	story_work(story, actor->thread, actor->free, actor->free + length, code);
	actor->free += length;
}

/* The times are whole periods of the samples. */
static double serve(struct story *story, const struct shop *shop, struct actor *actors, double came,
		    uint32_t connection, uint32_t number)
{
	struct random random =
		random_seeded(shop->seed * 1000003 + (uint64_t)connection * 1009 + number);
	struct actor *reader = actors, *worker = actors + 1;
	use_socket(story, came, NO_THREAD, SOCKET_ARRIVAL, connection);
	if (came > reader->free)
		sleep_until(story, reader, came, OBJECT_DESCRIPTOR, NO_THREAD);
	reader->free += 0.001;
	use_socket(story, reader->free, READER, SOCKET_READ, connection);
	work(story, reader, shop->reading * 0.1 * (double)(1 + random_below(&random, 3)), CODE_A);
	for (uint32_t i = 1; i <= shop->workers; i++)
		worker = actors[i].free < worker->free ? &actors[i] : worker;
	if (reader->free > worker->free)
		sleep_until(story, worker, reader->free, OBJECT_FUTEX, READER);
	reader->free += 0.001;
	work(story, worker, shop->working * 0.1 * (double)(6 + random_below(&random, 9)), CODE_B);
	if (random_below(&random, 10) == 0)
		work(story, worker, shop->rare, CODE_C);
	if (shop->calling > 0) {
		use_socket(story, worker->free, worker->thread, SOCKET_SEND,
			   CONNECTIONS + worker->thread);
		double answered = worker->free + shop->calling * (1 + random_unit(&random));
		worker->free += 0.001;
		use_socket(story, answered, NO_THREAD, SOCKET_ARRIVAL,
			   CONNECTIONS + worker->thread);
		sleep_until(story, worker, answered, OBJECT_SOCKET, NO_THREAD);
		worker->free += 0.001;
		use_socket(story, worker->free, worker->thread, SOCKET_READ,
			   CONNECTIONS + worker->thread);
	}
	worker->free += 0.001;
	story_visit(story, worker->free, worker->thread, VISIT_PROGRESS);
	use_socket(story, worker->free, worker->thread, SOCKET_SEND, connection);
	worker->free += 0.001;
	return worker->free - 0.001;
}

static struct outcome run_shop(struct story *story, const struct shop *shop)
{
	struct actor actors[1 + 2 * MOST_WORKERS];
	for (uint32_t i = 0; i <= shop->workers; i++) {
		actors[i] = (struct actor){READER + i, .free = 0.01};
		story_tell(story, 0,
			   (struct event){0, EVENT_SWITCH_IN, READER + i, .processor = i});
	}
	struct random random = random_seeded(shop->seed);
	double due[CONNECTIONS] = {0}, clock = 1;
	uint32_t counts[CONNECTIONS] = {0};
	struct outcome outcome = {0};
	for (uint32_t i = 0; i < REQUESTS; i++) {
		uint32_t lane = shop->clients ? 0 : i % CONNECTIONS;
		for (uint32_t other = 1; other < shop->clients; other++)
			lane = due[other] < due[lane] ? other : lane;
		clock = shop->clients ? MAX(due[lane], 0.5)
				      : clock - shop->gap * log(1 - random_unit(&random));
		double replied = serve(story, shop, actors, clock, 1 + lane, counts[lane]++);
		due[lane] = replied + shop->gap;
		outcome.latency += (replied - clock) / REQUESTS;
		outcome.length = MAX(outcome.length, replied + 0.01);
	}
	for (uint32_t i = 0; i <= shop->workers; i++)
		story_tell(story, actors[i].free,
			   (struct event){.kind = EVENT_BLOCK, .thread = READER + i});
	outcome.interval = outcome.length / REQUESTS;
	return outcome;
}

static double true_gain(const struct shop *before, struct shop after)
{
	struct story unused = {0};
	struct outcome old = run_shop(&unused, before), new = run_shop(&unused, &after);
	ARRAY_FREE(&unused.events);
	return before->clients ? 1 - new.interval / old.interval : 1 - new.latency / old.latency;
}

static struct shop random_shop(uint64_t seed, bool clients_wait)
{
	struct random random = random_seeded(~seed);
	struct shop shop = {seed, 1 + (uint32_t)random_below(&random, MOST_WORKERS), .reading = 1,
			    .working = 1, .calling = (double)random_below(&random, 2)};
	double busy = 0.3 + 0.3 * random_unit(&random);
	shop.clients = clients_wait ? 12 + (uint32_t)random_below(&random, 8) : 0;
	shop.gap = clients_wait ? 0.1 : (1 + 1.5 * shop.calling) / shop.workers / busy;
	return shop;
}

static void record(struct story *story, const struct shop *shop)
{
	story_replay(story, run_shop(story, shop).length, OBJECTIVE_THROUGHPUT);
	if (shop->clients)
		return;
	goal_destroy(story->goal);
	story->goal = goal_create(story->replay,
				  &(struct objective){OBJECTIVE_LATENCY, .point = REQUESTS_POINT});
}

static void assert_near(double gain, double truth, double tolerance, uint64_t seed)
{
	if (!(fabs(gain - truth) <= tolerance))
		fail_msg("seed %lu: %.3f, for a true %.3f", (unsigned long)seed, gain, truth);
}

TEST(each_request_is_found_with_the_time_that_it_queued)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct shop shop = random_shop(seed, seed % 2);
		struct story story = {0}, unused = {0};
		record(&story, &shop);
		const struct service_summary *service = replay_service(story.replay);
		assert_int_equal((int)service->requests, REQUESTS);
		assert_int_equal(service->clients_wait, seed % 2);
		const struct tier *front = &service->tiers.items[FRONT],
				  *behind = &service->tiers.items[BEHIND];
		double each_ms = REQUESTS * MILLISECOND;
		assert_near((front->own_ns + front->queued_ns + behind->own_ns) / each_ms,
			    run_shop(&unused, &shop).latency, 0.01, seed);
		assert_near(front->own_ns / each_ms, 1.2, 0.05, seed);
		assert_near(behind->own_ns / each_ms, 1.5 * shop.calling, 0.05, seed);
		ARRAY_FREE(&unused.events);
		story_deinit(&story);
	}
}

TEST(faster_code_gains_what_it_does_in_the_queues)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct shop shop = random_shop(seed, seed % 2), reads = shop, works = shop;
		struct story story = {0};
		record(&story, &shop);
		reads.reading = works.working = 0.5;
		assert_near(story_gain(&story, 1 << CODE_A, 0.5).gain.value,
			    true_gain(&shop, reads), 0.02, seed);
		assert_near(story_gain(&story, 1 << CODE_B, 0.5).gain.value,
			    true_gain(&shop, works), 0.02, seed);
		story_deinit(&story);
	}
}

/* If the service behind answered in half the time. */
static double peer_gain(const struct story *story)
{
	size_t count;
	const struct replay_cell *cells = replay_cells(story->replay, &count);
	AUTO_FREE double *speedups = xcalloc(count, sizeof *speedups);
	for (size_t i = 0; i < count; i++)
		speedups[i] = cells[i].peer == BEHIND ? 0.5 : 0;
	return goal_gain(story->goal, speedups).gain.value;
}

TEST(a_remote_service_can_answer_sooner)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct shop shop = random_shop(2 * seed, seed % 2);
		if (shop.calling == 0)
			continue;
		struct shop sooner = shop;
		struct story story = {0};
		record(&story, &shop);
		sooner.calling = 0.5;
		assert_near(peer_gain(&story), true_gain(&shop, sooner), 0.02, seed);
		story_deinit(&story);
	}
}

/* The caller never gets to block, since the service behind takes its processor. */
static void be_preempted_by_answer(struct story *story, struct actor *caller, double answered)
{
	story_tell(story, caller->free, (struct event){.kind = EVENT_PREEMPT, .thread = READER});
	use_socket(story, answered, NO_THREAD, SOCKET_ARRIVAL, CONNECTIONS + 1);
	story_tell(story, answered + 0.001,
		   (struct event){0, EVENT_SWITCH_IN, READER, .processor = 0});
}

/* One read wakes for each of two parts. */
static void await_answer_in_parts(struct story *story, struct actor *caller, double answered)
{
	for (int part = 1; part >= 0; part--) {
		use_socket(story, answered - 0.01 * part, NO_THREAD, SOCKET_ARRIVAL,
			   CONNECTIONS + 1);
		sleep_until(story, caller, answered - 0.01 * part, OBJECT_SOCKET, NO_THREAD);
		caller->free += 0.001;
	}
}

/* Each round is 0.2 ms of work, and a call of 0.8 ms. */
TEST(a_service_can_answer_sooner_however_its_caller_waits)
{
	void (*const ways[])(struct story *, struct actor *, double) = {be_preempted_by_answer,
									await_answer_in_parts};
	for (size_t way = 0; way < COUNT_OF(ways); way++) {
		struct story story = {0};
		struct actor caller = {READER, .free = 0.01};
		story_tell(&story, 0, (struct event){0, EVENT_SWITCH_IN, READER, .processor = 0});
		sleep_until(&story, &caller, 0.1, OBJECT_SOCKET, NO_THREAD);
		for (int i = 0; i < REQUESTS; i++) {
			work(&story, &caller, 0.2, CODE_A);
			double end = caller.free + 0.8;
			use_socket(&story, caller.free, READER, SOCKET_SEND, CONNECTIONS + 1);
			caller.free += 0.001;
			ways[way](&story, &caller, end - 0.004);
			use_socket(&story, end - 0.002, READER, SOCKET_READ, CONNECTIONS + 1);
			story_visit(&story, end - 0.001, READER, VISIT_PROGRESS);
			caller.free = end;
		}
		story_replay(&story, caller.free, OBJECTIVE_THROUGHPUT);
		assert_near(peer_gain(&story), 0.4, 0.02, way);
		assert_near(story_gain(&story, 1 << CODE_A, 0.5).gain.value, 0.1, 0.02, way);
		story_deinit(&story);
	}
}

static double altered_gain(const struct story *story, struct alteration alteration)
{
	double gain = goal_altered_gain(story->goal, &alteration).gain.value;
	ARRAY_FREE(&alteration.sizes);
	ARRAY_FREE(&alteration.groups);
	return gain;
}

TEST(more_workers_take_the_same_jobs)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct shop shop = random_shop(seed, seed % 2), larger = shop;
		struct story story = {0};
		record(&story, &shop);
		larger.workers *= 2;
		struct alteration alteration = {.processors = 1 + larger.workers};
		uint32_t group = replay_workers(story.replay)->by_thread[FIRST_WORKER] - 1;
		assert_true(replay_resize(story.replay, group, larger.workers, &alteration));
		assert_near(altered_gain(&story, alteration), true_gain(&shop, larger), 0.03, seed);
		story_deinit(&story);
	}
}

TEST(another_load_is_denser_arrivals_or_more_clients)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct shop shop = random_shop(seed, seed % 2), other = shop;
		struct story story = {0};
		record(&story, &shop);
		double load = shop.clients ? 1.0 / shop.clients : 1.25;
		other.clients = shop.clients ? 1 : 0;
		other.gap /= shop.clients ? 1 : load;
		double truth = true_gain(&shop, other);
		assert_near(altered_gain(&story, (struct alteration){.load = load}), truth,
			    0.03 * (1 - truth), seed);
		story_deinit(&story);
	}
}

/*
 * An event loop reads at most four requests, works on each, and then answers them. Twelve clients
 * each think for 0.9 ms. Returns the length.
 */
static double run_batches(struct story *story, double work_ms)
{
	enum {
		CLIENTS = 12,
		BATCH = 4
	};
	struct actor loop = {READER, .free = 0.01};
	double due[CLIENTS] = {0};
	story_tell(story, 0, (struct event){0, EVENT_SWITCH_IN, READER, .processor = 0});
	for (uint32_t first = 0; first < REQUESTS; first += BATCH) {
		for (uint32_t i = first; i < first + BATCH; i++) {
			double came = MAX(due[i % CLIENTS], 0.1);
			use_socket(story, came, NO_THREAD, SOCKET_ARRIVAL, 1 + i % CLIENTS);
			if (came > loop.free)
				sleep_until(story, &loop, came, OBJECT_DESCRIPTOR, NO_THREAD);
			use_socket(story, loop.free += 0.001, READER, SOCKET_READ, 1 + i % CLIENTS);
			work(story, &loop, work_ms, CODE_A);
		}
		for (uint32_t i = first; i < first + BATCH; i++) {
			story_visit(story, loop.free += 0.001, READER, VISIT_PROGRESS);
			use_socket(story, loop.free, READER, SOCKET_SEND, 1 + i % CLIENTS);
			due[i % CLIENTS] = loop.free + 0.9;
		}
	}
	return loop.free + 0.01;
}

TEST(an_event_loop_answers_its_batch_before_it_reads_on)
{
	struct story story = {0}, faster = {0};
	double length = run_batches(&story, 0.2), truth = 1 - run_batches(&faster, 0.1) / length;
	story_replay(&story, length, OBJECTIVE_THROUGHPUT);
	assert_near(goal_baseline(story.goal).time_ns * REQUESTS / MILLISECOND / length, 1, 0.02,
		    0);
	assert_near(story_gain(&story, 1 << CODE_A, 0.5).gain.value, truth, 0.02, 0);
	ARRAY_FREE(&faster.events);
	story_deinit(&story);
}

enum {
	ASKERS = 8,
	HELPER = ASKERS + 1,
	ROUNDS = 30,
};

/*
 * Each connection has a thread, which has a helper do 2 ms of work and waits for that. The helper
 * is never idle, so nothing wakes it.
 */
static void tell_errands(struct story *story)
{
	struct actor askers[ASKERS];
	double end = 0;
	story_tell(story, 0, (struct event){0, EVENT_SWITCH_IN, HELPER, .processor = 1});
	for (uint32_t i = 0; i < ASKERS * ROUNDS; i++) {
		struct actor *asker = &askers[i % ASKERS];
		uint32_t thread = 1 + i % ASKERS;
		double asked = i < ASKERS ? 0.01 * (i + 1) : asker->free;
		end = 2.0 + 2 * i;
		if (i < ASKERS)
			story_tell(story, asked,
				   (struct event){0, EVENT_SWITCH_IN, thread, .processor = 0});
		use_socket(story, asked + 0.001, NO_THREAD, SOCKET_ARRIVAL, thread);
		use_socket(story, asked + 0.002, thread, SOCKET_READ, thread);
		story_tell(story, asked + 0.003, (struct event){0, EVENT_BLOCK, .thread = thread});
		story_tell(story, asked + 0.003,
			   (struct event){0, EVENT_WAIT_OBJECT, thread,
					  .object = {OBJECT_FUTEX, NO_CALL, 8 * (uint64_t)(i + 1),
						     .deadline_ns = NEVER}});
		story_work(story, HELPER, end - 2, end, CODE_B);
		story_wake(story, end, thread, HELPER);
		story_tell(story, end, (struct event){0, EVENT_SWITCH_IN, thread, .processor = 0});
		story_visit(story, end + 0.001, thread, VISIT_PROGRESS);
		use_socket(story, end + 0.001, thread, SOCKET_SEND, thread);
		asker->free = end + 0.001;
	}
	story_replay(story, end + 0.01, OBJECTIVE_THROUGHPUT);
}

TEST(a_helper_that_is_never_idle_is_a_pool_that_can_grow)
{
	struct story story = {0};
	tell_errands(&story);
	assert_near(story_gain(&story, 1U << CODE_B, 0.5).gain.value, 0.5, 0.02, 0);
	struct alteration more = {.processors = 4};
	assert_true(replay_resize(story.replay, replay_workers(story.replay)->by_thread[HELPER] - 1,
				  2, &more));
	assert_near(goal_altered_gain(story.goal, &more).gain.value, 0.5, 0.03, 0);
	ARRAY_FREE(&more.sizes);
	ARRAY_FREE(&more.groups);
	story_deinit(&story);
}

/* The work is just short of a class of size, and each interrupt costs 4 us more than is known. */
TEST(a_sample_that_lengthens_its_segment_still_stands_for_the_others)
{
	struct story story = {0};
	double at = 0;
	story_tell(&story, at, (struct event){0, EVENT_SWITCH_IN, 1, .processor = 0});
	for (int i = 0; i < 7000; i++) {
		if (i % 7 == 0)
			story_tell(&story, at + 0.005,
				   (struct event){0, EVENT_SAMPLE, 1, .stack = CODE_A});
		at += i % 7 == 0 ? 0.018 : 0.014;
		story_visit(&story, at, 1, VISIT_PROGRESS);
	}
	story_replay(&story, at, OBJECTIVE_THROUGHPUT);
	assert_near(story_slope(&story, CODE_A), 1, 0.02, 0);
	story_deinit(&story);
}

TEST(requests_that_take_far_longer_are_a_class_with_a_handler)
{
	struct shop shop = {1, 2, .gap = 4, .reading = 1, .working = 1, .rare = 12};
	struct story story = {0};
	record(&story, &shop);
	struct request_classes classes = replay_request_classes(story.replay);
	assert_int_equal(classes.count, 2);
	assert_int_equal(classes.items[1].handler, CODE_C);
	assert_in_range(classes.items[1].requests.count, REQUESTS / 15, REQUESTS / 7);
	request_classes_deinit(&classes);
	story_deinit(&story);
}

TEST(requests_that_overlap_on_a_connection_are_not_timed)
{
	struct story story = {0};
	story_turn(&story, READER, 0, 0, 100, CODE_A, EVENT_BLOCK);
	for (int at = 1; at < 99; at++) {
		use_socket(&story, at, NO_THREAD, SOCKET_ARRIVAL, 1);
		use_socket(&story, at + 0.1, READER, SOCKET_READ, 1);
		use_socket(&story, at + 0.2, NO_THREAD, SOCKET_ARRIVAL, 1);
		use_socket(&story, at + 0.3, READER, SOCKET_READ, 1);
		use_socket(&story, at + 0.5, READER, SOCKET_SEND, 1);
		use_socket(&story, at + 0.7, READER, SOCKET_SEND, 1);
	}
	story_replay(&story, 100, OBJECTIVE_WORK);
	assert_true(replay_service(story.replay)->requests == 0);
	assert_int_equal(replay_service(story.replay)->tangled_address, FRONT);
	story_deinit(&story);
}

static void send_to_other_end(struct story *story, struct actor *sender, uint64_t connection)
{
	bool is_server = sender->thread != STORY_CLIENT;
	struct event event = {0, EVENT_SOCKET, sender->thread,
			      .socket = {SOCKET_ARRIVAL, 1, 0, connection, FRONT, !is_server}};
	story_tell(story, sender->free += 0.001, event);
	event.socket.action = SOCKET_SEND;
	event.socket.is_server = is_server;
	story_tell(story, sender->free += 0.001, event);
}

static void nap(struct story *story, struct actor *client, double until, uint32_t waker)
{
	story_tell(story, client->free += 0.001,
		   (struct event){.kind = EVENT_BLOCK, .thread = STORY_CLIENT});
	story_wake(story, until, STORY_CLIENT, waker);
	story_tell(story, client->free = until,
		   (struct event){0, EVENT_SWITCH_IN, STORY_CLIENT, .processor = 1});
}

/*
 * A recorded client makes 16 calls for each time that it sleeps. It sleeps either until its answers
 * have come, or afterwards until its next calls are due.
 */
static double run_busy_client(struct story *story, bool waits)
{
	enum {
		CALLS = 16
	};
	struct actor loop = {READER, .free = 0.01}, client = {STORY_CLIENT, .free = 0.1};
	story_tell(story, 0, (struct event){0, EVENT_SWITCH_IN, READER, .processor = 0});
	story_tell(story, 0, (struct event){0, EVENT_SWITCH_IN, STORY_CLIENT, .processor = 1});
	for (uint32_t round = 0; round < REQUESTS / CALLS; round++) {
		for (uint64_t i = 1; i <= CALLS; i++)
			send_to_other_end(story, &client, i);
		sleep_until(story, &loop, client.free + 0.0005, OBJECT_DESCRIPTOR, STORY_CLIENT);
		for (uint64_t i = 1; i <= CALLS; i++) {
			use_socket(story, loop.free += 0.001, READER, SOCKET_READ, i);
			work(story, &loop, 0.1, CODE_A);
			story_visit(story, loop.free += 0.001, READER, VISIT_PROGRESS);
			send_to_other_end(story, &loop, i);
		}
		if (waits)
			nap(story, &client, loop.free += 0.001, READER);
		client.free = loop.free += 0.001;
		for (uint64_t i = 1; i <= CALLS; i++)
			story_tell(story, client.free += 0.001,
				   (struct event){0, EVENT_SOCKET, STORY_CLIENT,
						  .socket = {SOCKET_READ, 1, 0, i, FRONT}});
		if (!waits)
			nap(story, &client, client.free + 0.2, NO_THREAD);
	}
	return client.free + 0.01;
}

TEST(a_client_that_seldom_sleeps_still_shows_whether_it_waits)
{
	for (int waits = 0; waits < 2; waits++) {
		struct story story = {0};
		story_replay(&story, run_busy_client(&story, waits), OBJECTIVE_THROUGHPUT);
		assert_int_equal(replay_service(story.replay)->clients_wait, waits);
		story_deinit(&story);
	}
}

TEST(the_cost_of_recording_reads_and_sends_is_taken_off)
{
	struct story cheap = {0}, dear = {.socket_cost = 0.01};
	story_replay(&cheap, run_batches(&cheap, 0.5), OBJECTIVE_THROUGHPUT);
	story_replay(&dear, run_batches(&dear, 0.5), OBJECTIVE_THROUGHPUT);
	double saved_ns = goal_baseline(cheap.goal).time_ns - goal_baseline(dear.goal).time_ns;
	assert_near(saved_ns / MILLISECOND, 2 * dear.socket_cost, 0.002, 0);
	story_deinit(&cheap);
	story_deinit(&dear);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_request_is_found_with_the_time_that_it_queued),
		cmocka_unit_test(faster_code_gains_what_it_does_in_the_queues),
		cmocka_unit_test(a_remote_service_can_answer_sooner),
		cmocka_unit_test(a_service_can_answer_sooner_however_its_caller_waits),
		cmocka_unit_test(more_workers_take_the_same_jobs),
		cmocka_unit_test(another_load_is_denser_arrivals_or_more_clients),
		cmocka_unit_test(an_event_loop_answers_its_batch_before_it_reads_on),
		cmocka_unit_test(a_helper_that_is_never_idle_is_a_pool_that_can_grow),
		cmocka_unit_test(a_sample_that_lengthens_its_segment_still_stands_for_the_others),
		cmocka_unit_test(requests_that_take_far_longer_are_a_class_with_a_handler),
		cmocka_unit_test(requests_that_overlap_on_a_connection_are_not_timed),
		cmocka_unit_test(a_client_that_seldom_sleeps_still_shows_whether_it_waits),
		cmocka_unit_test(the_cost_of_recording_reads_and_sends_is_taken_off),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
