#include "record/scan.h"

#include "base/message.h"
#include "record/pauses.h"
#include "record/placing.h"
#include "record/recorder.h"

/* A library's code is mapped before its data, which holds its markers. */
enum {
	MOST_RETRIES = 100
};

enum occasion {
	AT_EXEC,
	AT_ENTRY,
	ON_ATTACH,
	WHILE_RUNNING
};

struct scan {
	struct job job;
	struct recorder *recorder;
	struct image *image;
	enum occasion occasion;
	struct findings findings;
};

static void run_scan(struct job *job)
{
	struct scan *scan = (struct scan *)job;
	if (scan->occasion != WHILE_RUNNING)
		space_read_maps(scan->image->space);
	findings_search(&scan->findings, scan->image->space);
}

static bool send_to_entry(struct recorder *recorder, struct thread *thread)
{
	struct live_addr entry;
	int signo = pauses_signal_for(recorder, thread, false);
	thread->bound_for_entry = signo && proc_entry_point(thread->tid, &entry) &&
				  alarm_set_address(&thread->alarm, signo, entry);
	return thread->bound_for_entry;
}

/* Nothing of the program has run, so ending it is the same as not having started it. */
static void refuse_launch(struct recorder *recorder, const struct thread *thread,
			  struct error *error)
{
	recorder->link->shared->refused = true;
	kill(thread->tid, SIGKILL);
	recorder_fail(recorder, error);
}

static void let_start(struct recorder *recorder, struct scan *scan, struct error *error)
{
	struct image *image = scan->image;
	struct thread *thread = image->process->threads;
	bool first = !recorder->points.has_begun && thread->tid == recorder->tasks.root;
	bool on_to_entry = !error && scan->occasion == AT_EXEC && image->facts.is_dynamic &&
			   placing_is_incomplete(recorder, image) &&
			   send_to_entry(recorder, thread);
	if (!error && first && !on_to_entry)
		error = placing_check(recorder, image->facts.loads_code);
	if (first && (error = error ?: on_to_entry ? NULL : output_flush_start(recorder)))
		return refuse_launch(recorder, thread, error);
	if (error)
		say_error_as_warning(error);
	error_free(error);

	if (first && !on_to_entry)
		guess_begin(recorder, image);
	if (!on_to_entry && thread->tid == recorder->tasks.root) {
		recorder->points.has_begun = true;
		experiments_begin_run(recorder, thread);
	}
	THREADS_EACH(held, image->process->threads, sibling)
		if (held->hold == HOLD_SCAN)
			tasks_resume(&recorder->tasks, held, 0);
}

/* A place may be in any of the processes. Only a script is expected to start it later. */
static void count_first_scan(struct recorder *recorder, const struct image *image,
			     struct error *error)
{
	struct points *points = &recorder->points;
	recorder_fail(recorder, error);
	if (--points->first_scans > 0)
		return;
	recorder_fail(recorder,
		      placing_check(recorder, image->facts.loads_code &&
						      !recorder->samples.saw_line_tables &&
						      !image->facts.has_symbols));
	recorder_fail(recorder, recorder->failure ? NULL : output_flush_start(recorder));
	recorder->link->shared->refused = recorder->failure != NULL;
	points->has_begun = true;
}

static void finish_scan(struct job *job)
{
	AUTO_FREE struct scan *scan = (struct scan *)job;
	struct recorder *recorder = scan->recorder;
	struct image *image = scan->image;
	bool alive = image->process && !recorder->finishing;
	image->scanning = false;

	struct error *error = alive ? placing_apply(recorder, image, &scan->findings) : NULL;
	if (alive && scan->findings.try_again && image->retries++ < MOST_RETRIES)
		scan_later(recorder, image);
	if (scan->occasion == ON_ATTACH && !recorder->finishing) {
		count_first_scan(recorder, image, error);
	} else if (alive && scan->occasion != WHILE_RUNNING) {
		let_start(recorder, scan, error);
	} else if (error) {
		say_error_as_warning(error);
		error_free(error);
	}
	findings_deinit(&scan->findings);
}

static void start_scan(struct recorder *recorder, struct image *image, enum occasion occasion)
{
	struct scan *scan = NEW(struct scan);
	*scan = (struct scan){.job = {.run = run_scan, .finish = finish_scan},
			      .recorder = recorder,
			      .image = image,
			      .occasion = occasion};
	findings_init(&scan->findings, recorder, image);
	scan_forget(recorder, image);
	image->scanning = true;
	worker_submit(&recorder->reader, &scan->job);
}

static void hold_and_scan(struct recorder *recorder, struct thread *thread, enum occasion occasion)
{
	thread->bound_for_entry = false;
	alarm_close(&thread->alarm);
	if (recorder->finishing)
		return tasks_resume(&recorder->tasks, thread, 0);
	thread->hold = HOLD_SCAN;
	thread->process->image->fresh = true;
	start_scan(recorder, thread->process->image, occasion);
}

void scan_at_exec(struct recorder *recorder, struct thread *thread)
{
	hold_and_scan(recorder, thread, AT_EXEC);
}

void scan_at_entry(struct recorder *recorder, struct thread *thread)
{
	hold_and_scan(recorder, thread, AT_ENTRY);
}

void scan_on_attach(struct recorder *recorder, struct image *image)
{
	recorder->points.first_scans++;
	start_scan(recorder, image, ON_ATTACH);
}

void scan_later(struct recorder *recorder, struct image *image)
{
	if (!image->stale)
		ARRAY_PUSH(&recorder->points.stale, image);
	image->stale = true;
}

void scan_forget(struct recorder *recorder, struct image *image)
{
	IMAGES_REMOVE(&recorder->points.stale, image);
	image->stale = false;
}

void scan_tick(struct recorder *recorder)
{
	for (size_t i = recorder->points.stale.count; i-- > 0;) {
		struct image *image = recorder->points.stale.items[i];
		if (!image->scanning && !image->process->threads->bound_for_entry)
			start_scan(recorder, image, WHILE_RUNNING);
	}
}
