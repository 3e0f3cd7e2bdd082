/* Sends the trace to the profile, a few times a second. */
#pragma once

#include "profile/trace_writer.h"
#include "record/output.h"

struct trace_output {
	struct output *output;
	struct trace_writer *writer; /* NULL until the recording starts */
	int64_t due_ns;
};

/* No event from before `settled_ns` is still to come. */
void trace_output_tick(struct trace_output *trace, int64_t settled_ns);
/* `has_end`: the program has ended by itself. */
void trace_output_finish(struct trace_output *trace, bool has_end);
