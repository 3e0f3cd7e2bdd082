#include "kernel/calls.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "kernel/proc.h"
#include "unit.h"

#define AT(...) ((uint64_t)(uintptr_t)(__VA_ARGS__))
#define CALL(name, ...) (&(struct call_state){.number = SYS_##name, .arguments = {__VA_ARGS__}})
#define DESCRIBE(...) call_describe(getpid(), CALL(__VA_ARGS__))

static const struct timespec soon = {2, 5};

TEST(reads_each_form_of_timeout)
{
	assert_int_equal(DESCRIBE(epoll_wait, 3, 0, 1, 250).timeout_ns, 250 * MILLISECOND);
	assert_int_equal(DESCRIBE(epoll_wait, 3, 0, 1, UINT32_MAX).timeout_ns, NEVER);
	assert_int_equal(DESCRIBE(epoll_pwait2, 3, 0, 1, AT(&soon)).timeout_ns, 2 * SECOND + 5);
	assert_int_equal(DESCRIBE(select, 0, 0, 0, 0, AT(&(struct timeval){1, 7})).timeout_ns,
			 SECOND + 7 * MICROSECOND);
	assert_int_equal(DESCRIBE(futex, 64, FUTEX_WAIT, 0, AT(&soon)).timeout_ns, 2 * SECOND + 5);
}

TEST(an_absolute_time_is_a_deadline)
{
	struct call_wait wait = DESCRIBE(futex, 64, FUTEX_WAIT_BITSET_PRIVATE, 0, AT(&soon));
	assert_int_equal(wait.timeout_ns, NEVER);
	assert_int_equal(wait.deadline_ns, 2 * SECOND + 5);
	assert_int_equal(wait.key, 64);
}

TEST(survives_wild_arguments)
{
	const struct timespec huge = {INT64_MAX, INT64_MAX};
	assert_in_range(DESCRIBE(nanosleep, AT(&huge)).timeout_ns, SECOND, NEVER / 2 + SECOND);
	assert_int_equal(DESCRIBE(nanosleep, 1).timeout_ns, NEVER);
	struct call_wait unknown = call_describe(getpid(), &(struct call_state){.number = 1 << 30});
	assert_null(unknown.name);
	assert_false(unknown.needs_restart);
}

TEST(only_calls_that_can_be_made_again_are)
{
	assert_true(DESCRIBE(epoll_wait, 3).needs_restart);
	assert_int_equal(DESCRIBE(epoll_wait, 3).timeout_result, 0);
	assert_int_equal(DESCRIBE(semtimedop, 3).timeout_result, -EAGAIN);
	assert_int_equal(DESCRIBE(recvfrom, 3).timeout_result, -EAGAIN);
	assert_false(DESCRIBE(connect, 3).needs_restart);
	assert_false(DESCRIBE(close, 3).needs_restart);
}

TEST(a_socket_has_a_timeout_for_each_direction)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	AUTO_CLOSE int copy = process_copy_descriptor(getpid(), fd);
	if (copy < 0)
		skip();
	const struct timeval time = {3, 0};
	assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &time, sizeof time), 0);
	assert_int_equal(call_socket_timeout_ns(getpid(), CALL(read, (uint64_t)fd)), 3 * SECOND);
	assert_int_equal(call_socket_timeout_ns(getpid(), CALL(write, (uint64_t)fd)), NEVER);
	assert_int_equal(call_socket_timeout_ns(getpid(), CALL(epoll_wait, (uint64_t)fd)), NEVER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_each_form_of_timeout),
		cmocka_unit_test(an_absolute_time_is_a_deadline),
		cmocka_unit_test(survives_wild_arguments),
		cmocka_unit_test(only_calls_that_can_be_made_again_are),
		cmocka_unit_test(a_socket_has_a_timeout_for_each_direction),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
