#include "trace/profile/trace_writer.h"

#include <math.h>
#include <resolv.h>

#include "trace/profile/trace_names.h"
#include "trace/thinning.h"
#include "trace/trace.h"

enum {
	MOST_CHUNK_BYTES = 192 * 1024,
	LEAST_STRETCH_BYTES = 64 * 1024,
};

struct thread_state {
	enum {
		THREAD_BLOCKED,
		THREAD_RUNNING,
		THREAD_PREEMPTED
	} activity;
	uint32_t processor;
	uint32_t place; /* in the list of those that are not blocked */
};

/* Times count from the origin. */
struct trace_writer {
	struct trace_origin origin;
	struct batch batch;
	struct trace_names names;
	size_t written_bytes; /* other than names */

	ARRAY(struct thread_state) threads;
	ARRAY(uint32_t) runnable;
	int64_t now_ns;
	struct thinner thinner;
	struct sample_pile pile;

	struct time_range stretch; /* the latest; its end is NEVER while it is open */
	int64_t written_until_ns;
	struct packed_events chunk;
	double allowed_bytes; /* as of the last flush */
	bool rationed;        /* not everything has been kept */
	bool interrupted;
	int64_t disturbed_since_ns; /* or NEVER */
};

/*
 * What may have been written by a time. It starts at a sixth of the limit, passes half of it after
 * a minute and never reaches it, so that each doubling of a run's length still gets a share.
 */
static double allowance(int64_t time_ns)
{
	double age = log1p((double)time_ns / (10 * SECOND));
	return TRACE_BYTE_LIMIT * (1 - 0.85 / (1 + 0.4 * age));
}

/* A gap is about an eighth of the time so far, and the next stretch spends what that has saved. */
static double stretch_bytes(int64_t time_ns)
{
	return MAX(allowance(time_ns + time_ns / 8) - allowance(time_ns), LEAST_STRETCH_BYTES);
}

static size_t encoded_size(size_t size)
{
	return (size + 2) / 3 * 4;
}

static double spare_bytes(const struct trace_writer *writer)
{
	return writer->allowed_bytes -
	       (double)(writer->written_bytes + writer->names.written_bytes +
			encoded_size(writer->chunk.size));
}

static bool is_keeping(const struct trace_writer *writer)
{
	return writer->stretch.end_ns == NEVER;
}

static void write_record(struct trace_writer *writer, json_t *record)
{
	writer->written_bytes += batch_add(&writer->batch, record);
}

static json_t *range_record(const char *part, int64_t from_ns, int64_t until_ns)
{
	json_t *record = trace_record_new(part);
	record_set(record, "from", json_integer(from_ns));
	record_set(record, "until", json_integer(until_ns));
	return record;
}

static void write_chunk(struct trace_writer *writer, int64_t until_ns)
{
	until_ns = CLAMP(until_ns, writer->written_until_ns, writer->stretch.end_ns);
	size_t size = encoded_size(writer->chunk.size) + 1;
	AUTO_FREE char *text = xcalloc(size, 1);
	b64_ntop(writer->chunk.bytes, writer->chunk.size, text, size);
	trace_names_refresh(&writer->names);
	writer->written_bytes += batch_add_with_plain(
		&writer->batch, range_record("events", writer->written_until_ns, until_ns),
		"packed", text);
	writer->written_until_ns = until_ns;
	writer->chunk = (struct packed_events){.bytes = writer->chunk.bytes,
					       .capacity = writer->chunk.capacity};
}

static void keep(struct trace_writer *writer, struct event event)
{
	trace_names_translate(&writer->names, &event);
	packed_events_add(&writer->chunk, &event);
	if (writer->chunk.size >= MOST_CHUNK_BYTES)
		write_chunk(writer, writer->now_ns);
}

static void open_stretch(struct trace_writer *writer)
{
	writer->stretch = (struct time_range){writer->now_ns, NEVER};
	writer->written_until_ns = writer->now_ns;
	ARRAY_EACH(number, &writer->runnable) {
		const struct thread_state *thread = &writer->threads.items[*number];
		keep(writer,
		     (struct event){.time_ns = writer->now_ns,
				    .kind = thread->activity == THREAD_RUNNING ? EVENT_SWITCH_IN
									       : EVENT_PREEMPT,
				    .thread = *number,
				    .processor = thread->processor});
	}
}

static void write_disturbance(struct trace_writer *writer)
{
	if (writer->disturbed_since_ns < writer->now_ns && is_keeping(writer))
		write_record(writer,
			     range_record("disturbed",
					  MAX(writer->disturbed_since_ns, writer->stretch.start_ns),
					  writer->now_ns));
}

static void close_stretch(struct trace_writer *writer)
{
	write_disturbance(writer);
	writer->stretch.end_ns = writer->now_ns;
	writer->rationed = true;
}

struct trace_writer *trace_writer_create(const struct trace_origin *origin,
					 const struct catalog *catalog)
{
	struct trace_writer *writer = NEW(struct trace_writer);
	*writer = (struct trace_writer){
		.origin = *origin,
		.names = {.catalog = catalog, .batch = &writer->batch},
		.stretch = {0, NEVER},
		.allowed_bytes = allowance(0),
		.disturbed_since_ns = NEVER,
	};
	batch_begin(&writer->batch, origin->run);
	json_t *record = trace_record_new("start");
	record_set(record, "processors", json_integer((json_int_t)origin->facts.processor_count));
	record_set(record, "period", json_integer(origin->facts.period_ns));
	record_set(record, "interrupt", json_integer(origin->facts.interrupt_ns));
	record_set(record, "switch", json_integer(origin->facts.switch_ns));
	record_set(record, "socket", json_integer(origin->facts.socket_ns));
	record_set_flag(record, "exact_wakers", origin->facts.tier == WAKERS_EXACT);
	record_set_flag(record, "kernel_sampled", origin->facts.kernel_sampled);
	record_set_flag(record, "with_program", origin->has_start);
	record_set_flag(record, "whole_stacks", true);
	write_record(writer, record);
	return writer;
}

void trace_writer_destroy(struct trace_writer *writer)
{
	if (!writer)
		return;
	free(batch_end(&writer->batch));
	trace_names_deinit(&writer->names);
	packed_events_deinit(&writer->chunk);
	ARRAY_FREE(&writer->threads);
	ARRAY_FREE(&writer->runnable);
	thinner_deinit(&writer->thinner);
	sample_pile_deinit(&writer->pile);
	free(writer);
}

static void follow_thread(struct trace_writer *writer, const struct event *event)
{
	bool runs = event->kind == EVENT_SWITCH_IN;
	bool runnable = runs || event->kind == EVENT_PREEMPT;
	if (!runnable && event->kind != EVENT_BLOCK && event->kind != EVENT_EXIT &&
	    event->kind != EVENT_GONE)
		return;
	while (writer->threads.count <= event->thread)
		ARRAY_PUSH(&writer->threads, (struct thread_state){0});
	struct thread_state *thread = &writer->threads.items[event->thread];
	if (runnable && thread->activity == THREAD_BLOCKED) {
		thread->place = (uint32_t)writer->runnable.count;
		ARRAY_PUSH(&writer->runnable, event->thread);
	} else if (!runnable && thread->activity != THREAD_BLOCKED) {
		uint32_t last = writer->runnable.items[--writer->runnable.count];
		writer->runnable.items[thread->place] = last;
		writer->threads.items[last].place = thread->place;
	}
	thread->activity = runs ? THREAD_RUNNING : runnable ? THREAD_PREEMPTED : THREAD_BLOCKED;
	if (runs)
		thread->processor = event->processor;
}

static void advance(struct trace_writer *writer, int64_t time_ns)
{
	writer->now_ns = MAX(writer->now_ns, time_ns - writer->origin.start_ns);
}

static void close_if_spent(struct trace_writer *writer)
{
	if (!is_keeping(writer) || spare_bytes(writer) > 0)
		return;
	writer->allowed_bytes = allowance(writer->now_ns);
	if (spare_bytes(writer) <= 0)
		close_stretch(writer);
}

/*
 * A trace with gaps has few samples as it is. The slowest requests of a latency scope may be a tiny
 * share of the time, so they need all samples too.
 */
unsigned trace_writer_doublings(const struct trace_writer *writer)
{
	bool may_thin = writer->origin.may_thin && !writer->rationed;
	ARRAY_EACH(point, &writer->names.catalog->points)
		may_thin &= !point->is_scope;
	return may_thin ? writer->pile.doublings : 0;
}

static bool keeps_sample(struct trace_writer *writer, struct event *sample)
{
	if (!thinner_keeps(&writer->thinner, sample, trace_writer_doublings(writer)))
		return false;
	sample_pile_add(&writer->pile, sample->thread,
			&writer->names.catalog->stacks.items[sample->stack]);
	return true;
}

void trace_writer_take(struct trace_writer *writer, const struct event *event)
{
	advance(writer, event->time_ns);
	follow_thread(writer, event);
	int64_t time_ns = MAX(event->time_ns - writer->origin.start_ns, 0);
	if (time_ns < writer->stretch.start_ns || time_ns >= writer->stretch.end_ns ||
	    writer->written_until_ns == writer->stretch.end_ns)
		return;
	struct event kept = *event;
	kept.time_ns = time_ns;
	if (kept.kind == EVENT_SAMPLE && !keeps_sample(writer, &kept))
		return;
	if (kept.kind == EVENT_WAIT && kept.wait.deadline_ns != NEVER)
		kept.wait.deadline_ns -= writer->origin.start_ns;
	if (kept.kind == EVENT_WAIT_OBJECT && kept.object.deadline_ns != NEVER)
		kept.object.deadline_ns -= writer->origin.start_ns;
	keep(writer, kept);
	close_if_spent(writer);
}

/* A stretch during experiments needs more spare bytes to start, so undisturbed time comes first. */
static bool is_worth_keeping(const struct trace_writer *writer)
{
	double stretches = writer->disturbed_since_ns == NEVER ? 1 : 3;
	return spare_bytes(writer) >= stretches * stretch_bytes(writer->now_ns);
}

void trace_writer_disturb(struct trace_writer *writer, int64_t now_ns, bool disturbed)
{
	advance(writer, now_ns);
	if (disturbed == (writer->disturbed_since_ns != NEVER))
		return;
	write_disturbance(writer);
	writer->disturbed_since_ns = disturbed ? writer->now_ns : NEVER;
	if (disturbed && writer->rationed && is_keeping(writer) && !is_worth_keeping(writer))
		close_stretch(writer);
	close_if_spent(writer);
}

static void write_settled(struct trace_writer *writer, int64_t settled_ns)
{
	bool completes = settled_ns >= writer->stretch.end_ns &&
			 writer->written_until_ns < writer->stretch.end_ns;
	if (writer->chunk.count || completes)
		write_chunk(writer, settled_ns);
}

static void open_if_worthwhile(struct trace_writer *writer)
{
	writer->allowed_bytes = allowance(writer->now_ns);
	if (writer->written_until_ns == writer->stretch.end_ns && !writer->interrupted &&
	    is_worth_keeping(writer))
		open_stretch(writer);
}

void trace_writer_interrupt(struct trace_writer *writer, int64_t now_ns, bool interrupted)
{
	advance(writer, now_ns);
	writer->interrupted = interrupted;
	if (interrupted && is_keeping(writer))
		close_stretch(writer);
	if (interrupted)
		return;
	write_settled(writer, writer->now_ns);
	open_if_worthwhile(writer);
}

static char *take_lines(struct trace_writer *writer)
{
	char *lines = batch_end(&writer->batch);
	batch_begin(&writer->batch, writer->origin.run);
	return lines;
}

char *trace_writer_flush(struct trace_writer *writer, int64_t settled_ns)
{
	advance(writer, settled_ns);
	write_settled(writer, settled_ns - writer->origin.start_ns);
	open_if_worthwhile(writer);
	return take_lines(writer);
}

char *trace_writer_finish(struct trace_writer *writer, int64_t end_ns, bool has_end)
{
	advance(writer, end_ns);
	if (is_keeping(writer))
		close_stretch(writer);
	write_settled(writer, writer->now_ns);
	json_t *record = trace_record_new("end");
	record_set(record, "time", json_integer(writer->now_ns));
	record_set_flag(record, "with_program", has_end);
	write_record(writer, record);
	return take_lines(writer);
}
