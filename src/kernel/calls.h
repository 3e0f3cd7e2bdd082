/* What the system calls that block are waiting for, and what a signal does to them. */
#pragma once

#include "arch/arch.h"

enum call_object {
	CALL_ON_UNKNOWN,
	CALL_ON_TIME,       /* a sleep */
	CALL_ON_DEVICE,     /* a disk, or a page fault */
	CALL_ON_FUTEX,      /* `key` is its address */
	CALL_ON_DESCRIPTOR, /* `key` is the descriptor; of several, the first */
	CALL_ON_CHILD,
	CALL_ON_SIGNAL,
};

struct call_wait {
	const char *name; /* NULL for a call that is not listed */
	enum call_object object;
	uint64_t key;
	int64_t timeout_ns;  /* from the start of the call; or NEVER */
	int64_t deadline_ns; /* on clock_now_ns(), for a call that takes one instead; or NEVER */
	bool changes_mask;   /* so /proc does not show the mask that the thread will return to */
	/* Fails with EINTR even when no handler runs, and can be made again as it was. */
	bool needs_restart;
	int64_t timeout_result; /* of such a call */
};

/* Reads the thread's memory for arguments that are pointers. */
struct call_wait call_describe(pid_t tid, const struct call_state *call);
/* The timeout that the call has from its socket, or NEVER. Too slow for call_describe(). */
int64_t call_socket_timeout_ns(pid_t tid, const struct call_state *call);
