#include "record/watching.h"

#include <errno.h>
#include <sys/resource.h>

#include "kernel/calibrate.h"
#include "kernel/diagnose.h"
#include "kernel/tracefs.h"

/* For alarms, debug files and the like. */
enum {
	SPARE_DESCRIPTORS = 256
};

static size_t raise_limit(int resource)
{
	struct rlimit limit = {0};
	getrlimit(resource, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(resource, &limit);
	return limit.rlim_cur;
}

static void create_watch(struct watching *watching, enum watched which, struct perf_spec spec)
{
	AUTO_CLOSE int trial = spec.role == PERF_ROLE_COUNTER ? perf_open(&spec, 0, -1) : -1;
	if (spec.role != PERF_ROLE_COUNTER || trial >= 0)
		watching->watches[which] = watch_create(&watching->rings, &spec, NULL);
}

static void create_watches(struct watching *watching, const struct record_settings *settings,
			   double units_per_ns)
{
	struct perf_spec spec = {.role = PERF_ROLE_SAMPLER,
				 .source = settings->source,
				 .period = (uint64_t)(units_per_ns * (double)settings->period_ns),
				 .kernel = watching->kernel,
				 .threads_only = !settings->follow_forks};
	create_watch(watching, WATCHED_SAMPLES, spec);

	if (calibrate_wakings(&watching->rings, watching->tracefs, &watching->waking_layout)) {
		spec.role = PERF_ROLE_WAKING;
		spec.tracepoint = watching->waking_layout.tracepoint;
		create_watch(watching, WATCHED_WAKINGS, spec);
	}
	spec.role = PERF_ROLE_WAIT_STACKS;
	if (settings->waits && watching->kernel)
		create_watch(watching, WATCHED_WAIT_STACKS, spec);

	spec.role = PERF_ROLE_COUNTER;
	spec.source = PERF_SOURCE_TASK_CLOCK;
	create_watch(watching, WATCHED_TASK_CLOCK, spec);
	spec.source = PERF_SOURCE_CYCLES;
	create_watch(watching, WATCHED_CYCLES, spec);
	spec.source = PERF_SOURCE_INSTRUCTIONS;
	create_watch(watching, WATCHED_INSTRUCTIONS, spec);
}

struct error *watching_init(struct watching *watching, const struct record_settings *settings)
{
	*watching =
		(struct watching){.tracefs = -1, .descriptor_limit = raise_limit(RLIMIT_NOFILE)};
	raise_limit(RLIMIT_MEMLOCK);
	struct host_facts host = host_facts_gather();
	TRY(diagnose_kernel(&host));
	TRY(rings_open(&watching->rings));
	double units_per_ns;
	TRY(calibrate_source(settings->source, &units_per_ns));
	watching->kernel = calibrate_kernel_sampling();
	if (watching->kernel)
		watching->tracefs = tracefs_open();
	create_watches(watching, settings, units_per_ns);
	return NULL;
}

void watching_deinit(struct watching *watching)
{
	rings_close(&watching->rings);
	if (watching->tracefs >= 0)
		tracefs_remove_uprobes(watching->tracefs);
	close_fd(&watching->tracefs);
}

static size_t descriptors_for(const struct watching *watching, enum watched end, size_t threads,
			      size_t points)
{
	size_t events = points;
	for (size_t i = 0; i < end; i++)
		events += watching->watches[i] != NULL;
	return threads * watching->rings.count * events + SPARE_DESCRIPTORS;
}

struct error *watching_plan(struct watching *watching, size_t threads, size_t points)
{
	size_t needed = descriptors_for(watching, WATCHED_TASK_CLOCK, threads, points);
	if (needed > watching->descriptor_limit)
		return error_remedy(
			error_new(ERROR_LIMIT,
				  "attaching to %zu threads on %zu processors takes %zu "
				  "descriptors, and the hard limit is %zu",
				  threads, watching->rings.count, needed,
				  watching->descriptor_limit),
			"raise 'ulimit -Hn', or start the program under coztrace");
	watching->counters_left_out = descriptors_for(watching, WATCHED_COUNT, threads, points) >
				      watching->descriptor_limit / 2;
	return NULL;
}

struct error *watching_add(struct watching *watching, pid_t tid, bool stopped)
{
	size_t end = watching->counters_left_out ? WATCHED_TASK_CLOCK : WATCHED_COUNT;
	for (size_t i = 0; i < end; i++)
		if (watching->watches[i])
			TRY(watch_thread(watching->watches[i], tid, stopped));
	return NULL;
}

void watching_clear(struct watching *watching)
{
	for (size_t i = 0; i < WATCHED_COUNT; i++)
		if (watching->watches[i])
			watch_clear(watching->watches[i]);
}
