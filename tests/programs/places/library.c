/* Built as a library and, with another STEP, as a plugin. */
#ifndef STEP
#define STEP library_step
#endif

static volatile long steps;

void STEP(void)
{
	steps++; /* step */
}
