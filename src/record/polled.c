#include "record/polled.h"

#include "arch/arch.h"
#include "base/message.h"
#include "markers/markers.h"
#include "patch/patch.h"
#include "record/image.h"
#include "record/recorder.h"

static void list(struct recorder *recorder, struct image *image)
{
	if (!image->polled.listed)
		ARRAY_PUSH(&recorder->points.polled, image);
	image->polled.listed = true;
}

static void set_in_flight(struct recorder *recorder, const struct point *point)
{
	recorder->experiments.window.tallies.items[point->index].in_flight =
		MAX(point->in_flight_by_markers, 0);
}

static void add_marker_point(struct recorder *recorder, const struct image *image,
			     struct marker *marker)
{
	bool is_scope = marker->kind != MARKER_PROGRESS;
	struct point *point = marker->user = points_find(recorder, marker->name, is_scope);
	if (!point->armed_ns)
		say("%s %s: a marker in the program", is_scope ? "latency scope" : "progress point",
		    point->name);
	points_armed(recorder, point, image);
	if (is_scope && !arch_has_stamps())
		output_notice(recorder, "untimed-markers",
			      "this processor has no rdtscp, so the latency of %s cannot be "
			      "measured from its markers; use --begin and --end",
			      point->name);
	if (is_scope) {
		point->in_flight_by_markers +=
			(marker->kind == MARKER_BEGIN ? 1 : -1) * (int64_t)marker->earlier;
		set_in_flight(recorder, point);
	}
}

bool polled_add_markers(struct recorder *recorder, struct image *image, struct section section)
{
	struct polled *polled = &image->polled;
	if (!polled->markers)
		polled->markers = markers_new(process_live_thread(image->process));
	list(recorder, image);
	AUTO_ERROR struct error *error =
		markers_open(polled->markers, section.start, section.size, image->fresh);
	if (error && error->kind != ERROR_NOT_FOUND)
		output_notice(recorder, "unreadable-markers", "%s", error->cause);

	for (size_t i = 0; i < markers_count(polled->markers); i++) {
		struct marker *marker = markers_at(polled->markers, i);
		bool counts = marker->kind == MARKER_PROGRESS || marker->kind == MARKER_BEGIN ||
			      marker->kind == MARKER_END;
		if (counts && !marker->user)
			add_marker_point(recorder, image, marker);
	}
	return !error || error->kind != ERROR_NOT_FOUND;
}

void polled_add_patch(struct recorder *recorder, struct image *image, struct patch *patch,
		      struct point *point)
{
	ARRAY_PUSH(&image->polled.patches, (struct counting_patch){patch, point, 0});
	list(recorder, image);
}

/* A child of vfork has no counters of its own: it shares its parent's memory. */
void polled_fork(struct recorder *recorder, const struct image *parent, struct image *child)
{
	pid_t pid = child->process->pid;
	if (!parent->polled.listed || proc_share_memory(process_live_thread(parent->process), pid))
		return;
	if (parent->polled.markers)
		child->polled.markers = markers_fork(parent->polled.markers, pid);
	list(recorder, child);
	ARRAY_EACH(counting, &parent->polled.patches)
		polled_add_patch(recorder, child, patch_fork(counting->patch, pid),
				 counting->point);
}

void polled_withdraw(struct image *image)
{
	if (image->polled.markers)
		markers_close(TAKE(image->polled.markers));
}

void polled_release(struct recorder *recorder, struct image *image)
{
	if (image->polled.markers)
		markers_free(TAKE(image->polled.markers));
	ARRAY_EACH(counting, &image->polled.patches)
		patch_free(counting->patch);
	ARRAY_FREE(&image->polled.patches);
	IMAGES_REMOVE(&recorder->points.polled, image);
}

static void count_marker(__attribute__((unused)) void *recorder, struct marker *marker,
			 uint64_t visits)
{
	struct point *point = marker->user;
	if (marker->kind == MARKER_PROGRESS) {
		point->untold += visits;
	} else if (marker->kind == MARKER_BEGIN) {
		point->visits += visits;
		point->in_flight_by_markers += (int64_t)visits;
	} else {
		point->in_flight_by_markers -= (int64_t)visits;
	}
}

static void queue_event(void *context, struct marker *marker, int64_t time_ns, uint32_t processor)
{
	struct recorder *recorder = context;
	timeline_add_marker(&recorder->timeline, marker, time_ns, processor);
}

static void lose_events(void *context, __attribute__((unused)) uint64_t events)
{
	struct recorder *recorder = context;
	recorder->points.lost_marker_events = true;
}

bool polled_needs_every_tick(const struct recorder *recorder)
{
	ARRAY_EACH(image, &recorder->points.polled)
		if ((*image)->polled.markers)
			return true;
	return false;
}

void polled_read(struct recorder *recorder)
{
	const struct marker_listener listener = {recorder, count_marker, queue_event, lose_events};
	ARRAY_EACH(image, &recorder->points.polled) {
		struct polled *polled = &(*image)->polled;
		if (polled->markers)
			markers_poll(polled->markers, &listener);
		ARRAY_EACH(counting, &polled->patches) {
			uint64_t visits;
			if (!patch_read(counting->patch, &visits) || visits < counting->visits)
				continue;
			counting->point->untold += visits - counting->visits;
			counting->visits = visits;
		}
	}
}

void polled_tell_counts(struct recorder *recorder)
{
	struct points *points = &recorder->points;
	if (points->polled.count == 0)
		return;
	if (points->lost_marker_events)
		experiments_spoil(recorder, SPOILT_BY_LOSS);
	ARRAY_EACH(at, &points->all) {
		struct point *point = *at;
		if (points->lost_marker_events && point->is_scope)
			set_in_flight(recorder, point);
		if (point->untold == 0)
			continue;
		point->visits += point->untold;
		experiments_visit(recorder, point, VISIT_PROGRESS, point->untold, NULL,
				  recorder->now_ns);
		point->untold = 0;
	}
	points->lost_marker_events = false;
}

static void take_hint(struct ledger *ledger, struct account *account, enum marker_kind kind,
		      int64_t time_ns)
{
	if (kind == MARKER_PRE_BLOCK)
		ledger_pre_block(ledger, account, time_ns);
	else if (kind == MARKER_CATCH_UP)
		ledger_catch_up(ledger, account, time_ns);
	else
		ledger_post_block(ledger, account, kind == MARKER_POST_BLOCK_PEER, time_ns);
}

void polled_marker_event(struct recorder *recorder, const struct marker *marker, size_t processor,
			 int64_t time_ns)
{
	struct ledger *ledger = &recorder->ledger;
	struct account *account =
		processor < ledger->processor_count ? ledger->processors[processor].holder : NULL;
	if (marker->kind == MARKER_BEGIN || marker->kind == MARKER_END)
		experiments_visit(recorder, marker->user,
				  marker->kind == MARKER_BEGIN ? VISIT_BEGIN : VISIT_END, 1,
				  account, time_ns);
	else if (account)
		take_hint(ledger, account, marker->kind, time_ns);
}

static void read_through(struct polled *polled, pid_t tid)
{
	if (polled->markers)
		markers_use_thread(polled->markers, tid);
	ARRAY_EACH(counting, &polled->patches)
		patch_use_thread(counting->patch, tid);
}

void polled_before_exit(struct recorder *recorder, struct thread *thread)
{
	struct image *image = thread->process->image;
	thread->exiting = true;
	if (!image || !image->polled.listed)
		return;
	read_through(&image->polled, thread->tid);
	timeline_catch_up(recorder);
	read_through(&image->polled, process_live_thread(thread->process));
}

struct live_addr polled_moved_address(const struct image *image, struct live_addr address)
{
	ARRAY_EACH(counting, &image->polled.patches)
		address = patch_moved_address(counting->patch, address);
	return address;
}

struct live_addr polled_original_address(const struct image *image, struct live_addr ip)
{
	ARRAY_EACH(counting, &image->polled.patches)
		ip = patch_original_address(counting->patch, ip);
	return ip;
}
