#include "image/scan.h"

#include "base/message.h"

/* A scan may find a library half loaded: its code is mapped before its data. */
enum {
	MOST_RETRIES = 100,
	RETRIES_OF_A_REFUSAL = 2,
};

struct scan {
	struct job job;
	struct scans *scans;
	struct image *image;
	enum scan_occasion occasion;
	bool reads_maps; /* perf tells of new mappings, but not of those that are gone */
	struct findings findings;
};

static void run_scan(struct job *job)
{
	struct scan *scan = (struct scan *)job;
	if (scan->reads_maps)
		space_read_maps(scan->image->space);
	findings_search(&scan->findings, scan->image->space);
}

static bool send_to_entry(struct pauses *pauses, struct thread *thread)
{
	struct live_addr entry;
	int signo = pauses_signal_for(pauses, thread, false);
	thread->bound_for_entry = signo && proc_entry_point(thread->tid, &entry) &&
				  alarm_set_address(&thread->alarm, signo, entry);
	return thread->bound_for_entry;
}

static void let_start(struct scans *scans, const struct scan *scan, struct error *error)
{
	struct image *image = scan->image;
	bool on_to_entry = !error && scan->occasion == SCAN_AT_EXEC && image->facts.is_dynamic &&
			   placing_is_incomplete(scans->placing, image) &&
			   send_to_entry(scans->pauses, image->process->threads);
	if (!on_to_entry)
		scans->listener.ready(scans->listener.context, image, scan->occasion, error);
	THREADS_EACH(held, image->process->threads, sibling)
		if (held->hold == HOLD_SCAN)
			threads_resume(scans->pauses->threads, held, 0);
}

static void warn_of_own_tracing(struct run_status *status, const struct image *image)
{
	const struct program_facts *facts = &image->facts;
	if (facts->has_leak_checker &&
	    !proc_environment_has(process_live_thread(image->process), LEAK_CHECK_OFF))
		run_notice(
			status, "leak-checker",
			"%s has LeakSanitizer, which fails if the program ends while it is traced: "
			"start it with LSAN_OPTIONS=" LEAK_CHECK_OFF,
			facts->path);
	else if (facts->uses_ptrace)
		run_notice(status, "own-tracer",
			   "%s uses ptrace, which fails on a thread that coztrace traces: "
			   "--no-follow-forks leaves its children to it",
			   facts->path);
}

static void finish_scan(struct job *job)
{
	AUTO_FREE struct scan *scan = (struct scan *)job;
	struct scans *scans = scan->scans;
	struct image *image = scan->image;
	bool finishing = scans->pauses->status->finishing, alive = image->process && !finishing;
	image->scanning = false;
	struct error *error = alive ? placing_apply(scans->placing, image, &scan->findings) : NULL;
	image->fresh = true;
	if (!scan->findings.try_again && !scan->findings.facts_error && image->facts.path)
		image->retries = 0;
	else if (alive && scan->findings.try_again && image->retries++ < MOST_RETRIES)
		images_set_stale(image->images, image, true);
	if (alive && image_request_writes(image))
		freezes_step(image->images->freezes, image->process);
	if (alive)
		warn_of_own_tracing(scans->pauses->status, image);

	if (scan->occasion == SCAN_ON_ATTACH && !finishing) {
		scans->listener.ready(scans->listener.context, image, scan->occasion, error);
	} else if (alive && scan->occasion != SCAN_WHILE_RUNNING) {
		let_start(scans, scan, error);
	} else if (error) {
		say_error_as_warning(error);
		error_free(error);
	}
	findings_deinit(&scan->findings);
}

void scans_start(struct scans *scans, struct image *image, enum scan_occasion occasion)
{
	struct images *images = scans->placing->images;
	bool running = occasion == SCAN_WHILE_RUNNING;
	image_check_files(image);
	struct scan scan = {{.run = run_scan, .finish = finish_scan},
			    scans,
			    image,
			    occasion,
			    !running || image->unloads || image->retries > 0,
			    placing_ask(scans->placing, image)};
	scan.findings.may_be_loading = running && image->retries < RETRIES_OF_A_REFUSAL;
	images_set_stale(images, image, false);
	image->scanning = true;
	worker_submit(images->reader, xmemdup(&scan, sizeof scan));
}

void scans_hold(struct scans *scans, struct thread *thread, enum scan_occasion occasion)
{
	thread->bound_for_entry = false;
	alarm_close(&thread->alarm);
	if (scans->pauses->status->finishing)
		return threads_resume(scans->pauses->threads, thread, 0);
	thread->hold = HOLD_SCAN;
	thread->process->image->fresh = true;
	scans_start(scans, thread->process->image, occasion);
}

void scans_tick(struct scans *scans)
{
	const struct images *images = scans->placing->images;
	for (size_t i = images->stale.count; i-- > 0;) {
		struct image *image = images->stale.items[i];
		if (!image->scanning && !image->process->threads->bound_for_entry)
			scans_start(scans, image, SCAN_WHILE_RUNNING);
	}
}
