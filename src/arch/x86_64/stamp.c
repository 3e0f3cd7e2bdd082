#include "arch/arch.h"

#include <cpuid.h>

#include "base/clock.h"

enum {
	RDTSCP_FEATURE = 1 << 27,
	ANCHOR_TRIES = 3,
	DROPPED_BITS = 8,
};

/* Asked once, because cpuid traps in a virtual machine. */
bool arch_has_stamps(void)
{
	static _Thread_local unsigned features;
	unsigned eax, ebx, ecx;
	if (!features)
		__get_cpuid(0x80000001, &eax, &ebx, &ecx, &features);
	return features & RDTSCP_FEATURE;
}

/* An interrupt between the two clocks would shift every event, so the narrowest try is taken. */
struct stamp_anchor arch_stamp_now(void)
{
	struct stamp_anchor best = {0};
	uint64_t narrowest = UINT64_MAX;
	for (int i = 0; i < ANCHOR_TRIES; i++) {
		uint64_t before = __builtin_ia32_rdtsc();
		int64_t time_ns = clock_now_ns();
		uint64_t width = __builtin_ia32_rdtsc() - before;
		if (width <= narrowest) {
			narrowest = width;
			best = (struct stamp_anchor){before + width / 2, time_ns};
		}
	}
	return best;
}

int64_t arch_stamp_to_ns(struct stamp_anchor earlier, struct stamp_anchor now, uint64_t stamp)
{
	int64_t age = (int64_t)((now.stamp - stamp) << DROPPED_BITS) >> DROPPED_BITS;
	int64_t span = (int64_t)(now.stamp - earlier.stamp);
	if (age <= 0 || span <= 0)
		return now.time_ns;
	double age_ns = (double)age * (double)(now.time_ns - earlier.time_ns) / (double)span;
	return now.time_ns - (int64_t)MIN(age_ns, (double)now.time_ns);
}

/* Linux keeps the NUMA node above the processor's number. */
uint32_t arch_stamp_processor(uint32_t tsc_aux)
{
	return tsc_aux & 0xfff;
}
