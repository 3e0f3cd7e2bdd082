/* Another process's memory, read without stopping it. */
#pragma once

#include "base/address.h"

/* Returns how many bytes could be read; the range may end in unmapped memory. */
size_t remote_read_some(pid_t tid, struct live_addr from, void *out, size_t size);
MUST_USE bool remote_read(pid_t tid, struct live_addr from, void *out, size_t size);
/* Only to memory that the process may write itself. */
MUST_USE bool remote_write(pid_t tid, struct live_addr to, const void *bytes, size_t size);
