#include "kernel/calls.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "kernel/proc.h"
#include "kernel/remote.h"

enum timeout_form {
	NO_TIMEOUT,
	MILLISECONDS,
	TIMESPEC,
	TIMEVAL
};

enum {
	MASK = 1,
	RESTART = 2,
	EXPIRES_AS_EAGAIN = 4,
	RECEIVES = 8,
	SENDS = 16,
};

struct call_row {
	const char *name;
	enum call_object object;
	unsigned flags;
	enum timeout_form form;
	unsigned timeout_argument;
};

#define CALL(name, ...) [SYS_##name] = {#name, __VA_ARGS__}
#define UNTIMED(name, object, flags) CALL(name, object, flags, NO_TIMEOUT, 0)

/* signal(7) lists the calls marked RESTART. Those on sockets need it only under SO_RCVTIMEO or
 * SO_SNDTIMEO. A connect cannot be made again. */
static const struct call_row rows[] = {
	CALL(nanosleep, CALL_ON_TIME, 0, TIMESPEC, 0),
	CALL(clock_nanosleep, CALL_ON_TIME, 0, TIMESPEC, 2),
	CALL(futex, CALL_ON_FUTEX, 0, TIMESPEC, 3),
	CALL(semtimedop, CALL_ON_FUTEX, RESTART | EXPIRES_AS_EAGAIN, TIMESPEC, 3),
	CALL(epoll_wait, CALL_ON_DESCRIPTOR, RESTART, MILLISECONDS, 3),
	CALL(epoll_pwait, CALL_ON_DESCRIPTOR, RESTART | MASK, MILLISECONDS, 3),
	CALL(epoll_pwait2, CALL_ON_DESCRIPTOR, RESTART | MASK, TIMESPEC, 3),
	CALL(poll, CALL_ON_DESCRIPTOR, 0, MILLISECONDS, 2),
	CALL(ppoll, CALL_ON_DESCRIPTOR, MASK, TIMESPEC, 2),
	CALL(select, CALL_ON_DESCRIPTOR, 0, TIMEVAL, 4),
	CALL(pselect6, CALL_ON_DESCRIPTOR, MASK, TIMESPEC, 4),
	CALL(io_getevents, CALL_ON_DEVICE, RESTART, TIMESPEC, 4),
	CALL(rt_sigtimedwait, CALL_ON_SIGNAL, RESTART | MASK | EXPIRES_AS_EAGAIN, TIMESPEC, 2),
	UNTIMED(semop, CALL_ON_FUTEX, RESTART),
	UNTIMED(rt_sigsuspend, CALL_ON_SIGNAL, MASK),
	UNTIMED(pause, CALL_ON_SIGNAL, 0),
	UNTIMED(wait4, CALL_ON_CHILD, 0),
	UNTIMED(waitid, CALL_ON_CHILD, 0),
	UNTIMED(vfork, CALL_ON_CHILD, 0),
	UNTIMED(read, CALL_ON_DESCRIPTOR, RESTART | EXPIRES_AS_EAGAIN | RECEIVES),
	UNTIMED(readv, CALL_ON_DESCRIPTOR, RESTART | EXPIRES_AS_EAGAIN | RECEIVES),
	UNTIMED(write, CALL_ON_DESCRIPTOR, RESTART | EXPIRES_AS_EAGAIN | SENDS),
	UNTIMED(writev, CALL_ON_DESCRIPTOR, RESTART | EXPIRES_AS_EAGAIN | SENDS),
	UNTIMED(recvfrom, CALL_ON_DESCRIPTOR, RESTART | EXPIRES_AS_EAGAIN | RECEIVES),
	UNTIMED(recvmsg, CALL_ON_DESCRIPTOR, RESTART | EXPIRES_AS_EAGAIN | RECEIVES),
	UNTIMED(recvmmsg, CALL_ON_DESCRIPTOR, RESTART | EXPIRES_AS_EAGAIN | RECEIVES),
	UNTIMED(sendto, CALL_ON_DESCRIPTOR, RESTART | EXPIRES_AS_EAGAIN | SENDS),
	UNTIMED(sendmsg, CALL_ON_DESCRIPTOR, RESTART | EXPIRES_AS_EAGAIN | SENDS),
	UNTIMED(sendmmsg, CALL_ON_DESCRIPTOR, RESTART | EXPIRES_AS_EAGAIN | SENDS),
	UNTIMED(accept, CALL_ON_DESCRIPTOR, RESTART | EXPIRES_AS_EAGAIN | RECEIVES),
	UNTIMED(accept4, CALL_ON_DESCRIPTOR, RESTART | EXPIRES_AS_EAGAIN | RECEIVES),
	UNTIMED(connect, CALL_ON_DESCRIPTOR, 0),
	UNTIMED(sendfile, CALL_ON_DESCRIPTOR, 0),
	UNTIMED(pread64, CALL_ON_DEVICE, 0),
	UNTIMED(pwrite64, CALL_ON_DEVICE, 0),
	UNTIMED(preadv, CALL_ON_DEVICE, 0),
	UNTIMED(pwritev, CALL_ON_DEVICE, 0),
	UNTIMED(fsync, CALL_ON_DEVICE, 0),
	UNTIMED(fdatasync, CALL_ON_DEVICE, 0),
	UNTIMED(msync, CALL_ON_DEVICE, 0),
	UNTIMED(sync_file_range, CALL_ON_DEVICE, 0),
	UNTIMED(openat, CALL_ON_DEVICE, 0),
	UNTIMED(io_pgetevents, CALL_ON_DEVICE, MASK),
	UNTIMED(io_uring_enter, CALL_ON_UNKNOWN, MASK),
	UNTIMED(restart_syscall, CALL_ON_UNKNOWN, 0),
};

static int64_t read_timeout(pid_t tid, enum timeout_form form, uint64_t argument)
{
	if (form == MILLISECONDS)
		return (int)argument < 0 ? NEVER : (int)argument * MILLISECOND;
	struct timespec time;
	if (form == NO_TIMEOUT || !argument ||
	    !remote_read(tid, (struct live_addr){argument}, &time, sizeof time))
		return NEVER;
	if (form == TIMEVAL)
		time.tv_nsec = CLAMP(time.tv_nsec, 0, SECOND) * MICROSECOND;
	return timespec_to_ns(time);
}

static void make_absolute(struct call_wait *wait, bool on_wall_clock)
{
	if (wait->timeout_ns != NEVER)
		wait->deadline_ns =
			wait->timeout_ns - (on_wall_clock ? clock_wall_ns() - clock_now_ns() : 0);
	wait->timeout_ns = NEVER;
}

static void find_polled(pid_t tid, const uint64_t *arguments, struct call_wait *wait)
{
	struct pollfd first;
	if ((unsigned)arguments[1] == 0)
		wait->object = CALL_ON_TIME;
	else if (remote_read(tid, (struct live_addr){arguments[0]}, &first, sizeof first))
		wait->key = (uint64_t)first.fd;
}

/* The highest descriptor in the sets is by convention one less than the first argument. */
static void find_selected(const uint64_t *arguments, struct call_wait *wait)
{
	if ((int)arguments[0] <= 0)
		wait->object = CALL_ON_TIME;
	wait->key = arguments[0] - 1;
}

static void refine(pid_t tid, const struct call_state *call, struct call_wait *wait)
{
	const uint64_t *arguments = call->arguments;
	switch (call->number) {
	case SYS_clock_nanosleep:
		if (arguments[1] & TIMER_ABSTIME)
			make_absolute(wait, (clockid_t)arguments[0] == CLOCK_REALTIME);
		break;
	case SYS_futex:
		if (((int)arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT)
			make_absolute(wait, arguments[1] & FUTEX_CLOCK_REALTIME);
		break;
	case SYS_poll:
	case SYS_ppoll:
		find_polled(tid, arguments, wait);
		break;
	case SYS_select:
	case SYS_pselect6:
		find_selected(arguments, wait);
		break;
	default:
		break;
	}
}

static const struct call_row *row_of(long number)
{
	static const struct call_row unlisted = {0},
				     fault = {.name = "page fault", .object = CALL_ON_DEVICE};
	return number < 0 ? &fault : (size_t)number < COUNT_OF(rows) ? &rows[number] : &unlisted;
}

int64_t call_socket_timeout_ns(pid_t tid, const struct call_state *call)
{
	unsigned flags = row_of(call->number)->flags;
	if (!(flags & (RECEIVES | SENDS)))
		return NEVER;
	AUTO_CLOSE int fd = process_copy_descriptor(tid, (int)call->arguments[0]);
	struct timeval time;
	socklen_t size = sizeof time;
	if (getsockopt(fd, SOL_SOCKET, flags & SENDS ? SO_SNDTIMEO : SO_RCVTIMEO, &time, &size) !=
	    0)
		return NEVER;
	return timespec_to_ns((struct timespec){time.tv_sec, time.tv_usec * MICROSECOND}) ?: NEVER;
}

struct call_wait call_describe(pid_t tid, const struct call_state *call)
{
	const struct call_row *row = row_of(call->number);
	struct call_wait wait = {
		.name = row->name,
		.object = row->object,
		.key = call->arguments[0],
		.timeout_ns = read_timeout(tid, row->form, call->arguments[row->timeout_argument]),
		.deadline_ns = NEVER,
		.changes_mask = row->flags & MASK,
		.needs_restart = row->flags & RESTART,
		.timeout_result = row->flags & EXPIRES_AS_EAGAIN ? -EAGAIN : 0,
	};
	refine(tid, call, &wait);
	return wait;
}
