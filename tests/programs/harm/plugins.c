/* Uses ./plugin.so. */
#include <sys/stat.h>

#include "plugin_host.h"

static struct plugin plugin;

static void use_for(int64_t length_ns)
{
	long (*scoped)(long) = dlsym(plugin.handle, "scoped");
	for (int64_t until_ns = now_ns() + length_ns; now_ns() < until_ns && work();) {
		use(&plugin, 3);
		CHECK(scoped(1) == 2);
	}
}

THREAD(keep)
{
	while (running())
		use_for(MILLISECOND);
	return NULL;
}

/* coztrace refuses to attach at a moment when the place is not there. */
static bool profile_has_begun(void)
{
	struct stat profile;
	return stat("coztrace.jsonl", &profile) == 0 && profile.st_size > 0;
}

/* Each load comes at the same address, or at another while data covers the last. */
THREAD(reload)
{
	static const uint8_t fills[] = {0x55, 0xaa, 0};
	unsigned seed = (unsigned)getpid();
	while (running() && !profile_has_begun())
		use_for(MILLISECOND);
	while (running()) {
		struct plugin old = plugin;
		uint8_t fill = fills[(size_t)rand_r(&seed) % COUNT_OF(fills)];
		CHECK(dlclose(old.handle) == 0);
		bool covered = rand_r(&seed) % 3 && cover(&old, fill);
		plugin = load("./plugin.so", "step");
		use_for(MILLISECOND / 8 << rand_r(&seed) % 9);
		if (covered) {
			check_cover(&old, fill);
			munmap(old.start, old.size);
		}
	}
	return NULL;
}

int main(__attribute__((unused)) int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{"keep", keep}, {"reload", reload}, {"work", worker}};
	plugin = load("./plugin.so", "step");
	return play(argv + 1, scenarios, COUNT_OF(scenarios));
}
