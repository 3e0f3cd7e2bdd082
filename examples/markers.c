/*
 * Progress marked in the source, so that coztrace needs no options. Each frame is laid out and then
 * encoded; the encoding is also a latency scope.
 *
 * Usage: markers SECONDS
 */
#include <coztrace.h>

#include "example.h"

static char text[64];

static void lay_out(long frame)
{
	for (int box = 1; box <= 1000; box++)
		snprintf(text, sizeof text, "%.6f", (double)frame / box); /* OUTSIDE */
}

static void encode(long frame)
{
	COZTRACE_SCOPE("encode");
	for (int block = 1; block <= 3000; block++)
		snprintf(text, sizeof text, "%.6f", (double)frame / block); /* INSIDE */
}

int main(int argc, char **argv)
{
	struct run run = run_start(argc, argv);
	while (run_continues(&run)) {
		lay_out(run.units);
		encode(run.units);
		COZTRACE_PROGRESS_NAMED("frame");
	}
	return run_report(&run, "frames");
}
