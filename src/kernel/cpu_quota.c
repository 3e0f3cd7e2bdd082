#include "kernel/cpu_quota.h"

#include <fcntl.h>
#include <string.h>

#include "base/text.h"
#include "kernel/proc.h"

/* Version 2 has "QUOTA PERIOD" or "max PERIOD" in one file. Version 1 has two, and -1 for none. */
struct cpu_quota cpu_quota_read(const char *folder)
{
	AUTO_CLOSE int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_FREE char *quota = read_text_at(fd, "cpu.max") ?: read_text_at(fd, "cpu.cfs_quota_us");
	AUTO_FREE char *period = read_text_at(fd, "cpu.cfs_period_us");
	AUTO_FREE char *counts = read_text_at(fd, "cpu.stat");
	double quota_us = quota ? strtod(quota, NULL) : 0;
	double period_us = strtod(period ?: label_text(quota, " "), NULL);
	return (struct cpu_quota){quota_us > 0 && period_us > 0 ? quota_us / period_us : 0,
				  label_number(counts, "nr_periods ", 10),
				  label_number(counts, "nr_throttled ", 10)};
}

/* Each line is "ID:CONTROLLERS:PATH". Version 2's has no controllers, and counts if no other does.
 */
static char *own_folder(const char *root, const char *membership, size_t *mount_length)
{
	const char *in_first = *label_text(membership, ":cpu:") ? label_text(membership, ":cpu:")
			       : *label_text(membership, ":cpu,cpuacct:")
				       ? label_text(membership, ":cpu,cpuacct:")
				       : label_text(membership, ":cpuacct,cpu:");
	const char *path = *in_first ? in_first : label_text(membership, "0::");
	const char *mount = *in_first ? "/cpu" : "";
	*mount_length = strlen(root) + strlen(mount);
	return xasprintf("%s%s%.*s", root, mount, (int)strcspn(path, "\n"), path);
}

/* In a container the path may not exist, and its own cgroup is then the top of the mount. */
char *cpu_quota_find_in(const char *root, const char *membership)
{
	size_t mount_length;
	AUTO_FREE char *folder = own_folder(root, membership, &mount_length);
	char *tightest = NULL;
	double least = 0;
	for (char *end = strchr(folder, '\0'); end; end = strrchr(folder + mount_length, '/')) {
		*end = '\0';
		double processors = cpu_quota_read(folder).processors;
		if (processors > 0 && (!tightest || processors < least)) {
			free(tightest);
			tightest = xstrdup(folder);
			least = processors;
		}
	}
	return tightest;
}

char *cpu_quota_find(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/cgroup", pid);
	AUTO_FREE char *membership = read_text_at(AT_FDCWD, path);
	return cpu_quota_find_in("/sys/fs/cgroup", membership);
}
