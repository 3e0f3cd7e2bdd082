#include "report/analysis/grouping.h"

#include <string.h>

#include "base/table.h"
#include "base/text.h"
#include "report/analysis/path_depths.h"
#include "report/analysis/thread_names.h"

/* The key is the parent's address, then the location and the function, each with its final 0. */
struct subject_entry {
	struct subject subject;
	UT_hash_handle hh;
	char key[];
};

const char *view_name(enum view view)
{
	static const char *const names[VIEW_COUNT] = {
		[VIEW_LINE] = "line",     [VIEW_FUNCTION] = "function", [VIEW_PATH] = "path",
		[VIEW_THREAD] = "thread", [VIEW_PROCESS] = "process",   [VIEW_BINARY] = "binary",
		[VIEW_LOCK] = "lock",     [VIEW_RESOURCE] = "resource", [VIEW_PEER] = "peer"};
	return names[view];
}

/* A line is one subject in whichever function it is found, as it is for an experiment. */
static struct subject *find_or_add(struct grouping *subjects, const struct subject *parent,
				   struct profile_site site)
{
	const char *function = site.whole_function ? site.function : "";
	uintptr_t address = (uintptr_t)parent;
	size_t size = sizeof address + strlen(site.location) + strlen(function) + 2;
	AUTO_FREE struct subject_entry *added = xcalloc(1, sizeof *added + size);
	char *location = mempcpy(added->key, &address, sizeof address);
	char *name = stpcpy(location, site.location) + 1;
	stpcpy(name, function);

	struct subject_entry *entry;
	HASH_FIND(hh, subjects->table, added->key, size, entry);
	if (entry)
		return &entry->subject;
	entry = TAKE(added);
	site.location = location;
	site.function = site.whole_function ? name : site.function;
	entry->subject = (struct subject){.site = site,
					  .is_path = subjects->view == VIEW_PATH,
					  .is_lock = subjects->view == VIEW_LOCK,
					  .is_resource = subjects->view == VIEW_RESOURCE,
					  .is_elapsed = subjects->elapsed,
					  .parent = parent,
					  .index = (uint32_t)subjects->list.count};
	HASH_ADD_KEYPTR(hh, subjects->table, entry->key, size, entry);
	ARRAY_PUSH(&subjects->list, &entry->subject);
	return &entry->subject;
}

/* The subjects of one run. `known` has those that its sites, stacks or locks have been found to be.
 */
struct tier_caller {
	uint32_t address, function;
};

struct sorter {
	ARRAY(struct tier_caller) tier_callers;
	struct grouping *subjects;
	const struct catalog *catalog;
	const struct replayed_run *run;
	struct run_resources resources;
	struct thread_names thread_names;
	struct subject **known;
	const uint32_t *depths; /* to which each stack makes paths; or NULL for all */
	const struct replay_cell *cell;
	uint32_t cell_index;
	bool tells_kernel_apart, names_kernel;
};

static bool names_kernel(const struct catalog *catalog)
{
	ARRAY_EACH(frame, &catalog->frames)
		if (frame->kind == FRAME_KERNEL && frame->name)
			return true;
	return false;
}

static void add_kernel_time(const struct sorter *sorter, struct subject *subject)
{
	const struct replay_cell *cell = sorter->cell;
	const struct catalog_stack *stack = &sorter->catalog->stacks.items[cell->stack];
	if (!sorter->tells_kernel_apart || cell->kind != CELL_WORK)
		return;
	subject->told_apart_ns += cell->time_ns;
	subject->kernel_ns += stack->in_kernel ? cell->time_ns : 0;
	subject->page_fault_ns += stack->in_page_fault ? cell->time_ns : 0;
	if (stack->in_kernel && !sorter->names_kernel)
		subject->page_fault_ns = NAN;
}

static void add_frame(const struct sorter *sorter, struct subject *subject)
{
	struct grouping *subjects = sorter->subjects;
	if (subject->cells.count > 0 &&
	    subject->cells.items[subject->cells.count - 1] == sorter->cell_index)
		return;
	ARRAY_PUSH(&subject->cells, sorter->cell_index);
	subject->time_ns += sorter->cell->time_ns;
	subject->asleep_ns += sorter->cell->kind == CELL_WORK ? 0 : sorter->cell->time_ns;
	subject->kept_samples += sorter->cell->kept_samples;
	add_kernel_time(sorter, subject);
	if (subjects->frames.count == subjects->first_frames.items[sorter->cell_index]) {
		subject->self_time_ns += sorter->cell->time_ns;
		subjects->time_ns += sorter->cell->time_ns;
	}
	ARRAY_PUSH(&subjects->frames, subject);
}

static struct profile_site site_of(const struct catalog *catalog, uint32_t number, bool is_function)
{
	const struct catalog_site *site = &catalog->sites.items[number];
	return (struct profile_site){.location = site->location,
				     .function = site->function
							 ?: is_function ? site->location
									: NULL,
				     .whole_function = is_function};
}

static void add_sites(const struct sorter *sorter, const uint32_t *sites, size_t count)
{
	bool is_function = sorter->subjects->view == VIEW_FUNCTION;
	for (size_t i = 0; i < count; i++) {
		struct subject **known = &sorter->known[sites[i]];
		if (!*known)
			*known = find_or_add(sorter->subjects, NULL,
					     site_of(sorter->catalog, sites[i], is_function));
		add_frame(sorter, *known);
	}
}

/* A stack with no frame in scope is a path of one, named after its binary. */
static struct subject *path_of(const struct sorter *sorter, const struct catalog_stack *stack)
{
	struct subject *path = NULL;
	size_t left_out =
		sorter->depths ? stack->function_count - sorter->depths[sorter->cell->stack] : 0;
	const struct profile_site omitted = {
		.location = OMITTED_FRAMES, .function = OMITTED_FRAMES, .whole_function = true};
	for (size_t i = stack->function_count; i-- > 0;)
		if (i >= left_out || i <= 1)
			path = find_or_add(
				sorter->subjects, path,
				i == 1 && left_out > 2
					? omitted
					: site_of(sorter->catalog, stack->functions[i], true));
	if (path)
		return path;
	AUTO_FREE char *name = xasprintf(*stack->binary == '[' ? "%s" : "[%s]", stack->binary);
	return find_or_add(
		sorter->subjects, NULL,
		(struct profile_site){.location = name, .function = name, .whole_function = true});
}

static void add_path(const struct sorter *sorter, const struct catalog_stack *stack)
{
	struct subject **known = &sorter->known[sorter->cell->stack];
	if (!*known)
		*known = path_of(sorter, stack);
	for (const struct subject *path = *known; path; path = path->parent)
		add_frame(sorter, sorter->subjects->list.items[path->index]);
}

static void add_named(const struct sorter *sorter, const char *name)
{
	add_frame(sorter, find_or_add(sorter->subjects, NULL,
				      (struct profile_site){.location = *name ? name : "?"}));
}

static void add_locks(struct sorter *sorter, const struct replayed_run *run)
{
	for (size_t i = 0; i < run->locks->count; i++) {
		const struct lock *lock = &run->locks->items[i];
		AUTO_FREE char *name = lock_name(run, lock);
		struct subject *subject = find_or_add(sorter->subjects, NULL,
						      (struct profile_site){.location = name});
		lock_use_add(&subject->lock, run, lock);
		subject->site.function =
			lock->variable ? NULL : subject->lock.waiters.items->function;
		sorter->known[i] = subject;
	}
}

static void add_resources(struct sorter *sorter, const struct replayed_run *run)
{
	for (size_t i = 0; i < sorter->resources.count; i++) {
		const struct run_resource *resource = &sorter->resources.items[i];
		sorter->known[i] = find_or_add(sorter->subjects, NULL,
					       (struct profile_site){.location = resource->name});
		resource_use_add(&sorter->known[i]->resource, resource, run);
		if (resource->lock)
			lock_use_add(&sorter->known[i]->lock, run, resource->lock);
	}
}

/* The functions within which nearly all of the waiting for a tier happens, innermost first. */
static void find_tier_callers(struct sorter *sorter)
{
	const struct service_summary *service = replay_service(sorter->run->replay);
	for (uint32_t address = 1; address < sorter->catalog->addresses.count; address++) {
		const struct catalog_stack *stack =
			service_main_call(service, sorter->catalog, address);
		for (size_t i = 0; stack && i < stack->function_count; i++)
			if (service_share_within(service, sorter->catalog, address,
						 stack->functions[i]) >= SOLE_CALLER_SHARE)
				ARRAY_PUSH(&sorter->tier_callers,
					   (struct tier_caller){address, stack->functions[i]});
	}
}

/* What a tier does is part of the elapsed time of the functions that wait for it. */
static void add_elapsed(const struct sorter *sorter, const struct catalog_stack *stack)
{
	const struct service_summary *service = replay_service(sorter->run->replay);
	add_sites(sorter, stack->functions, stack->function_count);
	ARRAY_EACH(caller, &sorter->tier_callers) {
		if (!service_is_behind(service, service->addresses[sorter->cell->thread],
				       caller->address))
			continue;
		add_sites(sorter, &caller->function, 1);
		sorter->known[caller->function]->asleep_ns +=
			sorter->cell->kind == CELL_WORK ? sorter->cell->time_ns : 0;
	}
}

static bool takes_cell(const struct grouping *subjects, const struct replay_cell *cell)
{
	return cell->kind == CELL_WORK || subjects->view == VIEW_LOCK ||
	       subjects->view == VIEW_RESOURCE ||
	       ((subjects->elapsed || subjects->view == VIEW_PEER) && cell->kind == CELL_WAIT);
}

static void add_cell(const struct sorter *sorter)
{
	const struct catalog_stack *stack = &sorter->catalog->stacks.items[sorter->cell->stack];
	switch (sorter->subjects->view) {
	case VIEW_LINE:
		add_sites(sorter, stack->lines, stack->line_count);
		break;
	case VIEW_FUNCTION:
		if (sorter->subjects->elapsed)
			add_elapsed(sorter, stack);
		else
			add_sites(sorter, stack->functions, stack->function_count);
		break;
	case VIEW_PATH:
		add_path(sorter, stack);
		break;
	case VIEW_THREAD:
		add_named(sorter, sorter->thread_names.items[sorter->cell->thread]);
		break;
	case VIEW_PROCESS:
		add_named(sorter, sorter->catalog->threads.items[sorter->cell->thread].program);
		break;
	case VIEW_BINARY:
		add_named(sorter, stack->in_kernel && sorter->tells_kernel_apart ? KERNEL_BINARY
										 : stack->binary);
		break;
	case VIEW_LOCK:
		for (size_t i = 0; i < sorter->run->locks->count; i++)
			if (lock_is_held_by(&sorter->run->locks->items[i], sorter->cell->stack))
				add_frame(sorter, sorter->known[i]);
		break;
	case VIEW_RESOURCE:
		for (size_t i = 0; i < sorter->resources.count; i++)
			if (run_resource_has(&sorter->resources.items[i], sorter->run,
					     sorter->cell))
				add_frame(sorter, sorter->known[i]);
		break;
	case VIEW_PEER:
		ARRAY_EACH(resource, &sorter->resources)
			if (resource->use.type == TYPE_SERVICE &&
			    run_resource_has(resource, sorter->run, sorter->cell))
				add_named(sorter,
					  sorter->catalog->addresses.items[resource->address]);
		break;
	}
}

static void add_run(struct grouping *subjects, const struct replayed_run *run)
{
	const struct catalog *catalog = &run->run->catalog;
	struct run_resources resources = {0};
	if (subjects->view == VIEW_RESOURCE || subjects->view == VIEW_PEER)
		run_resources_init(&resources, run);
	AUTO_FREE struct subject **known =
		xcalloc(MAX(catalog->sites.count, catalog->stacks.count) + run->locks->count +
				resources.count,
			sizeof(struct subject *));
	AUTO_FREE uint32_t *depths =
		subjects->most_paths ? path_depths(run, subjects->most_paths) : NULL;
	struct sorter sorter = {.subjects = subjects,
				.depths = depths,
				.catalog = catalog,
				.run = run,
				.resources = resources,
				.known = known,
				.tells_kernel_apart = run->run->has_whole_stacks &&
						      run->run->trace.facts.kernel_sampled,
				.names_kernel = names_kernel(catalog)};
	if (subjects->view == VIEW_LOCK)
		add_locks(&sorter, run);
	if (subjects->view == VIEW_RESOURCE)
		add_resources(&sorter, run);
	if (subjects->elapsed)
		find_tier_callers(&sorter);
	thread_names_init(&sorter.thread_names, run);
	for (size_t i = 0; i < run->cell_count; i++) {
		sorter.cell = &run->cells[i];
		sorter.cell_index = (uint32_t)(run->first_cell + i);
		ARRAY_PUSH(&subjects->first_frames, subjects->frames.count);
		if (takes_cell(subjects, sorter.cell))
			add_cell(&sorter);
	}
	ARRAY_FREE(&sorter.tier_callers);
	thread_names_deinit(&sorter.thread_names);
	run_resources_deinit(&resources);
}

static void add_runs(struct grouping *subjects, const struct replays *replays)
{
	ARRAY_EACH(run, &replays->runs)
		add_run(subjects, run);
	ARRAY_PUSH(&subjects->first_frames, subjects->frames.count);
}

void grouping_init(struct grouping *subjects, const struct replays *replays, enum view view)
{
	*subjects = (struct grouping){.view = view};
	add_runs(subjects, replays);
}

void grouping_init_paths(struct grouping *subjects, const struct replays *replays, size_t most)
{
	*subjects = (struct grouping){.view = VIEW_PATH, .most_paths = most};
	add_runs(subjects, replays);
}

void grouping_init_elapsed(struct grouping *subjects, const struct replays *replays)
{
	*subjects = (struct grouping){.view = VIEW_FUNCTION, .elapsed = true};
	add_runs(subjects, replays);
}

void grouping_deinit(struct grouping *subjects)
{
	ARRAY_EACH(subject, &subjects->list) {
		ARRAY_FREE(&(*subject)->cells);
		lock_use_deinit(&(*subject)->lock);
		ARRAY_FREE(&(*subject)->resource.users);
	}
	ARRAY_FREE(&subjects->list);
	ARRAY_FREE(&subjects->frames);
	ARRAY_FREE(&subjects->first_frames);
	HASH_FREE_ALL(subjects->table);
}

struct frames subjects_of_cell(const struct grouping *subjects, uint32_t cell)
{
	const size_t *first = &subjects->first_frames.items[cell];
	size_t count = first[1] - first[0];
	return (struct frames){count ? subjects->frames.items + first[0] : NULL, count};
}

const struct subject *grouping_find(const struct grouping *subjects,
				    const struct profile_site *site)
{
	ARRAY_EACH(subject, &subjects->list) {
		const struct profile_site *own = &(*subject)->site;
		if (strcmp(own->location, site->location) == 0 &&
		    (!own->whole_function || !site->function ||
		     strcmp(own->function, site->function) == 0))
			return *subject;
	}
	return NULL;
}

char *subject_path(const struct subject *subject)
{
	size_t size = 0;
	for (const struct subject *path = subject; path; path = path->parent)
		size += strlen(path->site.function) + 1;
	char *text = xcalloc(size, 1), *at = text + size - 1;
	for (const struct subject *path = subject; path; path = path->parent) {
		/* A name may hold the separator, as Rust's [u8; 4] does. */
		for (size_t i = strlen(path->site.function); i-- > 0;)
			*--at = (char)(path->site.function[i] == ';' ? ','
								     : path->site.function[i]);
		if (path->parent)
			*--at = ';';
	}
	return text;
}

char *bare_function_name(const char *function)
{
	const char *at = strrchr(function, ')');
	if (!at || (at[1] && at[1] != ' ') || ends_with(function, "operator()"))
		return xstrdup(function);
	for (int depth = 1; depth > 0 && at > function;) {
		at--;
		depth += (*at == ')') - (*at == '(');
	}
	/* After a space, as in the name of a thread, brackets hold no parameters. */
	return at > function && at[-1] != ' ' ? xstrndup(function, (size_t)(at - function))
					      : xstrdup(function);
}
