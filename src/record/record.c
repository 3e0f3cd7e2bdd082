#include "record/record.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/message.h"
#include "peers/descriptors.h"
#include "record/placing.h"
#include "record/recorder.h"
#include "record/totals.h"
#include "record/tracer.h"

void recorder_fail(struct recorder *recorder, struct error *error)
{
	if (!error)
		return;
	recorder->finishing = true;
	if (recorder->failure)
		error_free(error);
	else
		recorder->failure = error;
}

static void *trace(void *argument)
{
	struct recorder *recorder = argument;
	tracer_run(recorder, recorder->reader.doorbell);
	return NULL;
}

/* PTRACE_DETACH needs a stop, which breaks system calls. The end of the tracing thread does not. */
static struct error *trace_on_own_thread(struct recorder *recorder, int doorbell)
{
	TRY(worker_start(&recorder->reader, doorbell));
	TRY(worker_start(&recorder->writer, -1));
	TRY(worker_start(&recorder->surveyor, -1));
	pthread_t tracer;
	errno = pthread_create(&tracer, NULL, trace, recorder);
	if (errno)
		return error_errno(ERROR_SYSTEM, "cannot start a thread");
	pthread_join(tracer, NULL);
	return NULL;
}

static void wind_up(struct recorder *recorder)
{
	worker_stop(&recorder->reader);
	worker_stop(&recorder->surveyor);
	worker_stop(&recorder->writer);
	guess_end(recorder);
	while (recorder->tasks.threads)
		tasks_remove(recorder, recorder->tasks.threads);
	placing_report_missing(recorder);
	if (recorder->output.flowing) {
		output_begin(recorder, NULL);
		totals_write(recorder);
	}
}

static void recorder_init(struct recorder *recorder)
{
	bool exact = recorder->watching.watches[WATCHED_WAKINGS] != NULL;
	ledger_init(&recorder->ledger, exact ? WAKERS_EXACT : WAKERS_INFERRED,
		    recorder->watching.rings.count);
	recorder->symbols = symbols_create(&recorder->settings->scope);
	recorder->timeline.own_pid = getpid();
	experiments_init(recorder);
	points_init(recorder);
	output_init(recorder);
	say_detail("wake-ups are %s, and time in the kernel is %s", exact ? "recorded" : "inferred",
		   recorder->watching.kernel ? "sampled" : "not sampled");
}

static void recorder_deinit(struct recorder *recorder)
{
	output_deinit(&recorder->output);
	points_deinit(&recorder->points);
	experiments_deinit(&recorder->experiments);
	ARRAY_FREE(&recorder->timeline.batch);
	ARRAY_FREE(&recorder->tasks.foundlings);
	ARRAY_FREE(&recorder->samples.subjects);
	ARRAY_FREE(&recorder->samples.out_of_scope);
	descriptor_map_free(recorder->waits.descriptors);
	symbols_destroy(recorder->symbols);
	ledger_deinit(&recorder->ledger);
}

struct error *record(const struct record_settings *settings, const struct supervisor_link *link)
{
	struct recorder recorder = {.settings = settings, .link = link};
	AUTO_CLOSE int doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	recorder_fail(&recorder, watching_init(&recorder.watching, settings));
	if (!recorder.failure) {
		recorder_init(&recorder);
		recorder_fail(&recorder, trace_on_own_thread(&recorder, doorbell));
		wind_up(&recorder);
		recorder_deinit(&recorder);
	}
	watching_deinit(&recorder.watching);
	return recorder.failure;
}
