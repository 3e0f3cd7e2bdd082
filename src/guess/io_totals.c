#include "guess/io_totals.h"

#include <fcntl.h>
#include <string.h>

#include "base/text.h"
#include "kernel/proc.h"

static bool parse_field(const char *text, const char *label, uint64_t *value)
{
	const char *at = strstr(text, label);
	if (!at)
		return false;
	at += strlen(label);
	AUTO_FREE char *digits = xstrndup(at, strcspn(at, "\n"));
	return parse_u64(digits, value);
}

bool io_totals_parse(const char *text, struct io_totals *totals)
{
	uint64_t reads, writes;
	if (!parse_field(text, "rchar: ", &totals->read_bytes) ||
	    !parse_field(text, "wchar: ", &totals->written_bytes) ||
	    !parse_field(text, "syscr: ", &reads) || !parse_field(text, "syscw: ", &writes))
		return false;
	totals->calls = reads + writes;
	return true;
}

bool io_totals_read(pid_t pid, struct io_totals *totals)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/io", pid);
	AUTO_FREE char *text = read_text_at(AT_FDCWD, path);
	return text && io_totals_parse(text, totals);
}
