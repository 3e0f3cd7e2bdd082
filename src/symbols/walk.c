/* The profiler's hot path. Within the copy and at known addresses, it makes no system call. */
#include "symbols/climb.h"

enum {
	/* What each sample may cost on average. Beyond, only some are followed to their end. */
	FRAMES_PER_WALK = 256,
	MOST_FRAMES = 1 << 20,
};

struct walker {
	struct climb climb;
	struct walk *walk;
	uint64_t number;
	size_t depth;
	const char *inner_name; /* of the frame that was just left */
	const struct binary *leaf;
	bool has_left_leaf;
};

static void add_sites(const struct walker *walker, struct site_entry *const *entries, size_t count,
		      bool pinned_only, const struct site **sites, size_t *site_count)
{
	for (size_t i = 0; i < count && *site_count < WALK_MOST_SITES; i++) {
		if (entries[i]->last_walk != walker->number &&
		    (entries[i]->is_pinned || !pinned_only))
			sites[(*site_count)++] = &entries[i]->site;
		entries[i]->last_walk = walker->number;
	}
}

static const char *callee_of(const struct walker *walker, const struct code_point *point)
{
	if (point->inlined || walker->depth == 0)
		return point->inlined;
	return point->facts.called ? point->facts.called : walker->inner_name;
}

static void add_frame(struct walker *walker, const struct frame *frame)
{
	struct walk *walk = walker->walk;
	const struct code_point *point =
		frame->point->is_interpreter ? climb_method(&walker->climb, frame) : frame->point;
	const struct binary *binary = frame->region->binary;
	if (!point)
		return;
	bool is_hidden = binary && generated_hides(&walker->climb.space->generated, binary);
	bool is_first = walk->line_count + walk->function_count == 0;
	add_sites(walker, point->sites, point->line_count, is_hidden, walk->lines,
		  &walk->line_count);
	add_sites(walker, point->sites + point->line_count, point->function_count, is_hidden,
		  walk->functions, &walk->function_count);
	if (is_first && walk->line_count + walk->function_count > 0)
		walk->callee = callee_of(walker, point);
	walker->has_left_leaf |= walker->depth > 0 && binary != walker->leaf;
	if (walk->line_count + walk->function_count == 0 && !walker->has_left_leaf)
		walk->callee = point->facts.name ?: walk->callee;
	if (walker->depth == 0) {
		walker->leaf = binary;
		walk->leaf_binary = binary ? binary->name : GENERATED_CODE;
		walk->spinning = point->spinning;
		walk->advice = generated_advice(&walker->climb.space->generated, binary,
						point->facts.name);
	}
	walker->inner_name = point->facts.name;
	walker->depth++;
}

/* Up to so many frames, of which each new one goes into `tail`. */
static enum climb_outcome add_frames(struct walker *walker, size_t most, struct deep_tail *tail)
{
	struct climb *climb = &walker->climb;
	enum climb_outcome outcome = CLIMB_ON;
	for (size_t i = 0; i < most && outcome == CLIMB_ON && !climb->is_too_slow; i++) {
		const struct frame *frame = &climb->frame;
		if (tail && !climb->is_unsure && tail->count < DEEP_TAIL_ADDRESSES &&
		    (frame->point->line_count + frame->point->function_count > 0 ||
		     tail->count < DEEP_TAIL_ADDRESSES / 2) &&
		    !deep_tail_has(tail, frame->address.value))
			tail->addresses[tail->count++] = frame->address.value;
		if (!climb->is_unsure)
			add_frame(walker, frame);
		outcome = climb_step(climb);
	}
	return outcome;
}

static void add_tail(struct walker *walker, const struct deep_tail *tail)
{
	for (size_t i = 0; i < tail->count; i++) {
		struct frame frame =
			climb_look_up(&walker->climb, (struct live_addr){tail->addresses[i]}, true);
		if (frame.point)
			add_frame(walker, &frame);
	}
	walker->walk->is_cut = tail->is_cut;
}

/* A recursion has the same callers as when it was last followed, or as likely ones. */
static void finish_deep_walk(struct walker *walker)
{
	struct climb *climb = &walker->climb;
	struct space *space = climb->space;
	pid_t tid = climb->stack->tid;
	struct deep_tail *last = &space->symbols->recall->tails[(size_t)tid % DEEP_TAILS];
	bool fits = last->space == space->serial && last->tid == tid && !last->is_cut &&
		    deep_tail_has(last, climb->frame.address.value);
	if (fits && last->unpaid_frames > FRAMES_PER_WALK) {
		last->unpaid_frames -= FRAMES_PER_WALK;
		return add_tail(walker, last);
	}
	climb->is_too_slow |= climb->effort == WALK_QUICK;
	climb->is_deep = true;
	struct deep_tail tail = {.space = space->serial, .tid = tid};
	tail.is_cut = add_frames(walker, MOST_FRAMES, &tail) != CLIMB_AT_ROOT || climb->is_unsure;
	tail.unpaid_frames = walker->depth;
	if (climb->is_too_slow)
		return;
	if (!fits || !tail.is_cut)
		*last = tail;
	add_tail(walker, last);
}

bool space_walk(struct space *space, const struct stack_copy *stack, enum walk_effort effort,
		struct walk *walk)
{
	walk->line_count = walk->function_count = 0;
	walk->leaf_binary = "[unknown]";
	walk->callee = NULL;
	walk->advice = NULL;
	walk->spinning = false;
	uint8_t late_bytes[LATE_BYTES];
	struct walker walker = {{space, stack, effort, .late_bytes = late_bytes},
				walk,
				.number = ++space->symbols->walks};
	climb_begin(&walker.climb);
	enum climb_outcome outcome =
		walker.climb.frame.point ? add_frames(&walker, FRAMES_PER_WALK, NULL) : CLIMB_LOST;
	walk->is_cut = outcome != CLIMB_AT_ROOT || walker.climb.is_unsure;
	if (outcome == CLIMB_ON && !walker.climb.is_unsure && !walker.climb.is_too_slow)
		finish_deep_walk(&walker);
	return !walker.climb.is_too_slow;
}
