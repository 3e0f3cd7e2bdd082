#include "patch/fast_count.h"

#include "base/message.h"

struct prepared_patch fast_count_prepare(pid_t tid, const struct spot *spot)
{
	struct prepared_patch prepared = {0};
	struct patch_spot where = {spot->address, spot->function_start, spot->function_end};
	prepared.refusal = spot->semaphore.value
				   ? error_new(ERROR_INPUT, "it is a probe with a semaphore")
				   : patch_prepare(tid, where, &prepared.patch);
	return prepared;
}

void prepared_patch_deinit(struct prepared_patch *prepared)
{
	patch_free(prepared->patch);
	error_free(prepared->refusal);
}

struct error *fast_count_set_trap(const struct fast_count *fast, const struct spot *spot,
				  struct point *point, enum visit_role role, struct trap **made)
{
	struct live_addr address = spot->address;
	ARRAY_EACH(counting, &fast->installed)
		address = patch_moved_address(counting->patch, address);
	return traps_set(fast->traps, spot, address, point, role, made);
}

struct live_addr fast_count_original_address(const struct fast_count *fast, struct live_addr ip)
{
	ARRAY_EACH(counting, &fast->installed)
		ip = patch_original_address(counting->patch, ip);
	return ip;
}

void fast_count_refuse(const struct spot *spot, const char *reason)
{
	say_warning("--fast-count cannot take %s, so it gets a breakpoint: %s", spot->description,
		    reason);
}

static void fall_back(const struct fast_count *fast, const struct counting_patch *counting,
		      const char *reason)
{
	fast_count_refuse(&counting->spot, reason);
	patch_free(counting->patch);
	AUTO_ERROR struct error *error =
		fast_count_set_trap(fast, &counting->spot, counting->point, VISIT_PROGRESS, NULL);
	if (error)
		say_error_as_warning(error);
}

static struct error *install(const struct fast_count *fast, const struct counting_patch *counting,
			     const struct held_threads *held)
{
	ARRAY_EACH(trap, fast->traps) {
		struct live_addr address = (*trap)->address;
		if (address.value != counting->spot.address.value &&
		    patch_moved_address(counting->patch, address).value != address.value)
			return error_new(ERROR_INPUT, "its jump would cover another place");
	}
	return patch_install(counting->patch, held->items, held->count);
}

static bool install_all(void *context, const struct held_threads *held)
{
	struct fast_count *fast = context;
	for (size_t i = fast->waiting.count; i-- > 0;) {
		struct counting_patch counting = fast->waiting.items[i];
		AUTO_ERROR struct error *error = install(fast, &counting, held);
		if (error && error->kind == ERROR_NOT_FOUND)
			continue;
		fast->waiting.items[i] = fast->waiting.items[--fast->waiting.count];
		if (error)
			fall_back(fast, &counting, error->cause);
		else
			ARRAY_PUSH(&fast->installed, counting);
	}
	return fast->waiting.count == 0;
}

static void give_up_installing(void *context)
{
	struct fast_count *fast = context;
	ARRAY_EACH(counting, &fast->waiting)
		fall_back(fast, counting, "its threads were never all out of the way");
	fast->waiting.count = 0;
}

void fast_count_install(struct fast_count *fast, struct patch *patch, const struct spot *spot,
			struct point *point)
{
	ARRAY_PUSH(&fast->waiting, (struct counting_patch){patch, *spot, point, 0});
	freezes_request(fast->freezes, fast->process,
			(struct frozen_work){install_all, give_up_installing, fast});
}

static bool restore_all(void *context, __attribute__((unused)) const struct held_threads *held)
{
	const struct fast_count *fast = context;
	ARRAY_EACH(counting, &fast->installed) {
		AUTO_ERROR struct error *error = patch_restore(counting->patch);
		if (error)
			say_error_as_warning(error);
	}
	return true;
}

static void give_up_restoring(void *context)
{
	const struct fast_count *fast = context;
	say_warning("process %d keeps its harmless counting jump: its threads never all stopped",
		    fast->process->pid);
}

void fast_count_restore(struct fast_count *fast)
{
	freezes_cancel(fast->freezes, fast->process);
	if (fast->installed.count > 0)
		freezes_request(fast->freezes, fast->process,
				(struct frozen_work){restore_all, give_up_restoring, fast});
}

void fast_count_fork(const struct fast_count *parent, struct fast_count *child)
{
	ARRAY_EACH(counting, &parent->installed)
		ARRAY_PUSH(&child->installed,
			   (struct counting_patch){patch_fork(counting->patch, child->process->pid),
						   counting->spot, counting->point, 0});
}

void fast_count_deinit(struct fast_count *fast)
{
	freezes_cancel(fast->freezes, fast->process);
	ARRAY_EACH(counting, &fast->waiting)
		patch_free(counting->patch);
	ARRAY_EACH(counting, &fast->installed)
		patch_free(counting->patch);
	ARRAY_FREE(&fast->waiting);
	ARRAY_FREE(&fast->installed);
}

void fast_count_poll(struct fast_count *fast)
{
	ARRAY_EACH(counting, &fast->installed) {
		uint64_t visits;
		if (!patch_read(counting->patch, &visits) || visits < counting->visits)
			continue;
		counting->point->untold += visits - counting->visits;
		counting->visits = visits;
	}
}

void fast_count_use_thread(struct fast_count *fast, pid_t tid)
{
	ARRAY_EACH(counting, &fast->installed)
		patch_use_thread(counting->patch, tid);
}
