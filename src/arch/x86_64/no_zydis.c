/* Stands for flow.c and spin.c in a build without the decoder. */
#include "arch/spin.h"

#define UNUSED __attribute__((unused))

bool arch_decodes(void)
{
	return false;
}

bool arch_effect(UNUSED const struct segments *code, UNUSED struct file_addr address,
		 UNUSED struct effect *effect)
{
	return false;
}

bool spin_read_step(UNUSED const struct segments *code, UNUSED uint64_t address,
		    UNUSED struct spin_step *step, UNUSED struct spin_traits *traits)
{
	return false;
}
