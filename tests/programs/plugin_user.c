/* Loads the library built from marked.cc, and calls it 100 times. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	void *library = dlopen(argv[argc - 1], RTLD_NOW);
	int (*elsewhere)(int) = library ? (int (*)(int))dlsym(library, "_Z9elsewherei") : NULL;
	for (int i = 0; elsewhere && i < 100; i++)
		elsewhere(i);
	getchar();
	return !elsewhere;
}
