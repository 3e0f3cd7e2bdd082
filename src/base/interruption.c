#include "base/interruption.h"

#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>

static atomic_bool own_note, *noted = &own_note;

void interruption_share(void)
{
	void *page = mmap(NULL, sizeof *noted, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			  -1, 0);
	if (page != MAP_FAILED)
		noted = page;
}

void interruption_note(void)
{
	*noted = true;
}

bool interruption_noted(void)
{
	return *noted;
}
