#include "causal/trace.h"

void trace_deinit(struct trace *trace)
{
	ARRAY_EACH(stretch, &trace->stretches)
		packed_events_deinit(&stretch->events);
	ARRAY_FREE(&trace->stretches);
	ARRAY_FREE(&trace->disturbed);
}

int64_t trace_kept_ns(const struct trace *trace)
{
	int64_t kept_ns = 0;
	ARRAY_EACH(stretch, &trace->stretches)
		kept_ns += stretch->time.end_ns - stretch->time.start_ns;
	return kept_ns;
}
