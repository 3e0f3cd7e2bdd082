#include "trace/profile/trace_reader.h"

#include <math.h>
#include <string.h>

#include "trace/profile/base64.h"
#include "trace/profile/frame_flags.h"

#define UNKNOWN UINT32_MAX
#define LONGEST_NS 1e17

enum {
	MOST_PROCESSORS = 8192,
	/* Names are numbered in order, so a number is skipped only where a line was lost. */
	MOST_SKIPPED = 256,
	MOST_SKIPPED_NODES = 2048,
};

void trace_reader_deinit(struct trace_reader *reader)
{
	ARRAY_FREE(&reader->threads);
	ARRAY_FREE(&reader->points);
	ARRAY_FREE(&reader->addresses);
	ARRAY_FREE(&reader->sites);
	ARRAY_FREE(&reader->stacks);
	ARRAY_FREE(&reader->binaries);
	ARRAY_FREE(&reader->frames);
	ARRAY_FREE(&reader->nodes);
}

/* -1 unless it is from 0 to `most`. */
static int64_t whole_number(const struct fields *fields, const char *key, double most)
{
	double value = fields_number(fields, key, NAN);
	return value >= 0 && value <= most ? (int64_t)value : -1;
}

/* Where the catalog's number for a record's `id` is kept, or NULL. */
static uint32_t *slot_for(struct numbering *numbering, const struct fields *fields)
{
	int64_t id = whole_number(fields, "id", (double)(numbering->count + MOST_SKIPPED));
	while ((int64_t)numbering->count <= id)
		ARRAY_PUSH(numbering, UNKNOWN);
	return id > 0 ? &numbering->items[id] : NULL;
}

static bool translate(const struct numbering *numbering, uint32_t *number)
{
	*number = *number < numbering->count ? numbering->items[*number] : UNKNOWN;
	return *number != UNKNOWN;
}

static bool take_start(struct trace_reader *reader, struct run *run, const struct fields *fields)
{
	int64_t processors = whole_number(fields, "processors", MOST_PROCESSORS);
	int64_t period_ns = whole_number(fields, "period", 1000 * SECOND);
	int64_t interrupt_ns = whole_number(fields, "interrupt", SECOND);
	if (processors <= 0 || period_ns <= 0 || interrupt_ns < 0)
		return false;
	run->trace.facts = (struct stream_facts){
		.tier = fields_flag(fields, "exact_wakers") ? WAKERS_EXACT : WAKERS_INFERRED,
		.processor_count = (size_t)processors,
		.period_ns = period_ns,
		.interrupt_ns = interrupt_ns,
		.switch_ns = MAX(whole_number(fields, "switch", SECOND), 0),
		.socket_ns = MAX(whole_number(fields, "socket", SECOND), 0),
		.kernel_sampled = fields_flag(fields, "kernel_sampled"),
	};
	run->trace.has_start = fields_flag(fields, "with_program");
	run->has_whole_stacks = fields_flag(fields, "whole_stacks");
	catalog_init(&run->catalog);
	ARRAY_PUSH(&reader->threads, NO_THREAD);
	ARRAY_PUSH(&reader->addresses, 0);
	return true;
}

static bool take_end(struct trace_reader *reader, struct run *run, const struct fields *fields)
{
	(void)reader;
	int64_t time_ns = whole_number(fields, "time", LONGEST_NS);
	if (time_ns < run->trace.time.end_ns)
		return false;
	run->trace.time.end_ns = time_ns;
	run->trace.has_end = fields_flag(fields, "with_program");
	return true;
}

static bool take_thread(struct trace_reader *reader, struct run *run, const struct fields *fields)
{
	uint32_t *slot = slot_for(&reader->threads, fields);
	if (!slot)
		return false;
	struct catalog *catalog = &run->catalog;
	if (*slot == UNKNOWN)
		*slot = catalog_add_thread(catalog, (struct catalog_thread){0});
	catalog->threads.items[*slot] = (struct catalog_thread){
		.pid = (pid_t)whole_number(fields, "pid", INT32_MAX),
		.tid = (pid_t)whole_number(fields, "tid", INT32_MAX),
		.name = catalog_string(catalog, fields_text(fields, "name") ?: ""),
		.program = catalog_string(catalog, fields_text(fields, "program") ?: ""),
		.outside = fields_flag(fields, "outside"),
		.tier = fields_flag(fields, "tier"),
		.task = fields_flag(fields, "task"),
		.pinned = fields_flag(fields, "pinned"),
		.queued_percent =
			(uint32_t)MAX(whole_number(fields, "queued_percent", UINT32_MAX), 0),
		.allowed = (uint32_t)MAX(whole_number(fields, "allowed", UINT32_MAX), 0),
		.nice = (int)fmin(fmax(fields_number(fields, "nice", 0), -20), 19),
	};
	return true;
}

static bool take_point(struct trace_reader *reader, struct run *run, const struct fields *fields)
{
	uint32_t *slot = slot_for(&reader->points, fields);
	const char *name = fields_text(fields, "name");
	if (!slot || !name)
		return false;
	*slot = catalog_point(&run->catalog, name, fields_flag(fields, "scope"));
	run->catalog.points.items[*slot].guessed = fields_flag(fields, "guessed");
	return true;
}

static bool take_address(struct trace_reader *reader, struct run *run, const struct fields *fields)
{
	uint32_t *slot = slot_for(&reader->addresses, fields);
	const char *name = fields_text(fields, "name");
	if (slot && name)
		*slot = catalog_address(&run->catalog, name);
	return slot && name;
}

static bool take_site(struct trace_reader *reader, struct run *run, const struct fields *fields)
{
	uint32_t *slot = slot_for(&reader->sites, fields);
	struct catalog_site site = {fields_text(fields, "place"), fields_text(fields, "function"),
				    fields_flag(fields, "whole_function")};
	if (!slot || !site.location)
		return false;
	*slot = (uint32_t)run->catalog.sites.count;
	catalog_set_site(&run->catalog, *slot, site);
	return true;
}

static bool is_listed(const struct numbering *sites, uint32_t site)
{
	ARRAY_EACH(listed, sites)
		if (*listed == site)
			return true;
	return false;
}

static bool read_frames(const struct trace_reader *reader, const struct catalog *catalog,
			const json_t *ids, bool functions, struct numbering *sites)
{
	if (json_array_size(ids) > PROFILE_FRAME_LIMIT)
		return false;
	size_t index;
	const json_t *id;
	json_array_foreach(ids, index, id) {
		uint32_t site = (uint32_t)CLAMP(json_number_value(id), 0, UNKNOWN);
		if (!translate(&reader->sites, &site) || is_listed(sites, site) ||
		    catalog->sites.items[site].is_function != functions)
			return false;
		ARRAY_PUSH(sites, site);
	}
	return true;
}

static bool take_stack(struct trace_reader *reader, struct run *run, const struct fields *fields)
{
	uint32_t *slot = slot_for(&reader->stacks, fields);
	struct catalog *catalog = &run->catalog;
	struct numbering lines = {0}, functions = {0};
	bool sound = slot && !run->has_whole_stacks &&
		     read_frames(reader, catalog, json_object_get(fields->tree, "lines"), false,
				 &lines) &&
		     read_frames(reader, catalog, json_object_get(fields->tree, "functions"), true,
				 &functions);
	if (sound)
		*slot = catalog_stack(catalog,
				      &(struct catalog_stack){
					      .lines = lines.items,
					      .functions = functions.items,
					      .line_count = (uint32_t)lines.count,
					      .function_count = (uint32_t)functions.count,
					      .binary = fields_text(fields, "binary") ?: "",
					      .callee = fields_text(fields, "callee"),
					      .variable = fields_text(fields, "variable"),
					      .spinning = fields_flag(fields, "spinning"),
					      .is_cut = fields_flag(fields, "cut"),
					      .in_kernel = fields_flag(fields, "kernel"),
				      });
	ARRAY_FREE(&lines);
	ARRAY_FREE(&functions);
	return sound;
}

static bool take_binary(struct trace_reader *reader, struct run *run, const struct fields *fields)
{
	uint32_t *slot = slot_for(&reader->binaries, fields);
	int64_t owner = whole_number(fields, "owner", OWNER_SYSTEM);
	struct stack_frame frame = blank_frame(FRAME_USER);
	frame.binary = fields_text(fields, "path");
	if (!slot || !frame.binary || owner < 0)
		return false;
	frame.owner = (enum owner)owner;
	*slot = catalog_frame(&run->catalog, frame);
	return true;
}

static bool read_name(const struct numbering *numbering, const struct fields *fields,
		      const char *key, uint32_t *number)
{
	*number = (uint32_t)whole_number(fields, key, UNKNOWN);
	return translate(numbering, number);
}

static bool read_site(const struct trace_reader *reader, const struct catalog *catalog,
		      const struct fields *fields, bool is_function, struct frame_site *site)
{
	const char *key = is_function ? "function" : "line";
	if (!fields_have(fields, key))
		return !site->in_scope;
	return read_name(&reader->sites, fields, key, &site->number) &&
	       catalog->sites.items[site->number].is_function == is_function;
}

static bool take_frame(struct trace_reader *reader, struct run *run, const struct fields *fields)
{
	struct catalog *catalog = &run->catalog;
	uint32_t *slot = slot_for(&reader->frames, fields), binary;
	int64_t kind = fields_have(fields, "kind") ? whole_number(fields, "kind", FRAME_LOST) : 0;
	int64_t flags = whole_number(fields, "flags", UINT32_MAX);
	if (!slot || kind < 0 || flags < 0)
		return false;
	struct stack_frame frame = blank_frame((enum frame_kind)kind);
	if (kind == FRAME_USER || kind == FRAME_KERNEL) {
		if (!read_name(&reader->binaries, fields, "binary", &binary))
			return false;
		frame.binary = catalog->frames.items[binary].binary;
		frame.owner = catalog->frames.items[binary].owner;
		for (unsigned bit = 0; bit < FRAME_FLAG_COUNT; bit++)
			*frame_flag(&frame, bit) = flags >> bit & 1;
		if (!read_site(reader, catalog, fields, false, &frame.line) ||
		    !read_site(reader, catalog, fields, true, &frame.function))
			return false;
	}
	frame.name = flags & NAMED_AS_FUNCTION && frame.function.number != ABSENT_SITE
			     ? catalog->sites.items[frame.function.number].function
			     : fields_text(fields, "name");
	frame.called = fields_text(fields, "called");
	frame.source = fields_text(fields, "source");
	frame.variable = fields_text(fields, "variable");
	*slot = catalog_frame(catalog, frame);
	return true;
}

static uint32_t id_at(const json_t *ids, size_t index)
{
	const json_t *id = json_array_get(ids, index);
	return json_is_number(id) ? (uint32_t)CLAMP(json_number_value(id), 0, UNKNOWN) : UNKNOWN;
}

/* The node that comes next in the file, or UNKNOWN. */
static uint32_t read_node(const struct trace_reader *reader, struct catalog *catalog,
			  uint32_t distance, uint32_t frame)
{
	if (!translate(&reader->frames, &frame))
		return UNKNOWN;
	if (distance == 0)
		return catalog_node(catalog, NO_CALLER, frame);
	if (distance >= reader->nodes.count)
		return UNKNOWN;
	uint32_t caller = reader->nodes.items[reader->nodes.count - distance];
	return caller != UNKNOWN && catalog->nodes.items[caller].depth < MOST_NODE_DEPTH
		       ? catalog_node(catalog, caller, frame)
		       : UNKNOWN;
}

static bool take_nodes(struct trace_reader *reader, struct run *run, const struct fields *fields)
{
	struct numbering *nodes = &reader->nodes;
	const json_t *pairs = json_object_get(fields->tree, "nodes");
	int64_t id = whole_number(fields, "id", (double)(nodes->count + MOST_SKIPPED_NODES));
	if (id <= 0 || (size_t)id < nodes->count)
		return false;
	while (nodes->count < (size_t)id)
		ARRAY_PUSH(nodes, UNKNOWN);
	bool sound = json_array_size(pairs) > 0;
	for (size_t i = 0; i < json_array_size(pairs); i += 2) {
		uint32_t node =
			read_node(reader, &run->catalog, id_at(pairs, i), id_at(pairs, i + 1));
		ARRAY_PUSH(nodes, node);
		sound &= node != UNKNOWN;
	}
	return sound;
}

/* False unless it begins at `earliest_ns` or later. */
static bool read_range(const struct fields *fields, int64_t earliest_ns, struct time_range *range)
{
	*range = (struct time_range){whole_number(fields, "from", LONGEST_NS),
				     whole_number(fields, "until", LONGEST_NS)};
	return range->start_ns >= earliest_ns && range->end_ns >= range->start_ns;
}

static bool take_disturbed(struct trace_reader *reader, struct run *run,
			   const struct fields *fields)
{
	(void)reader;
	struct time_ranges *ranges = &run->trace.disturbed;
	struct time_range range;
	if (!read_range(fields, ranges->count ? ranges->items[ranges->count - 1].end_ns : 0,
			&range))
		return false;
	ARRAY_PUSH(ranges, range);
	return true;
}

static bool translate_stack(const struct trace_reader *reader, struct run *run, uint32_t *stack)
{
	if (!run->has_whole_stacks)
		return translate(&reader->stacks, stack);
	if (!translate(&reader->nodes, stack))
		return false;
	ARRAY_PUSH(&run->nodes, *stack);
	*stack = catalog_scoped_stack(&run->catalog, *stack);
	return true;
}

static bool translate_event(const struct trace_reader *reader, struct run *run, struct event *event)
{
	if (!translate(&reader->threads, &event->thread))
		return false;
	if (event->kind == EVENT_START)
		return translate(&reader->threads, &event->creator);
	if (event->kind == EVENT_WAKE)
		return translate(&reader->threads, &event->wake.waker);
	if (event->kind == EVENT_SAMPLE || event->kind == EVENT_WAIT_STACK)
		return translate_stack(reader, run, &event->stack);
	if (event->kind == EVENT_VISIT || event->kind == EVENT_IN_FLIGHT)
		return translate(&reader->points, &event->visit.point);
	if (event->kind == EVENT_SOCKET)
		return translate(&reader->addresses, &event->socket.address);
	if (event->kind == EVENT_SWITCH_IN || event->kind == EVENT_SUPERVISOR_IN ||
	    event->kind == EVENT_SUPERVISOR_OUT)
		return event->processor < run->trace.facts.processor_count;
	return true;
}

/* Events that begin where the last ones ended continue their stretch. */
static struct stretch *stretch_for(struct trace *trace, struct time_range range)
{
	size_t count = trace->stretches.count;
	if (!count || trace->stretches.items[count - 1].time.end_ns < range.start_ns)
		ARRAY_PUSH(&trace->stretches, (struct stretch){.time = range});
	struct stretch *stretch = &trace->stretches.items[trace->stretches.count - 1];
	trace->time.end_ns = stretch->time.end_ns = range.end_ns;
	return stretch;
}

static bool take_events(struct trace_reader *reader, struct run *run, const struct fields *fields)
{
	const char *text = fields_text(fields, "packed");
	struct time_range range;
	if (!text || !read_range(fields, run->trace.time.end_ns, &range))
		return false;
	size_t size;
	AUTO_FREE uint8_t *bytes = xreallocarray(NULL, strlen(text), 1);
	if (!base64_decode(text, bytes, &size))
		return false;

	struct stretch *stretch = stretch_for(&run->trace, range);
	struct unpacker unpacker = unpacker_over(bytes, size);
	unpacker.skips_unknown = run->has_whole_stacks;
	for (struct event event; unpacker_next(&unpacker, &event);) {
		if (!translate_event(reader, run, &event))
			event = (struct event){.time_ns = event.time_ns, .kind = EVENT_LOSS};
		packed_events_add(&stretch->events, &event);
	}
	if (unpacker.cursor.overrun)
		packed_events_add(&stretch->events,
				  &(struct event){.time_ns = range.end_ns, .kind = EVENT_LOSS});
	return !unpacker.cursor.overrun;
}

static const struct {
	const char *part;
	bool (*take)(struct trace_reader *reader, struct run *run, const struct fields *fields);
} handlers[] = {
	{"frame", take_frame}, {"nodes", take_nodes},         {"binary", take_binary},
	{"stack", take_stack}, {"site", take_site},           {"events", take_events},
	{"point", take_point}, {"thread", take_thread},       {"start", take_start},
	{"end", take_end},     {"disturbed", take_disturbed}, {"address", take_address},
};

bool trace_reader_take(struct trace_reader *reader, struct run *run, const struct fields *fields)
{
	const char *part = fields_text(fields, "trace") ?: "";
	bool started = run->trace.facts.processor_count > 0;
	for (size_t i = 0; i < COUNT_OF(handlers); i++)
		if (strcmp(part, handlers[i].part) == 0)
			return started != (handlers[i].take == take_start) &&
			       handlers[i].take(reader, run, fields);
	return true;
}
