/* The CPU quota of a process's cgroup, of either version. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

struct cpu_quota {
	double processors;                   /* 0 if there is no limit */
	uint64_t periods, throttled_periods; /* since the cgroup was made */
};

/* The folder of the tightest quota on the process or above it, for the caller to free; or NULL. */
MUST_USE char *cpu_quota_find(pid_t pid);
/* The same from the text of /proc/PID/cgroup, with the cgroups mounted under `root`. */
MUST_USE char *cpu_quota_find_in(const char *root, const char *membership);
struct cpu_quota cpu_quota_read(const char *folder);
