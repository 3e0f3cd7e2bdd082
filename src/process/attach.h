/* Seizing processes that are running, without stopping them. */
#pragma once

#include "base/error.h"
#include "kernel/proc.h"

struct seized_thread {
	pid_t pid, tid;
};

struct seized_threads {
	ARRAY_FIELDS(struct seized_thread);
};

/*
 * Seizes every thread of `pids`, and with `follow_forks` of their descendants, but for `spared`
 * and its own. Threads that a seized one creates are not listed: they come with a clone stop.
 */
MUST_USE struct error *attach_all(const struct ids *pids, bool follow_forks, pid_t spared,
				  struct seized_threads *seized);
/* Lists the same threads, and seizes none. Those that are being created may be missing. */
MUST_USE struct error *attach_list(const struct ids *pids, bool follow_forks, pid_t spared,
				   struct seized_threads *listed);
