/* The supervisor's nice values, on this process and one further thread. */
#include <pthread.h>
#include <semaphore.h>
#include <sys/resource.h>
#include <unistd.h>

#include "record/precedence.h"
#include "unit.h"

struct helper {
	sem_t has_begun, may_end;
	pid_t tid;
};

static void *help(void *context)
{
	struct helper *helper = context;
	helper->tid = gettid();
	sem_post(&helper->has_begun);
	sem_wait(&helper->may_end);
	return NULL;
}

static int nice_of(pid_t tid)
{
	return getpriority(PRIO_PROCESS, (id_t)tid);
}

TEST(helpers_stand_back_only_while_nothing_waits_for_the_tracer_and_only_if_they_can_return)
{
	struct helper helper = {0};
	sem_init(&helper.has_begun, 0, 0);
	sem_init(&helper.may_end, 0, 0);
	pthread_t thread;
	assert_int_equal(pthread_create(&thread, NULL, help, &helper), 0);
	sem_wait(&helper.has_begun);
	struct precedence precedence;
	precedence_init(&precedence);
	precedence.checked_ns = 1; /* so the machine's real load is not judged */
	int given = precedence.given_nice;
	precedence_choose(&precedence, true);
	int first = nice_of(gettid()), back = first == PRIO_MIN ? MIN(given + 10, 19) : given;

	precedence_choose(&precedence, false);
	assert_int_equal(nice_of(helper.tid), back);
	assert_int_equal(nice_of(gettid()), given);
	precedence_choose(&precedence, true);
	assert_int_equal(nice_of(helper.tid), given);
	assert_int_equal(nice_of(gettid()), first);
	precedence_choose(&precedence, false);
	precedence.is_crowded = true;
	precedence_choose(&precedence, false);
	assert_int_equal(nice_of(helper.tid), given);
	assert_int_equal(nice_of(gettid()), first);
	sem_post(&helper.may_end);
	pthread_join(thread, NULL);
}

static bool finds_crowd(int64_t actual_ms, int64_t beside_busy_ms)
{
	return precedence_finds_crowd(
		(struct queueing){actual_ms * MILLISECOND, beside_busy_ms * MILLISECOND});
}

TEST(a_busy_thread_on_each_processor_is_a_crowd_and_a_half_idle_machine_is_none)
{
	assert_true(finds_crowd(50, 50));
	assert_false(finds_crowd(25, 75));
	assert_false(finds_crowd(4, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			helpers_stand_back_only_while_nothing_waits_for_the_tracer_and_only_if_they_can_return),
		cmocka_unit_test(
			a_busy_thread_on_each_processor_is_a_crowd_and_a_half_idle_machine_is_none),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
