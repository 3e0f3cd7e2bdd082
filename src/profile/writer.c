#include "profile/writer.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "profile/json_text.h"

/* These keep every record within PROFILE_LINE_LIMIT, even if each byte needs a \u escape. */
enum {
	MOST_TEXT_BYTES = 16 * 1024,
	MOST_COMMAND_BYTES = 64 * 1024
};

struct batch {
	FILE *stream;
	char *text;
	size_t size;
	char run[17];
};

static void batch_begin(struct batch *batch, uint64_t run)
{
	batch->stream = open_memstream(&batch->text, &batch->size);
	if (!batch->stream)
		out_of_memory();
	snprintf(batch->run, sizeof batch->run, "%" PRIx64, run);
}

static char *batch_end(struct batch *batch)
{
	if (fclose(batch->stream) != 0)
		out_of_memory();
	return batch->text;
}

static void set(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value) != 0)
		out_of_memory();
}

static json_t *count_of(uint64_t count)
{
	return json_integer((json_int_t)MIN(count, (uint64_t)INT64_MAX));
}

static json_t *text_of(const char *text)
{
	AUTO_FREE char *bounded = text ? xstrndup(text, MOST_TEXT_BYTES) : NULL;
	return json_from_bytes(bounded);
}

static void set_text(json_t *object, const char *key, const char *text)
{
	if (text)
		set(object, key, text_of(text));
}

static void set_flag(json_t *object, const char *key, bool flag)
{
	if (flag)
		set(object, key, json_true());
}

static json_t *record_new(const char *type)
{
	return json_pack("{ss}", "type", type);
}

static void batch_add(struct batch *batch, json_t *record)
{
	set_text(record, "run", batch->run);
	json_write(batch->stream, record, JSON_COMPACT | JSON_REAL_PRECISION(9), "");
	fputc('\n', batch->stream);
	json_decref(record);
}

static json_t *command_of(const struct startup_record *startup)
{
	json_t *words = json_array();
	size_t bytes = 0;
	for (size_t i = 0; i < startup->command_length && bytes < MOST_COMMAND_BYTES; i++) {
		json_array_append_new(words, text_of(startup->command[i]));
		bytes += strlen(startup->command[i]) + 1;
	}
	return words;
}

char *profile_format_startup(uint64_t run, const struct startup_record *startup)
{
	/* As a number, a seed would be rounded by most parsers. */
	AUTO_FREE char *seed = xasprintf("%" PRIu64, startup->seed);
	json_t *record = record_new("startup");
	set(record, "time", json_integer(startup->time_ns));
	set(record, "format", json_integer(PROFILE_FORMAT));
	set(record, "command", command_of(startup));
	set_text(record, "build_id", startup->build_id);
	set_text(record, "host", startup->host);
	set(record, "pid", json_integer(startup->pid));
	set_text(record, "event", startup->event);
	set(record, "period", json_integer(startup->period_ns));
	set_text(record, "waker_tier", startup->waker_tier);
	set_text(record, "seed", seed);
	set(record, "kernel_sampled", json_boolean(startup->kernel_sampled));
	set_flag(record, "end_to_end", startup->end_to_end);

	struct batch batch;
	batch_begin(&batch, run);
	batch_add(&batch, record);
	return batch_end(&batch);
}

static void set_site(json_t *record, enum experiment_kind kind, const char *function, bool whole)
{
	if (kind != EXPERIMENT_CPU)
		set_text(record, "kind", kind == EXPERIMENT_WAIT ? "wait" : "probe");
	set_text(record, "function", function);
	set_flag(record, "whole_function", whole);
}

static json_t *point_of(const struct point_record *point)
{
	bool latency = point->kind == POINT_LATENCY;
	json_t *record = record_new(latency ? "latency-point" : "throughput-point");
	set_text(record, "name", point->name);
	set(record, latency ? "arrivals" : "delta", count_of(point->visits));
	if (latency) {
		set(record, "departures", count_of(point->departures));
		set(record, "difference", json_integer(point->in_flight));
		set(record, "mean_in_flight", json_from_double(point->mean_in_flight));
	}
	set_flag(record, "guessed", point->guessed);
	return record;
}

char *profile_format_experiment(uint64_t run, const struct experiment_record *experiment)
{
	json_t *record = record_new("experiment");
	set_text(record, "selected", experiment->selected);
	set(record, "speedup", json_from_double(experiment->speedup));
	set(record, "duration", json_integer(experiment->duration_ns));
	set(record, "selected_samples", count_of(experiment->selected_samples));
	set(record, "start", json_integer(experiment->start_ns));
	set(record, "delay", json_integer(experiment->delay_ns));
	set_site(record, experiment->kind, experiment->function, experiment->whole_function);
	set_text(record, "call", experiment->call);

	struct batch batch;
	batch_begin(&batch, run);
	batch_add(&batch, record);
	for (size_t i = 0; i < experiment->point_count; i++)
		batch_add(&batch, point_of(&experiment->points[i]));
	return batch_end(&batch);
}

static json_t *samples_of(const struct samples_record *samples)
{
	json_t *record = record_new("samples");
	set_text(record, "location", samples->location);
	set(record, "count", count_of(samples->count));
	set(record, "inclusive_count", count_of(samples->inclusive_count));
	set_site(record, samples->kind, samples->function, samples->whole_function);
	return record;
}

static json_t *reading_of(struct reading reading)
{
	if (reading.state == READING_KNOWN)
		return count_of(reading.value);
	return json_string(reading.state == READING_UNSUPPORTED ? "unsupported" : "unreadable");
}

static json_t *visits_of(const struct runtime_record *runtime)
{
	json_t *visits = json_object();
	for (size_t i = 0; i < runtime->visit_count; i++) {
		json_auto_t *name = text_of(runtime->visits[i].name);
		set(visits, json_string_value(name), count_of(runtime->visits[i].count));
	}
	return visits;
}

static json_t *counters_of(const struct runtime_record *runtime)
{
	json_t *counters = json_object();
	for (size_t i = 0; i < runtime->counter_count; i++) {
		const struct counter_record *counter = &runtime->counters[i];
		json_t *each = json_array();
		for (size_t cpu = 0; cpu < counter->processor_count; cpu++)
			json_array_append_new(each, reading_of(counter->by_processor[cpu]));
		set(counters, counter->name,
		    json_pack("{soso}", "total", reading_of(counter->total), "by_processor", each));
	}
	return counters;
}

static json_t *notices_of(const struct runtime_record *runtime)
{
	json_t *notices = json_array();
	for (size_t i = 0; i < runtime->notice_count; i++)
		json_array_append_new(notices,
				      json_pack("{soso}", "kind", text_of(runtime->notices[i].kind),
						"message", text_of(runtime->notices[i].message)));
	return notices;
}

static json_t *share_of(double share)
{
	return share < 0 ? json_null() : json_from_double(share);
}

static json_t *runtime_of(const struct runtime_record *runtime)
{
	json_t *record = record_new("runtime");
	set(record, "time", json_integer(runtime->time_ns));
	set(record, "visits", visits_of(runtime));
	set(record, "samples", count_of(runtime->samples));
	set(record, "samples_in_scope", count_of(runtime->samples_in_scope));
	set(record, "lost_samples", reading_of(runtime->lost_samples));
	set(record, "dropped_experiments", count_of(runtime->dropped_experiments));
	set(record, "abandoned_delay", count_of((uint64_t)runtime->abandoned_delay_ns));
	set(record, "pauses", count_of(runtime->pauses));
	set(record, "unseen_kernel_share", share_of(runtime->unseen_kernel_share));
	set(record, "unattributed_wait_share", share_of(runtime->unattributed_wait_share));
	set(record, "stolen_share", share_of(runtime->stolen_share));
	set(record, "counters", counters_of(runtime));
	set(record, "notices", notices_of(runtime));
	return record;
}

char *profile_format_totals(uint64_t run, const struct samples_record *samples, size_t count,
			    const struct runtime_record *runtime)
{
	struct batch batch;
	batch_begin(&batch, run);
	for (size_t i = 0; i < count; i++)
		batch_add(&batch, samples_of(&samples[i]));
	batch_add(&batch, runtime_of(runtime));
	return batch_end(&batch);
}
