#include "symbols/die.h"

#include <dwarf.h>

#include "symbols/paths.h"

enum {
	MOST_REFERENCES = 16
};

uint64_t die_number(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Word number;
	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number) == 0 ? number
											   : 0;
}

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

/* Linkers give discarded code the address 0, 1 or one of the highest. */
void die_spans(Dwarf_Die *die, struct spans *spans)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start > 1 && start < end)
			ARRAY_PUSH(spans, (struct span){start, end});
}

const char *die_file_path(struct pool *pool, Dwarf_Files *files, size_t number)
{
	const char *path = dwarf_filesrc(files, number, NULL, NULL);
	const char *const *folders;
	size_t count;
	if (!path || strcmp(path, "???") == 0 || dwarf_getsrcdirs(files, &folders, &count) != 0)
		return NULL;
	/* libdw has already joined the compiler's folder to the files that lie directly in it. */
	const char *folder = count > 0 ? folders[0] : NULL;
	if (folder && strncmp(path, folder, strlen(folder)) == 0 && path[strlen(folder)] == '/')
		folder = NULL;
	return pool_take(pool, path_resolved(folder, path));
}

/* dwarf_decl_file() of libdw 0.188 refuses file number 0, which DWARF 5 allows and clang uses. */
static const char *file_of(struct pool *pool, Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Word number;
	Dwarf_Die unit;
	Dwarf_Files *files;
	if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number) != 0 ||
	    !dwarf_cu_die(found.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		return NULL;
	return dwarf_getsrcfiles(&unit, &files, NULL) == 0 ? die_file_path(pool, files, number)
							   : NULL;
}

static struct position own_position(struct pool *pool, Dwarf_Die *die)
{
	return (struct position){file_of(pool, die, DW_AT_decl_file),
				 (uint32_t)die_number(die, DW_AT_decl_line),
				 (uint32_t)die_number(die, DW_AT_decl_column)};
}

struct position die_called(struct pool *pool, Dwarf_Die *die)
{
	return (struct position){file_of(pool, die, DW_AT_call_file),
				 (uint32_t)die_number(die, DW_AT_call_line),
				 (uint32_t)die_number(die, DW_AT_call_column)};
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute link;
	Dwarf_Die next;
	for (int i = 0; i < MOST_REFERENCES; i++) {
		if (!(dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
		      dwarf_attr(&die, DW_AT_specification, &link)) ||
		    !dwarf_formref_die(&link, &next))
			break;
		die = next;
	}
	return die;
}

/* Entries have no link to their parent, but each lies before its parent's next sibling. */
static bool descend_toward(Dwarf_Die *at, Dwarf_Die *target)
{
	Dwarf_Die next;
	if (dwarf_child(at, at) != 0)
		return false;
	while (dwarf_siblingof(at, &next) == 0 && dwarf_dieoffset(&next) <= dwarf_dieoffset(target))
		*at = next;
	return dwarf_dieoffset(at) < dwarf_dieoffset(target);
}

static bool is_cplusplus(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_11 ||
	       language == DW_LANG_C_plus_plus_14;
}

/* gcc records where a lambda stands only for its type. */
struct position die_declared(struct pool *pool, Dwarf_Die *die)
{
	struct position position = own_position(pool, die);
	Dwarf_Die declaration = declaration_of(*die), at;
	if (position.line || !dwarf_diecu(&declaration, &at, NULL, NULL) || !is_cplusplus(&at))
		return position;
	Dwarf_Die parent = at;
	while (descend_toward(&at, &declaration))
		parent = at;
	return dwarf_diename(&parent) ? position : own_position(pool, &parent);
}

/* gcc gives no mangled name to a C++ function that is private to its file. */
static char *qualified_name(Dwarf_Die *die, const char *name)
{
	Dwarf_Die declaration = declaration_of(*die), at;
	AUTO_FREE char *qualifier = xstrdup("");
	bool nests = dwarf_diecu(&declaration, &at, NULL, NULL) && is_cplusplus(&at);
	while (nests && descend_toward(&at, &declaration)) {
		if (dwarf_diename(&at)) {
			AUTO_FREE char *outer = qualifier;
			qualifier = xasprintf("%s%s::", outer, dwarf_diename(&at));
		}
	}
	return xasprintf("%s%s", qualifier, name);
}

char *die_symbol(Dwarf_Die *die)
{
	const char *mangled = die_string(die, DW_AT_linkage_name), *name = dwarf_diename(die);
	if (!mangled)
		mangled = die_string(die, DW_AT_MIPS_linkage_name);
	if (mangled && (mangled[0] == '_' || !name) && mangled[0] &&
	    (mangled[1] != '_' || strstr(mangled, "_MOD_")))
		return xstrdup(mangled);
	return qualified_name(die, name ? name : "[unnamed]");
}
