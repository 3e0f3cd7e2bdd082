#include "record/totals.h"

#include "profile/writer.h"
#include "record/recorder.h"

#define SHORTEST_GAP_NS SECOND
#define LONGEST_GAP_NS (600 * SECOND)

enum {
	COUNTERS = 4
};

struct sample_records {
	ARRAY_FIELDS(struct samples_record);
};

static void list_samples(const struct recorder *recorder, struct sample_records *records)
{
	const struct samples *samples = &recorder->samples;
	int64_t period_ns = recorder->settings->period_ns;
	for (uint32_t number = 0; number < samples->subjects.count; number++) {
		const struct subject *subject = &samples->subjects.items[number];
		if (subject->inclusive_ns >= period_ns)
			ARRAY_PUSH(records,
				   (struct samples_record){
					   .kind = subject_kind(number),
					   .location = subject->site->location,
					   .function = subject->site->function,
					   .whole_function = subject->is_function,
					   .count = (uint64_t)(subject->own_ns / period_ns),
					   .inclusive_count =
						   (uint64_t)(subject->inclusive_ns / period_ns),
				   });
	}
}

static struct reading known(uint64_t value)
{
	return (struct reading){READING_KNOWN, value};
}

static struct reading lost_samples(const struct watching *watching)
{
	struct perf_count count;
	if (!watch_read(watching->watches[WATCHED_SAMPLES], &count, NULL))
		return (struct reading){.state = READING_UNREADABLE};
	return count.lost_known ? known(count.lost)
				: (struct reading){.state = READING_UNSUPPORTED};
}

static struct counter_record read_counter(const struct watching *watching, enum watched which,
					  enum perf_source source, struct reading *by_processor)
{
	struct counter_record record = {.name = perf_source_name(source)};
	AUTO_FREE uint64_t *values = xcalloc(watching->rings.count, sizeof *values);
	struct perf_count count;
	if (!watching->watches[which])
		return record;
	if (watching->counters_left_out || !watch_read(watching->watches[which], &count, values)) {
		record.total.state = READING_UNREADABLE;
		return record;
	}
	for (size_t i = 0; i < watching->rings.count; i++)
		by_processor[i] = known(values[i]);
	return (struct counter_record){record.name, known(count.value), by_processor,
				       watching->rings.count};
}

/* The kernel's own counter of switches needs privileges; the switch records do not. */
static struct counter_record count_switches(const struct ledger *ledger,
					    struct reading *by_processor)
{
	uint64_t total = 0;
	for (size_t i = 0; i < ledger->processor_count; i++) {
		by_processor[i] = known(ledger->processors[i].switches);
		total += by_processor[i].value;
	}
	return (struct counter_record){"context-switches", known(total), by_processor,
				       ledger->processor_count};
}

/* Time in the kernel runs the clock, and yields no sample. */
static double unseen_kernel_share(const struct recorder *recorder)
{
	int64_t busy_ns = timeline_busy_ns(recorder);
	double seen_ns = (double)recorder->samples.ever * (double)recorder->settings->period_ns;
	if (recorder->watching.kernel)
		return 0;
	return busy_ns > 100 * recorder->settings->period_ns ? MAX(1 - seen_ns / (double)busy_ns, 0)
							     : -1;
}

void totals_write(struct recorder *recorder)
{
	const struct watching *watching = &recorder->watching;
	const struct waits *waits = &recorder->waits;
	size_t processors = watching->rings.count, points = recorder->points.all.count;
	AUTO_FREE struct reading *readings = xcalloc(COUNTERS * processors, sizeof *readings);
	const struct counter_record counters[COUNTERS] = {
		read_counter(watching, WATCHED_INSTRUCTIONS, PERF_SOURCE_INSTRUCTIONS, readings),
		read_counter(watching, WATCHED_CYCLES, PERF_SOURCE_CYCLES, readings + processors),
		read_counter(watching, WATCHED_TASK_CLOCK, PERF_SOURCE_TASK_CLOCK,
			     readings + 2 * processors),
		count_switches(&recorder->ledger, readings + 3 * processors),
	};
	AUTO_FREE struct named_count *visits = xcalloc(points, sizeof *visits);
	ARRAY_EACH(point, &recorder->points.all)
		visits[(*point)->index] = (struct named_count){(*point)->name, (*point)->visits};

	struct runtime_record runtime = {
		.time_ns = recorder->now_ns - (recorder->samples.since_ns ?: recorder->started_ns),
		.visits = visits,
		.visit_count = points,
		.samples = recorder->samples.total,
		.samples_in_scope = recorder->samples.in_scope,
		.lost_samples = lost_samples(watching),
		.dropped_experiments = recorder->experiments.dropped,
		.abandoned_delay_ns = experiments_abandoned_delay_ns(recorder),
		.pauses = recorder->tasks.pauses,
		.unseen_kernel_share = unseen_kernel_share(recorder),
		.unattributed_wait_share = waits->outside_ns ? (double)waits->unattributed_ns /
								       (double)waits->outside_ns
							     : -1,
		.stolen_share = machine_times_stolen_share(recorder->machine_at_start,
							   machine_times_read()),
		.counters = counters,
		.counter_count = COUNTERS,
		.notices = recorder->output.notices.items,
		.notice_count = recorder->output.notices.count,
	};
	struct sample_records samples = {0};
	list_samples(recorder, &samples);
	output_write(recorder, profile_format_totals(recorder->output.run, samples.items,
						     samples.count, &runtime));
	ARRAY_FREE(&samples);
}

void totals_tick(struct recorder *recorder)
{
	struct output *output = &recorder->output;
	if (!output->begun || recorder->now_ns < output->totals_due_ns ||
	    (recorder->experiments.window.state == WINDOW_OPEN && !recorder->settings->end_to_end))
		return;
	if (output->totals_due_ns)
		totals_write(recorder);
	int64_t age_ns = recorder->now_ns - recorder->started_ns;
	output->totals_due_ns = recorder->now_ns + CLAMP(age_ns, SHORTEST_GAP_NS, LONGEST_GAP_NS);
}
