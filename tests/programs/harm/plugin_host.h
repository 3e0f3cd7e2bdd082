/* Loading plugin.c, and keeping data of our own where it was. */
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include "subject.h"

struct plugin {
	void *handle;
	long (*step)(long);
	volatile unsigned short *semaphore;
	uint8_t *start;
	size_t size;
};

static int measure(struct dl_phdr_info *info, __attribute__((unused)) size_t size, void *context)
{
	struct plugin *plugin = context;
	for (size_t i = 0; info->dlpi_addr == (uintptr_t)plugin->start && i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_LOAD)
			plugin->size = info->dlpi_phdr[i].p_vaddr + info->dlpi_phdr[i].p_memsz;
	return 0;
}

static inline struct plugin load(const char *path, const char *function)
{
	struct plugin plugin = {dlopen(path, RTLD_NOW)};
	Dl_info info;
	CHECK(plugin.handle);
	plugin.step = dlsym(plugin.handle, function);
	plugin.semaphore = dlsym(plugin.handle, "plugin_probe_semaphore");
	CHECK(dladdr(plugin.step, &info));
	plugin.start = info.dli_fbase;
	dl_iterate_phdr(measure, &plugin);
	return plugin;
}

static inline void use(const struct plugin *plugin, long times)
{
	for (long i = 0; i < times; i++)
		CHECK(plugin->step(i) == 3 * i + 1);
}

/* False if another thread has taken the addresses. */
static inline bool cover(const struct plugin *unloaded, uint8_t fill)
{
	if (mmap(unloaded->start, unloaded->size, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
		return false;
	memset(unloaded->start, fill, unloaded->size);
	return true;
}

static inline void check_cover(const struct plugin *unloaded, uint8_t fill)
{
	for (size_t i = 0; i < unloaded->size; i++)
		CHECK(unloaded->start[i] == fill);
}
