#include "record/record.h"

#include <errno.h>
#include <pthread.h>

#include "record/tracer.h"

static void *trace(void *recorder)
{
	tracer_run(recorder);
	return NULL;
}

/* PTRACE_DETACH needs a stop, which breaks system calls. The end of the tracing thread does not. */
static struct error *trace_on_own_thread(struct recorder *recorder)
{
	pthread_t tracer;
	errno = pthread_create(&tracer, NULL, trace, recorder);
	if (errno)
		return error_errno(ERROR_SYSTEM, "cannot start a thread");
	pthread_join(tracer, NULL);
	return NULL;
}

struct error *record(const struct record_settings *settings, const struct supervisor_link *link)
{
	struct recorder recorder = {.settings = settings, .link = link};
	struct error *error = perf_setup_init(&recorder.setup, settings);
	if (error) {
		perf_setup_deinit(&recorder.setup);
		return error;
	}
	recorder_init(&recorder);
	if (!recorder.status.failure)
		run_fail(&recorder.status, trace_on_own_thread(&recorder));
	recorder_deinit(&recorder);
	return recorder.status.failure;
}
