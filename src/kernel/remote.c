#include "kernel/remote.h"

#include <sys/uio.h>

size_t remote_read_some(pid_t tid, struct live_addr from, void *out, size_t size)
{
	struct iovec local = {out, size}, remote = {(void *)from.value, size};
	ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);
	return got < 0 ? 0 : (size_t)got;
}

bool remote_read(pid_t tid, struct live_addr from, void *out, size_t size)
{
	return remote_read_some(tid, from, out, size) == size;
}

bool remote_write(pid_t tid, struct live_addr to, const void *bytes, size_t size)
{
	struct iovec local = {(void *)bytes, size}, remote = {(void *)to.value, size};
	return process_vm_writev(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}
