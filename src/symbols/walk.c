/* The profiler's hot path. At addresses seen before, it makes no system call and no allocation. */
#include "symbols/code_point.h"
#include "symbols/space.h"

enum {
	MOST_FRAMES = 1024,
	MOST_NEW_IN_QUICK_WALK = 6,
};

struct walker {
	struct space *space;
	enum walk_effort effort;
	struct walk *walk;
	uint64_t number;
	size_t depth, new_addresses;
	const char *inner_name; /* of the frame that was just left */
};

static void add_sites(const struct walker *walker, struct site_entry *const *entries, size_t count,
		      const struct site **sites, size_t *site_count)
{
	for (size_t i = 0; i < count && *site_count < WALK_MOST_SITES; i++) {
		if (entries[i]->last_walk != walker->number)
			sites[(*site_count)++] = &entries[i]->site;
		entries[i]->last_walk = walker->number;
	}
}

static const char *callee_of(const struct walker *walker, const struct code_point *point)
{
	if (point->inlined || walker->depth == 0)
		return point->inlined;
	return point->called ? point->called : walker->inner_name;
}

static void add_frame(struct walker *walker, const struct region *region,
		      const struct code_point *point)
{
	struct walk *walk = walker->walk;
	if (walk->line_count + walk->function_count == 0 &&
	    point->line_count + point->function_count > 0)
		walk->callee = callee_of(walker, point);
	add_sites(walker, point->sites, point->line_count, walk->lines, &walk->line_count);
	add_sites(walker, point->sites + point->line_count, point->function_count, walk->functions,
		  &walk->function_count);
	if (walker->depth == 0 && region->binary) {
		walk->leaf_binary = region->binary->name;
		walk->spinning = point->spinning;
	}
	walker->inner_name = point->name;
}

static const struct code_point *look_up(struct walker *walker, struct region *region,
					struct live_addr live, bool is_return)
{
	static const struct code_point in_no_file;
	if (walker->effort == WALK_FULL)
		space_bind(walker->space, region);
	if (!region->binary)
		return region->is_bound ? &in_no_file : NULL;
	struct file_addr address = region_file_addr(region, live);
	const struct code_point *point = code_point_find(region->binary, address);
	if (point)
		return point;
	if (walker->effort == WALK_QUICK && (++walker->new_addresses > MOST_NEW_IN_QUICK_WALK ||
					     !code_point_is_cheap(region->binary, address)))
		return NULL;
	return code_point_add(region->binary, address, is_return);
}

bool space_walk(struct space *space, const struct stack_copy *stack, enum walk_effort effort,
		struct walk *walk)
{
	walk->line_count = walk->function_count = 0;
	walk->leaf_binary = "[unknown]";
	walk->callee = NULL;
	walk->spinning = false;
	struct walker walker = {
		.space = space, .effort = effort, .walk = walk, .number = ++space->symbols->walks};
	struct registers registers = {.known = stack->known_regs & ((1U << ARCH_REG_COUNT) - 1)};
	memcpy(registers.values, stack->regs, sizeof stack->regs);

	/* A return address may be the first of the next line, or even of the next function. */
	for (bool is_return = false; walker.depth < MOST_FRAMES; walker.depth++) {
		struct live_addr address = {registers.values[ARCH_REG_IP] - is_return};
		struct region *region = space_region_at(space, address);
		if (!region)
			break;
		const struct code_point *point = look_up(&walker, region, address, is_return);
		if (!point)
			return false;
		add_frame(&walker, region, point);
		const struct frame_rule *rule =
			region->binary ? &point->rule : &rule_by_frame_pointer;
		if (!frame_rule_apply(rule, stack, &registers))
			break;
		is_return = !frame_rule_is_signal(rule);
	}
	return true;
}
