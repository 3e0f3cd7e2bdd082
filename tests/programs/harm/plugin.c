/* Has a place of each kind. With -DSTEP=other, the same code is at the same offsets under that
 * name. */
#define _SDT_HAS_SEMAPHORES 1
#include <coztrace.h>
#include <sys/sdt.h>

#include "../spare_room.h"

#ifndef STEP
#define STEP step
#endif
#define TEXT_OF(name) #name
#define TEXT(name) TEXT_OF(name)

volatile unsigned short plugin_probe_semaphore __attribute__((section(".probes")));
extern char __start_coztrace_sites[];

long STEP(long number)
{
	COZTRACE_PROGRESS_NAMED("marked-" TEXT(STEP));
	if (plugin_probe_semaphore)
		STAP_PROBE(plugin, probe);
	return 3 * number + 1;
}

long scoped(long number)
{
	COZTRACE_SCOPE("scoped");
	return number + 1;
}

int markers_are_on(void)
{
	return __start_coztrace_sites[24];
}
