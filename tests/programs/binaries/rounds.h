/* Runs rounds of work until the file "stop" exists and enough processor time has been sampled. */
#pragma once

#include <time.h>
#include <unistd.h>

static __attribute__((noinline)) int round_done(void)
{
	return access("stop", F_OK) == 0 && clock() > CLOCKS_PER_SEC / 5;
}
