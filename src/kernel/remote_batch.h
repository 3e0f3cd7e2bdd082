/* Many reads of another process's memory, in one system call while they all succeed. */
#pragma once

#include "base/address.h"
#include "base/array.h"

struct remote_range {
	struct live_addr from;
	void *out;
	size_t size;
	bool read; /* the result */
};

struct remote_batch {
	ARRAY_FIELDS(struct remote_range);
};

/* A range that cannot be read does not spoil the others. False if the process has no memory. */
bool remote_read_batch(pid_t tid, struct remote_range *ranges, size_t count);
