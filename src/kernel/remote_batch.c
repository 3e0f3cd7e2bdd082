#include "kernel/remote_batch.h"

#include <errno.h>
#include <sys/uio.h>

enum {
	MOST_RANGES_A_CALL = 256
};

/* The kernel stops at the first range that fails. Returns how many are settled, or 0. */
static size_t read_until_failure(pid_t tid, struct remote_range *ranges, size_t count)
{
	struct iovec local[MOST_RANGES_A_CALL] = {0}, remote[MOST_RANGES_A_CALL] = {0};
	for (size_t i = 0; i < count; i++) {
		local[i] = (struct iovec){ranges[i].out, ranges[i].size};
		remote[i] = (struct iovec){(void *)ranges[i].from.value, ranges[i].size};
	}
	ssize_t got = process_vm_readv(tid, local, count, remote, count, 0);
	if (got < 0)
		return errno == EFAULT;
	size_t left = (size_t)got, done = 0;
	for (; done < count && ranges[done].size <= left; done++) {
		ranges[done].read = true;
		left -= ranges[done].size;
	}
	return MIN(done + 1, count);
}

bool remote_read_batch(pid_t tid, struct remote_range *ranges, size_t count)
{
	for (size_t i = 0; i < count; i++)
		ranges[i].read = false;
	for (size_t done = 0, settled; done < count; done += settled) {
		settled = read_until_failure(tid, ranges + done,
					     MIN(count - done, MOST_RANGES_A_CALL));
		if (!settled)
			return false;
	}
	return true;
}
