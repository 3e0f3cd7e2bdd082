/* Processes that were running before, with their descendants. */
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/message.h"
#include "process/attach.h"
#include "record/target.h"

enum {
	ATTACH_SECONDS = 30
};

static struct error *watch_seized(struct target *target, const struct seized_threads *seized)
{
	TRY(perf_setup_plan(target->setup, seized->count,
			    MAX(target->settings->placing.places.count, 1)));
	ARRAY_EACH(thread, seized)
		TRY(perf_setup_add(target->setup, thread->tid, false));
	for (struct process *at = target->threads->processes; at; at = at->hh.next) {
		images_begin(target->scans->placing->images, at);
		target->first_scans++;
		scans_start(target->scans, at->image, SCAN_ON_ATTACH);
	}
	return NULL;
}

/*
 * A seize waits for an exec in progress, which may wait for us to collect a thread. The alarm ends
 * this process then, and so the deadlock.
 */
static struct error *seize_all(const struct target *target, struct seized_threads *seized)
{
	sigset_t alarm_only;
	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	signal(SIGALRM, SIG_DFL);
	pthread_sigmask(SIG_UNBLOCK, &alarm_only, NULL);
	alarm(ATTACH_SECONDS);
	struct error *error = attach_all(&target->settings->pids, target->settings->follow_forks,
					 target->link->guardian, seized);
	alarm(0);
	pthread_sigmask(SIG_BLOCK, &alarm_only, NULL);
	return error;
}

static struct error *take_hold(struct target *target, __attribute__((unused)) pid_t program)
{
	TRY(output_open(target->output, target->settings->output, target->settings->pids.items[0],
			NULL));
	struct seized_threads seized = {0};
	struct error *error = seize_all(target, &seized);
	target->status->now_ns = clock_now_ns();
	ARRAY_EACH(thread, &seized)
		threads_add(target->threads, thread->pid, thread->tid, NULL,
			    target->status->now_ns);
	error = error ?: watch_seized(target, &seized);
	ARRAY_FREE(&seized);
	return error;
}

/* A place may be in any of the processes. Only a script is expected to start it later. */
static void ready(void *context, struct image *image, enum scan_occasion occasion,
		  struct error *error)
{
	struct target *target = context;
	struct run_status *status = target->status;
	if (occasion != SCAN_ON_ATTACH) {
		if (error)
			say_error_as_warning(error);
		return error_free(error);
	}
	run_fail(status, error);
	if (--target->first_scans > 0)
		return;
	bool is_script = image->facts.loads_code && !image->facts.has_symbols &&
			 !target->scans->placing->saw_line_tables;
	run_fail(status, status->failure ? NULL : target_begin(target, is_script));
	target->link->shared->refused = status->failure != NULL;
	status->begun = true;
}

static bool ended(struct target *target, __attribute__((unused)) const struct thread *thread)
{
	return HASH_COUNT(target->threads->all) == 1;
}

const struct target_kind attached_target = {false, take_hold, ready, ended};
