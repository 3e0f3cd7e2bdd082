/* Addresses, typed by the space that they belong to. */
#pragma once

#include "base/common.h"

/* In a running process. */
struct live_addr {
	uint64_t value;
};

/* As an ELF file's headers, symbols and debug data give it. */
struct file_addr {
	uint64_t value;
};

/* A part of a process's address space. */
struct mapping {
	struct live_addr start, end;
	uint64_t offset; /* in the file */
	dev_t device;
	ino_t inode;
	const char *path; /* as the process sees it; also "[vdso]", "//anon" or "... (deleted)" */
	char permissions[5]; /* as "r-xp", and only from /proc */
};

static inline bool mapping_is_file(const struct mapping *mapping)
{
	return mapping->path[0] == '/' && mapping->path[1] != '/';
}
