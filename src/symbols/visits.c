#include "symbols/visits.h"

/* A point of a search against the flow: an instruction, and how many marks come before it. */
struct step {
	size_t instruction, marks_before;
	bool was_elsewhere;
};

/* How control can come to a mark without passing another that is kept. */
struct arrival {
	bool as_new_visit;
	bool round_a_loop;
};

struct search {
	const struct flow *flow;
	const struct marks *marks;
	enum mark_kind kind;
	const bool *kept;
	size_t subject;
	bool (*seen)[2];
	ARRAY(struct step) pending;
	struct arrival arrival;
};

/* False if the step ends at a kept mark. */
static bool pass_marks(struct search *search, struct step *step)
{
	uint64_t address = search->flow->instructions.items[step->instruction].address.value;
	for (size_t i = step->marks_before;
	     i-- > 0 && search->marks->items[i].address.value == address;) {
		step->was_elsewhere |= !search->marks->items[i].is_wanted;
		if (!search->kept[i])
			continue;
		search->arrival.round_a_loop |= step->was_elsewhere && i == search->subject;
		search->arrival.as_new_visit |=
			step->was_elsewhere && search->kind == MARKS_OF_STATEMENTS;
		return false;
	}
	search->arrival.as_new_visit |= address == search->flow->entry.value;
	return true;
}

static void step_back(struct search *search, struct step step, bool only_falling_through)
{
	struct edges edges = flow_edges_to(search->flow, step.instruction);
	ARRAY_EACH(edge, &edges) {
		if (only_falling_through && edge->from + 1 != step.instruction)
			continue;
		uint64_t address = search->flow->instructions.items[edge->from].address.value;
		if (!search->seen[edge->from][step.was_elsewhere])
			ARRAY_PUSH(&search->pending,
				   (struct step){edge->from, COUNT_UP_TO(search->marks, address),
						 step.was_elsewhere});
		search->seen[edge->from][step.was_elsewhere] = true;
	}
}

/*
 * A statement with no code at the end of a block is marked at the address of the next block, where
 * other paths join. Only the path that falls through is sure to be its own.
 */
bool visits_may_be_shared(const struct flow *flow, const struct marks *marks,
			  struct file_addr address)
{
	size_t last = COUNT_UP_TO(marks, address.value) - 1, instruction;
	if (!flow_index_of(flow, address, &instruction))
		return false;
	struct edges edges = flow_edges_to(flow, instruction);
	bool falls_through = false;
	ARRAY_EACH(edge, &edges)
		falls_through |= edge->from + 1 == instruction;
	return falls_through && edges.count > 1 && !marks->items[last].is_wanted;
}

static struct arrival arrival_at(struct search search, size_t subject)
{
	struct step first = {.marks_before = subject};
	if (!flow_index_of(search.flow, search.marks->items[subject].address, &first.instruction))
		return search.arrival;
	search.subject = subject;
	search.seen = xcalloc(search.flow->instructions.count, sizeof *search.seen);
	if (pass_marks(&search, &first))
		step_back(&search, first,
			  visits_may_be_shared(search.flow, search.marks,
					       search.marks->items[subject].address));
	while (search.pending.count > 0) {
		struct step step = search.pending.items[--search.pending.count];
		if (pass_marks(&search, &step))
			step_back(&search, step, false);
	}
	ARRAY_FREE(&search.pending);
	free(search.seen);
	return search.arrival;
}

/* Before a loop stands either a peeled turn, which is a copy, or just a hoisted instruction. */
static bool is_hoisted(const struct marks *marks, const bool *loops, size_t subject)
{
	bool some_loop = false;
	for (size_t i = 0; i < marks->count; i++) {
		if (loops[i] && marks->items[i].origin == marks->items[subject].origin)
			return false;
		some_loop |= loops[i];
	}
	return some_loop;
}

void visits_choose(const struct flow *flow, const struct marks *marks, enum mark_kind kind,
		   struct file_addrs *chosen)
{
	AUTO_FREE bool *kept = xcalloc(marks->count + 1, sizeof *kept);
	AUTO_FREE bool *loops = xcalloc(marks->count + 1, sizeof *loops);
	for (size_t i = 0; i < marks->count; i++)
		kept[i] = marks->items[i].is_wanted;
	struct search search = {.flow = flow, .marks = marks, .kind = kind, .kept = kept};
	for (size_t i = marks->count; i-- > 0;) {
		struct arrival arrival = kept[i] ? arrival_at(search, i) : (struct arrival){0};
		kept[i] = arrival.as_new_visit || arrival.round_a_loop;
		loops[i] = arrival.round_a_loop;
	}
	for (size_t i = 0; i < marks->count; i++)
		if (kept[i] && (kind == MARKS_OF_STATEMENTS || !is_hoisted(marks, loops, i)))
			file_addrs_add_once(chosen, marks->items[i].address);
}
