/* Does its work in a library that it loads itself. */
#include <dlfcn.h>

#include "rounds.h"

int main(void)
{
	void *plugin = dlopen("./libwork.so", RTLD_NOW);
	void (*work)(void) = plugin ? dlsym(plugin, "work") : NULL;
	while (work && !round_done())
		work();
	return !work;
}
