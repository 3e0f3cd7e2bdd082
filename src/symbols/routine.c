#include "symbols/routine.h"

#include "symbols/die.h"

static void find_bodies(struct routine *routine, const struct body *body, struct spans *spans)
{
	struct body *root = unit_root(routine->unit, body);
	routine->root = root;
	unit_describe(routine->unit, root);
	die_spans(&root->die, spans);
	for (const struct body *at = root; at < routine->unit->bodies.items + root->past; at++)
		if (at->root == root->root)
			ARRAY_PUSH(&routine->bodies, at);
}

/* Without such marks, every change of line counts as a statement, and has an address of its own. */
static bool has_statement_marks(const struct rows *rows)
{
	for (size_t i = 1; i < rows->count; i++) {
		const struct row *row = &rows->items[i], *before = row - 1;
		if (!row->is_statement && row->position.line &&
		    (before->is_empty || !same_line(row->position, before->position)))
			return true;
	}
	return false;
}

void routine_init(struct routine *routine, struct region *file, struct unit *unit,
		  struct file_addr address)
{
	*routine = (struct routine){.file = file, .unit = unit};
	const struct body *body = unit_body_at(unit, address);
	const struct symbol *symbol = symtab_at(&file->binary->symtab, address);
	struct spans spans = {0};
	if (body)
		find_bodies(routine, body, &spans);
	else if (symbol)
		ARRAY_PUSH(&spans, symbol->span);
	flow_init(&routine->flow, &file->binary->image, &spans);
	ARRAY_SORT(&spans, by_leading_address);
	ARRAY_EACH(span, &spans) {
		size_t past = unit_rows_before(unit, FILE_ADDR(span->end));
		for (size_t i = unit_rows_before(unit, FILE_ADDR(span->start)); i < past; i++)
			ARRAY_PUSH(&routine->rows, unit_row(unit, i));
	}
	ARRAY_FREE(&spans);
	routine->marks_statements = unit->is_from_gcc && has_statement_marks(&routine->rows);
}

void routine_deinit(struct routine *routine)
{
	ARRAY_FREE(&routine->bodies);
	ARRAY_FREE(&routine->rows);
	flow_deinit(&routine->flow);
}

bool routine_holds(const struct routine *routine, const struct region *file,
		   struct file_addr address)
{
	size_t index;
	return routine->file == file && flow_index_of(&routine->flow, address, &index);
}

struct file_addr body_entry(const struct body *body)
{
	Dwarf_Die die = body->die;
	Dwarf_Addr base, entry, end;
	bool found =
		dwarf_entrypc(&die, &entry) == 0 || dwarf_ranges(&die, 0, &base, &entry, &end) > 0;
	return FILE_ADDR(found ? entry : 0);
}

/* The outermost of the body and its parents that the line calls, or NULL. */
static const struct body *called_from(const struct unit *unit, const struct body *body,
				      struct position line)
{
	const struct body *called = NULL;
	for (; body; body = unit_parent(unit, body))
		if (same_line(body->called, line))
			called = body;
	return called;
}

bool routine_is_at_line(const struct routine *routine, struct file_addr address,
			struct position line)
{
	return called_from(routine->unit, unit_body_at(routine->unit, address), line) ||
	       same_line(unit_position_at(routine->unit, address), line);
}

/* By the source alone: a statement with no code of its own may be marked outside its body. */
static const struct body *body_around(const struct routine *routine, struct position position)
{
	const struct body *nearest = NULL;

	ARRAY_EACH(each, &routine->bodies) {
		struct position declared = (*each)->declared;
		if (declared.path == position.path && declared.line &&
		    declared.line <= position.line &&
		    (!nearest || declared.line > nearest->declared.line))
			nearest = *each;
	}
	return nearest;
}

static uint64_t origin_of(struct position position)
{
	return (uint64_t)position.line << 32 | position.column;
}

/* Frees the marks. */
static void choose(const struct routine *routine, struct marks *marks, enum mark_kind kind,
		   const struct body *body, struct position position, struct hits *hits)
{
	struct file_addrs chosen = {0};
	visits_choose(&routine->flow, marks, kind, &chosen);
	ARRAY_EACH(address, &chosen) {
		hits_add(hits, routine->file, *address, body, position);
		/* The mark of an inlined entry is always followed by that of its first statement.
		 */
		bool is_entry = body && same_line(position, body->declared);
		hits->items[hits->count - 1].may_be_shared |=
			!is_entry && visits_may_be_shared(&routine->flow, marks, *address);
	}
	ARRAY_FREE(&chosen);
	ARRAY_FREE(marks);
}

static struct bodies bodies_called_from(const struct routine *routine, struct position line)
{
	struct bodies callees = {0};
	ARRAY_EACH(body, &routine->bodies)
		if ((*body)->depth > 0 && called_from(routine->unit, *body, line))
			ARRAY_PUSH(&callees, *body);
	return callees;
}

static bool is_in_callee(const struct routine *routine, const struct bodies *callees,
			 struct position position)
{
	const struct body *around = callees->count > 0 ? body_around(routine, position) : NULL;
	ARRAY_EACH(callee, callees)
		if (around && same_line((*callee)->declared, around->declared))
			return true;
	return false;
}

static bool find_statements(const struct routine *routine, struct position line, struct hits *hits)
{
	struct bodies callees = bodies_called_from(routine, line);
	struct marks marks = {0};
	bool found = false;
	ARRAY_EACH(row, &routine->rows) {
		bool is_wanted = same_line(row->position, line);
		if (!row->is_statement ||
		    (!is_wanted && is_in_callee(routine, &callees, row->position)))
			continue;
		ARRAY_PUSH(&marks, (struct mark){.address = row->address, .is_wanted = is_wanted});
		found |= is_wanted;
	}
	ARRAY_FREE(&callees);
	const struct body *body = body_around(routine, line);
	choose(routine, &marks, MARKS_OF_STATEMENTS, body ? body : routine->root, line, hits);
	return found;
}

/* Whether the row's code belongs to the line; if so, in which body, and at which expression. */
static bool row_serves(const struct routine *routine, const struct row *row, struct position line,
		       const struct body **body, uint64_t *origin)
{
	*body = unit_body_at(routine->unit, row->address);
	const struct body *callee = called_from(routine->unit, *body, line);
	if (callee)
		*body = unit_parent(routine->unit, callee);
	*origin = origin_of(row->position);
	return !row->is_empty && (callee || same_line(row->position, line));
}

static void find_instructions(const struct routine *routine, struct position line,
			      const struct body *copy, struct hits *hits)
{
	struct marks marks = {0};
	ARRAY_EACH(row, &routine->rows) {
		struct mark mark = {.address = row->address};
		const struct body *body;
		mark.is_wanted =
			row_serves(routine, row, line, &body, &mark.origin) && body == copy;
		if (row->position.line && !row->is_empty)
			ARRAY_PUSH(&marks, mark);
	}
	choose(routine, &marks, MARKS_OF_INSTRUCTIONS, copy, line, hits);
}

static bool has_body(const struct bodies *bodies, const struct body *body)
{
	ARRAY_EACH(each, bodies)
		if (*each == body)
			return true;
	return false;
}

void routine_find_line(const struct routine *routine, struct position line, struct hits *hits)
{
	if (routine->marks_statements && find_statements(routine, line, hits))
		return;
	struct bodies copies = {0};
	ARRAY_EACH(row, &routine->rows) {
		const struct body *body;
		uint64_t origin;
		if (row_serves(routine, row, line, &body, &origin) && !has_body(&copies, body))
			ARRAY_PUSH(&copies, body);
	}
	ARRAY_EACH(copy, &copies)
		find_instructions(routine, line, *copy, hits);
	ARRAY_FREE(&copies);
}

static bool starts_part(const struct routine *routine, const struct body *body, struct file_addr at)
{
	bool some_part = false;
	ARRAY_EACH(each, &routine->bodies) {
		if ((*each)->name != body->name || body_entry(*each).value != at.value)
			continue;
		if ((*each)->depth > 0 && !unit_is_rejoined_part(routine->unit, *each))
			return false;
		some_part = true;
	}
	return some_part;
}

/* gcc marks each inlined entry, even in a copied loop, with the position of the function's name. */
static bool find_marked_entries(const struct routine *routine, const struct body *body,
				struct hits *hits)
{
	struct marks marks = {0};
	bool found = false;
	ARRAY_EACH(row, &routine->rows) {
		bool is_wanted = row->is_statement && same_line(row->position, body->declared) &&
				 row->position.column == body->declared.column &&
				 !starts_part(routine, body, row->address);
		if (row->is_statement)
			ARRAY_PUSH(&marks,
				   (struct mark){.address = row->address, .is_wanted = is_wanted});
		found |= is_wanted;
	}
	choose(routine, &marks, MARKS_OF_STATEMENTS, body, body->declared, hits);
	return found;
}

static bool is_within(const struct unit *unit, const struct body *inner, const struct body *outer)
{
	while (inner && inner != outer)
		inner = unit_parent(unit, inner);
	return inner != NULL;
}

void routine_find_copies(const struct routine *routine, const struct body *body, struct hits *hits)
{
	if (routine->marks_statements && find_marked_entries(routine, body, hits))
		return;
	struct marks marks = {0};
	ARRAY_EACH(row, &routine->rows) {
		bool is_wanted =
			is_within(routine->unit, unit_body_at(routine->unit, row->address), body);
		if (row->position.line && !row->is_empty)
			ARRAY_PUSH(&marks, (struct mark){row->address, origin_of(row->position),
							 is_wanted});
	}
	choose(routine, &marks, MARKS_OF_INSTRUCTIONS, body, body->declared, hits);
}
