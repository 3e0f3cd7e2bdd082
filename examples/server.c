/*
 * A server whose clients set its pace: a request arrives every 4 ms, whatever the server does. No
 * line can raise its throughput, so the thing to measure is the latency from request to reply.
 *
 * Usage: server SECONDS
 */
#include <sys/timerfd.h>
#include <unistd.h>

#include "example.h"

static char reply[64], log_line[64];

static __attribute__((noinline)) void handle_request(long number)
{
	for (int row = 1; row <= 5000; row++)
		snprintf(reply, sizeof reply, "%.9f", (double)number / row); /* INSIDE */
}

static __attribute__((noinline)) void write_log(long number)
{
	for (int field = 1; field <= 5000; field++)
		snprintf(log_line, sizeof log_line, "%.9f", (double)number / field); /* OUTSIDE */
}

int main(int argc, char **argv)
{
	struct run run = run_start(argc, argv);
	const struct timespec gap = {.tv_nsec = 4000000};
	int requests = timerfd_create(CLOCK_MONOTONIC, 0);
	timerfd_settime(requests, 0, &(struct itimerspec){gap, gap}, NULL);

	for (unsigned long waiting = 0; run_continues(&run); waiting--) {
		if (waiting == 0 && read(requests, &waiting, sizeof waiting) < 0)
			return 1;
		handle_request(run.units);
		write_log(run.units);
	}
	return run_report(&run, "requests");
}
