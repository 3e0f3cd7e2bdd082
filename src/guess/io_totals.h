/* What a process has read and written. The kernel leaves out send, recv, mappings and io_uring. */
#pragma once

#include "base/common.h"

struct io_totals {
	uint64_t read_bytes, written_bytes, calls;
};

/* From the text of /proc/PID/io. */
MUST_USE bool io_totals_parse(const char *text, struct io_totals *totals);
/* Of all threads. False if the process has vanished, or the kernel keeps no such account. */
MUST_USE bool io_totals_read(pid_t pid, struct io_totals *totals);
