/* Uses ./libwork.so until the file "second" exists, runs its argument, and loads the file anew. */
#include <dlfcn.h>
#include <stdlib.h>

#include "rounds.h"

static int use_plugin(const char *until)
{
	void *plugin = dlopen("./libwork.so", RTLD_NOW);
	void (*work)(void) = plugin ? dlsym(plugin, "work") : NULL;
	while (work && !round_done() && access(until, F_OK) != 0)
		work();
	return !work || dlclose(plugin);
}

int main(int argc, char **argv)
{
	return argc != 2 || use_plugin("second") || system(argv[1]) || use_plugin("stop");
}
