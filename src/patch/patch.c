#include "patch/patch.h"

#include <fcntl.h>
#include <unistd.h>

#include "kernel/remote.h"
#include "kernel/remote_batch.h"
#include "patch/landing_pads.h"
#include "patch/slot.h"

enum {
	STACK_CHUNK_BYTES = 16 << 10,
	STACK_SEARCH_BYTES = 256 << 10, /* for signal frames, above a stack pointer */
	MOST_STACKS_A_THREAD = 4,
};

struct patch {
	pid_t tid;
	struct detour detour;
	struct detour_code code;
	struct placed_slot placed;
	uint64_t first_count;
};

enum code_state {
	CODE_ORIGINAL,
	CODE_PATCHED,
	CODE_FOREIGN, /* changed by something else, or unloaded */
};

static bool crosses_page(struct span range)
{
	uint64_t page = (uint64_t)getpagesize();
	return range.start / page != (range.end - 1) / page;
}

/* The kernel copies one page at a time, so no signal can cut a write within a page in two. */
static struct error *write_code(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
	char path[32];
	snprintf(path, sizeof path, "/proc/%d/mem", tid);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0 || pwrite(fd, bytes, size, (off_t)address) != (ssize_t)size)
		return error_errno(ERROR_PRIVILEGES, "the program's code cannot be written");
	return NULL;
}

static struct error *write_slot(const struct patch *patch)
{
	const struct placed_slot *placed = &patch->placed;
	uint64_t zero = 0;
	if (!remote_write(patch->tid, (struct live_addr){placed->counter}, &zero, sizeof zero))
		return error_errno(ERROR_SYSTEM, "the counter cannot be written");
	return write_code(patch->tid, placed->address, &placed->slot, slot_size(&placed->slot));
}

static struct error *prepare(struct patch *patch, struct patch_spot spot, struct loaded_file *file,
			     struct slots *slots)
{
	TRY(loaded_file_read(file, patch->tid, spot.at));
	size_t room = file->spare_code.end - file->spare_code.start;
	AUTO_FREE uint8_t *spare = xcalloc(1, room + 1);
	if (!remote_read(patch->tid, (struct live_addr){file->spare_code.start}, spare, room))
		return error_errno(ERROR_SYSTEM, "the program's code cannot be read");
	slots_find(slots, file, spare);
	TRY(detour_plan(&file->live, spot.at.value, &patch->detour));
	if (crosses_page(patch->detour.displaced))
		return error_new(ERROR_INPUT,
				 "it spans two pages, which no single write can change");
	TRY(detour_prove(&file->live, &patch->detour,
			 (struct span){spot.function_start.value, spot.function_end.value}));
	if (landing_pad_within(&file->live,
			       (struct span){spot.at.value + 1, patch->detour.displaced.end}))
		return error_new(ERROR_INPUT,
				 "an exception leads into the bytes that the patch would replace");
	bool is_new;
	TRY(slots_place(slots, file, &patch->detour, &patch->placed, &patch->code, &is_new));
	return is_new ? write_slot(patch) : NULL;
}

struct error *patch_prepare(pid_t pid, struct patch_spot spot, struct patch **patch)
{
	struct patch fresh = {.tid = pid};
	struct loaded_file file;
	struct slots slots = {0};
	struct error *error = prepare(&fresh, spot, &file, &slots);
	loaded_file_deinit(&file);
	ARRAY_FREE(&slots);
	*patch = error ? NULL : xmemdup(&fresh, sizeof fresh);
	return error;
}

void patch_free(struct patch *patch)
{
	free(patch);
}

void patch_use_thread(struct patch *patch, pid_t tid)
{
	patch->tid = tid;
}

/* The slot is read too: after a dlclose or an exec, anything may be at the counter's address. */
static bool read_counter(const struct patch *patch, uint64_t *count)
{
	const struct placed_slot *placed = &patch->placed;
	struct slot slot;
	struct remote_range ranges[] = {
		{.from = {placed->counter}, .out = count, .size = sizeof *count},
		{.from = {placed->address}, .out = &slot, .size = slot_size(&placed->slot)},
	};
	return remote_read_batch(patch->tid, ranges, COUNT_OF(ranges)) && ranges[0].read &&
	       ranges[1].read && memcmp(&slot, &placed->slot, ranges[1].size) == 0;
}

bool patch_read(const struct patch *patch, uint64_t *visits)
{
	uint64_t count;
	if (!read_counter(patch, &count) || count < patch->first_count)
		return false;
	*visits = count - patch->first_count;
	return true;
}

struct patch *patch_fork(const struct patch *parent, pid_t child)
{
	struct patch *patch = xmemdup(parent, sizeof *parent);
	patch->tid = child;
	if (!read_counter(patch, &patch->first_count))
		patch->first_count = 0;
	return patch;
}

static enum code_state code_state(const struct patch *patch, uint64_t *count)
{
	const struct slot_header *header = &patch->placed.slot.header;
	uint8_t code[DETOUR_MOST_DISPLACED];
	if (!read_counter(patch, count) ||
	    !remote_read(patch->tid, (struct live_addr){patch->detour.displaced.start}, code,
			 header->displaced_size))
		return CODE_FOREIGN;
	if (memcmp(code, header->way_in, header->displaced_size) == 0)
		return CODE_PATCHED;
	return memcmp(code, header->original, header->displaced_size) == 0 ? CODE_ORIGINAL
									   : CODE_FOREIGN;
}

/* A handler on the alternate stack may have interrupted another handler on the ordinary one. */
struct stack_search {
	uint64_t starts[MOST_STACKS_A_THREAD];
	size_t count;
};

static bool stack_returns_inside(const struct patch *patch, uint64_t sp,
				 struct stack_search *search)
{
	uint8_t chunk[STACK_CHUNK_BYTES];
	struct span stack = {sp & -sizeof sp, sp + STACK_SEARCH_BYTES};
	size_t size = sizeof chunk;
	for (uint64_t at = stack.start; at < stack.end && size == sizeof chunk;
	     at += sizeof chunk - ARCH_SIGNAL_PATTERN_BYTES) {
		size = remote_read_some(patch->tid, (struct live_addr){at}, chunk, sizeof chunk);
		struct cursor words = cursor_over(chunk, size);
		for (struct interrupted context; arch_next_signal_frame(&words, &context);) {
			if (detour_is_inside(&patch->detour, context.ip))
				return true;
			if (!span_has((struct span){stack.start, at + size}, context.sp) &&
			    search->count < MOST_STACKS_A_THREAD)
				search->starts[search->count++] = context.sp;
		}
	}
	return false;
}

static bool is_in_the_way(const struct patch *patch, const struct held_thread *thread)
{
	if (detour_is_inside(&patch->detour, thread->ip.value))
		return true;
	struct stack_search search = {{thread->sp.value}, 1};
	for (size_t i = 0; patch->detour.count > 1 && i < search.count; i++)
		if (stack_returns_inside(patch, search.starts[i], &search))
			return true;
	return false;
}

struct error *patch_install(struct patch *patch, const struct held_thread *threads, size_t count)
{
	switch (code_state(patch, &patch->first_count)) {
	case CODE_FOREIGN:
		return error_new(ERROR_INPUT, "the code there has changed since it was examined");
	case CODE_PATCHED:
		return NULL;
	case CODE_ORIGINAL:
		break;
	}
	for (size_t i = 0; i < count; i++)
		if (is_in_the_way(patch, &threads[i]))
			return error_new(
				ERROR_NOT_FOUND,
				"a thread is inside the bytes that the patch would replace");
	const struct slot_header *header = &patch->placed.slot.header;
	return write_code(patch->tid, patch->detour.displaced.start, header->way_in,
			  header->displaced_size);
}

struct error *patch_restore(struct patch *patch)
{
	const struct slot_header *header = &patch->placed.slot.header;
	uint64_t count;
	if (code_state(patch, &count) != CODE_PATCHED)
		return NULL;
	return write_code(patch->tid, patch->detour.displaced.start, header->original,
			  header->displaced_size);
}

struct live_addr patch_original_address(const struct patch *patch, struct live_addr ip)
{
	const struct placed_slot *placed = &patch->placed;
	if (ip.value < placed->address || ip.value >= placed->address + slot_size(&placed->slot))
		return ip;
	size_t index = patch->detour.count - 1;
	while (index > 0 && ip.value < patch->code.moved_starts[index])
		index--;
	return (struct live_addr){patch->detour.starts[index]};
}

struct live_addr patch_moved_address(const struct patch *patch, struct live_addr address)
{
	for (size_t i = 1; i < patch->detour.count; i++)
		if (patch->detour.starts[i] == address.value)
			return (struct live_addr){patch->code.moved_starts[i]};
	return address;
}
