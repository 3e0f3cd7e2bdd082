#include "record/record.h"

#include "base/clock.h"
#include "base/message.h"
#include "os/kernel/calibrate.h"
#include "os/kernel/throttle.h"
#include "record/tracer.h"

/* An odd multiple, which is no likelier than the period itself to be in step with the program. */
static int64_t affordable_period_ns(const struct record_settings *settings)
{
	if (!settings->period_may_grow)
		return settings->period_ns;
	double share = (double)calibrate_interrupt() / (double)settings->period_ns;
	return settings->period_ns * (share > settings->budget ? 3 : 1);
}

static int64_t allowed_period_ns(int64_t wanted_ns)
{
	struct sample_limit limit = sample_limit_read();
	int64_t least_ns = sample_limit_period_ns(limit);
	if (wanted_ns >= least_ns)
		return wanted_ns;
	AUTO_FREE char *cause = sample_limit_describe(limit);
	say_warning("sampling only every %.2f ms, since %s\nto sample more often, raise that, as "
		    "with " SAMPLE_LIMIT_REMEDY,
		    (double)least_ns / MILLISECOND, cause);
	return least_ns;
}

struct error *record(const struct record_settings *settings, const struct supervisor_link *link)
{
	size_t descriptor_limit = perf_setup_raise_descriptor_limit();
	struct record_settings allowed = *settings;
	allowed.period_ns = allowed_period_ns(affordable_period_ns(settings));
	struct recorder recorder = {
		.settings = &allowed, .link = link, .symbols = symbols_create(&settings->scope)};
	precedence_init(&recorder.precedence);
	/*
	 * A command waits for the set-up, so the kernel's names are read meanwhile. A running
	 * program is better served if we take only one processor at a time.
	 */
	if (settings->command && calibrate_kernel_sampling())
		symbols_expect_kernel(recorder.symbols);
	struct error *error = perf_setup_init(&recorder.setup, &allowed, descriptor_limit);
	if (error) {
		perf_setup_deinit(&recorder.setup);
		symbols_destroy(recorder.symbols);
		return error;
	}
	if (perf_setup_uses_bpf(&recorder.setup))
		symbols_set_heap_copier(
			recorder.symbols,
			(struct heap_copier){perf_setup_copy_heap_frames, &recorder.setup});
	recorder_init(&recorder);
	if (!recorder.status.failure)
		run_fail(&recorder.status, tracer_run(&recorder));
	recorder_deinit(&recorder);
	return recorder.status.failure;
}
