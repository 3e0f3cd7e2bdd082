/*
 * A detour: whole instructions at a spot make way for one jump to a stub, which counts, does what
 * they did and goes back. Registers, flags and the red zone are as they would have been. Pure.
 *
 * Only the last displaced instruction may be a call. The way in is then a call too, of the same
 * return address, so that unwinding, return prediction and a shadow stack see nothing new.
 */
#pragma once

#include "patch/elf_image.h"

enum {
	DETOUR_MOST_INSTRUCTIONS = 5,
	DETOUR_MOST_DISPLACED = 19,
	DETOUR_MOST_STUB = 128,
};

struct detour {
	uint64_t spot;
	struct live_range displaced; /* from the spot, or from just after its endbr64 */
	uint64_t starts[DETOUR_MOST_INSTRUCTIONS];
	size_t count;
	bool ends_in_call;
	bool flags_matter;
};

struct detour_code {
	uint8_t stub[DETOUR_MOST_STUB];
	size_t stub_size;
	uint8_t way_in[DETOUR_MOST_DISPLACED]; /* as long as the displaced bytes */
	uint64_t moved_starts[DETOUR_MOST_INSTRUCTIONS];
};

/* Chooses the instructions, and checks that they can run elsewhere. */
MUST_USE struct error *detour_plan(const struct elf_image *image, uint64_t spot,
				   struct detour *detour);
/* Shows that nothing in the file enters them but at the spot. Reads the whole image. */
MUST_USE struct error *detour_prove(const struct elf_image *image, const struct detour *detour,
				    struct live_range function);
MUST_USE struct error *detour_build(const struct elf_image *image, const struct detour *detour,
				    uint64_t stub, uint64_t counter, struct detour_code *code);

/* Whether a thread that goes on at `ip` would run into the middle of the way in. */
bool detour_is_inside(const struct detour *detour, uint64_t ip);

/* Where a signal handler will return to. */
struct interrupted {
	uint64_t ip, sp;
};

/* Finds the next signal frame in a stack that is read from a multiple of 8, and moves past it. */
MUST_USE bool arch_next_signal_frame(struct cursor *stack, struct interrupted *context);
enum {
	ARCH_SIGNAL_PATTERN_BYTES = 32
}; /* what that must see in one piece */
