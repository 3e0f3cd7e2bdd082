/* Choosing a progress point for a program that was given none and has no markers. */
#pragma once

#include "symbols/symbols.h"

struct recorder;
struct thread;
struct image;

struct guess {
	bool wanted;
};

static inline void guess_observe(__attribute__((unused)) struct recorder *recorder,
				 __attribute__((unused)) const struct thread *thread,
				 __attribute__((unused)) const struct walk *walk)
{
}
static inline void guess_begin(__attribute__((unused)) struct recorder *recorder,
			       __attribute__((unused)) const struct image *image)
{
}
static inline void guess_tick(__attribute__((unused)) struct recorder *recorder)
{
}
static inline void guess_end(__attribute__((unused)) struct recorder *recorder)
{
}
