#include "record/trace_output.h"

#define INTERVAL_NS (250 * MILLISECOND)

void trace_output_tick(struct trace_output *trace, int64_t settled_ns)
{
	if (!trace->output->begun || !trace->output->flowing || settled_ns < trace->due_ns)
		return;
	output_write(trace->output, trace_writer_flush(trace->writer, settled_ns));
	trace->due_ns = settled_ns + INTERVAL_NS;
}

void trace_output_finish(struct trace_output *trace, bool has_end)
{
	if (!trace->writer)
		return;
	output_write(trace->output,
		     trace_writer_finish(trace->writer, trace->output->status->now_ns, has_end));
	trace_writer_destroy(TAKE(trace->writer));
}
