#include "record/traps.h"

#include <sys/stat.h>

#include "base/message.h"
#include "kernel/calibrate.h"
#include "kernel/remote.h"
#include "kernel/tracefs.h"
#include "record/image.h"
#include "record/recorder.h"

enum {
	SAMPLES_TO_SHOW_DRAG = 400
};

void trap_kit_deinit(struct trap_kit *kit)
{
	ARRAY_EACH(uprobe, &kit->defined)
		close_fd(&uprobe->keeper);
	ARRAY_FREE(&kit->defined);
}

static bool have_breakpoints(struct recorder *recorder)
{
	struct trap_means *means = &recorder->points.kit.breakpoints;
	if (!means->tried) {
		means->works = calibrate_breakpoint(&recorder->watching.rings, &means->cost_ns);
		say_detail("a breakpoint takes %.1f us", (double)means->cost_ns / 1e3);
	}
	means->tried = true;
	return means->works;
}

static bool have_uprobes(struct recorder *recorder)
{
	struct trap_means *means = &recorder->points.kit.uprobes;
	if (!means->tried)
		means->works = calibrate_uprobe(&recorder->watching.rings,
						recorder->watching.tracefs, &means->cost_ns);
	means->tried = true;
	return means->works;
}

static bool breakpoints_drag(struct recorder *recorder)
{
	struct trap_kit *kit = &recorder->points.kit;
	if (!kit->drag_tried) {
		kit->breakpoints_drag = calibrate_breakpoint_drag();
		say_detail("a breakpoint %s the code next to it",
			   kit->breakpoints_drag ? "slows" : "does not slow");
	}
	kit->drag_tried = true;
	return kit->breakpoints_drag;
}

bool traps_would_drag(struct recorder *recorder, const struct spot *spot)
{
	return spot->beside_hot_code && breakpoints_drag(recorder) && !have_uprobes(recorder);
}

static size_t free_registers(struct recorder *recorder, const struct image *image)
{
	size_t count = have_breakpoints(recorder) ? ARCH_BREAKPOINT_SLOTS : 0;
	ARRAY_EACH(trap, &image->traps)
		count -= (*trap)->is_breakpoint;
	return count;
}

size_t traps_room(struct recorder *recorder, const struct image *image)
{
	return recorder->watching.tracefs >= 0 ? SIZE_MAX : free_registers(recorder, image);
}

static bool find_uprobe(struct recorder *recorder, const struct spot *spot, uint64_t *tracepoint)
{
	struct trap_kit *kit = &recorder->points.kit;
	struct stat file;
	if (!have_uprobes(recorder) || !spot->open_path || stat(spot->open_path, &file) != 0)
		return false;
	ARRAY_EACH(known, &kit->defined) {
		*tracepoint = known->tracepoint;
		if (known->device == file.st_dev && known->inode == file.st_ino &&
		    known->offset == spot->file_offset)
			return true;
	}
	if (!tracefs_add_uprobe(recorder->watching.tracefs, spot->open_path, spot->file_offset,
				spot->semaphore_offset, tracepoint))
		return false;
	struct perf_spec idle = {.role = PERF_ROLE_UPROBE, .tracepoint = *tracepoint};
	ARRAY_PUSH(&kit->defined, (struct uprobe){file.st_dev, file.st_ino, spot->file_offset,
						  *tracepoint, perf_open(&idle, 0, -1)});
	return true;
}

static struct error *watch_process(struct recorder *recorder, const struct process *process,
				   struct trap *trap, struct perf_spec spec)
{
	spec.threads_only = !recorder->settings->follow_forks;
	trap->watch = watch_create(&recorder->watching.rings, &spec, trap);
	THREADS_EACH(thread, process->threads, sibling) {
		/* An idle alarm may be holding the debug register that is needed. */
		if (trap->is_breakpoint && !thread->bound_for_entry)
			alarm_close(&thread->alarm);
		struct error *error =
			watch_thread(trap->watch, thread->tid, thread->hold != HOLD_NONE);
		if (error) {
			watch_destroy(TAKE(trap->watch));
			return error;
		}
	}
	return NULL;
}

static void add_to_semaphore(const struct image *image, struct live_addr semaphore, int change)
{
	pid_t tid = process_live_thread(image->process);
	uint16_t count;
	if (!semaphore.value || !remote_read(tid, semaphore, &count, sizeof count))
		return;
	count = (uint16_t)MAX(count + change, 0);
	if (!remote_write(tid, semaphore, &count, sizeof count))
		return;
}

static struct error *use_breakpoint(struct recorder *recorder, struct image *image,
				    const struct spot *spot, struct trap *trap)
{
	trap->is_breakpoint = true;
	trap->cost_ns = recorder->points.kit.breakpoints.cost_ns;
	TRY(watch_process(
		recorder, image->process, trap,
		(struct perf_spec){.role = PERF_ROLE_BREAKPOINT, .address = trap->address}));
	trap->semaphore = spot->semaphore;
	add_to_semaphore(image, trap->semaphore, 1);
	return NULL;
}

static struct error *use_uprobe(struct recorder *recorder, const struct image *image,
				uint64_t tracepoint, struct trap *trap)
{
	trap->is_breakpoint = false;
	trap->cost_ns = recorder->points.kit.uprobes.cost_ns;
	return watch_process(
		recorder, image->process, trap,
		(struct perf_spec){.role = PERF_ROLE_UPROBE, .tracepoint = tracepoint});
}

/* The last debug register is kept for holding sleepers, if a uprobe can take its place. */
static struct error *choose_and_use(struct recorder *recorder, struct image *image,
				    const struct spot *spot, struct trap *trap)
{
	size_t registers = free_registers(recorder, image);
	uint64_t tracepoint;
	/* A uprobe needs a place in a file, which a stub is not. */
	bool in_file = trap->address.value == spot->address.value;
	bool prefers_uprobe =
		registers <= 1 || (spot->beside_hot_code && breakpoints_drag(recorder));
	if (prefers_uprobe && in_file && find_uprobe(recorder, spot, &tracepoint))
		return use_uprobe(recorder, image, tracepoint, trap);
	if (registers == 0)
		return error_remedy(
			error_new(ERROR_EVENT_UNAVAILABLE,
				  "cannot count %s: there is no breakpoint for it, and no uprobes",
				  spot->description),
			"run as root for uprobes, or use --fast-count or the markers of "
			"coztrace.h");
	struct error *error = use_breakpoint(recorder, image, spot, trap);
	if (!error || !in_file || !find_uprobe(recorder, spot, &tracepoint))
		return error;
	error_free(error);
	return use_uprobe(recorder, image, tracepoint, trap);
}

struct error *trap_set(struct recorder *recorder, struct image *image, const struct spot *spot,
		       struct point *point, enum visit_role role, struct trap **made)
{
	AUTO_FREE struct trap *trap = NEW(struct trap);
	*trap = (struct trap){.point = point,
			      .role = role,
			      .address = polled_moved_address(image, spot->address),
			      .users = 1};
	TRY(choose_and_use(recorder, image, spot, trap));
	if (made)
		*made = trap;
	ARRAY_PUSH(&image->traps, TAKE(trap));
	return NULL;
}

void trap_visited(struct recorder *recorder, struct trap *trap, struct thread *thread,
		  int64_t time_ns)
{
	trap->seen++;
	if (thread) {
		ledger_credit(&recorder->ledger, &thread->account, trap->cost_ns);
		thread->trap_ns += trap->point ? trap->cost_ns : 0;
	}
	if (!trap->point)
		return trap->on_trial(recorder, trap, thread, time_ns);
	trap->point->visits += trap->role != VISIT_END;
	experiments_visit(recorder, trap->point, trap->role, 1, thread ? &thread->account : NULL,
			  time_ns);
}

void traps_see_sample(struct recorder *recorder, const struct image *image, struct live_addr ip)
{
	ARRAY_EACH(each, &image->traps) {
		struct trap *trap = *each;
		trap->samples++;
		if (!trap->point || !trap->is_breakpoint ||
		    !arch_share_cache_line(trap->address, ip))
			continue;
		double share = (double)++trap->samples_beside / (double)trap->samples;
		if (trap->samples >= SAMPLES_TO_SHOW_DRAG && share >= HOT_LINE_SHARE &&
		    breakpoints_drag(recorder))
			output_notice(
				recorder, "slowed-by-breakpoint",
				"the breakpoint for %s slows the code next to it, which has %.0f%% "
				"of the samples and will seem to matter more than it does: use "
				"--fast-count, or a place further from that loop",
				trap->point->name, 100 * share);
	}
}

void traps_fork(const struct image *parent, struct image *child)
{
	ARRAY_EACH(trap, &parent->traps) {
		(*trap)->users++;
		ARRAY_PUSH(&child->traps, *trap);
	}
}

bool traps_cover(const struct image *image, struct live_addr ip)
{
	ARRAY_EACH(trap, &image->traps)
		if ((*trap)->address.value == ip.value)
			return true;
	return false;
}

void traps_withdraw(const struct image *image)
{
	ARRAY_EACH(trap, &image->traps)
		add_to_semaphore(image, (*trap)->semaphore, -1);
}

/* The event's own count has the visits whose records were lost, too. */
static void release(struct trap *trap)
{
	struct perf_count count;
	if (--trap->users > 0)
		return;
	if (trap->point && trap->role != VISIT_END && watch_read(trap->watch, &count, NULL) &&
	    count.value > trap->seen)
		trap->point->visits += count.value - trap->seen;
	watch_destroy(trap->watch);
	free(trap);
}

void trap_remove(struct recorder *recorder, struct trap *trap)
{
	trap->users++;
	for (struct process *process = recorder->tasks.processes; process;
	     process = process->hh.next) {
		struct image *image = process->image;
		for (size_t i = 0; image && i < image->traps.count; i++) {
			if (image->traps.items[i] == trap) {
				image->traps.items[i] = image->traps.items[--image->traps.count];
				trap->users--;
			}
		}
	}
	release(trap);
}

void traps_release(struct image *image)
{
	ARRAY_EACH(trap, &image->traps)
		release(*trap);
	ARRAY_FREE(&image->traps);
}
