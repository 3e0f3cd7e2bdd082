#include "record/freeze.h"

#include "base/message.h"
#include "patch/patch.h"
#include "record/pauses.h"
#include "record/recorder.h"

/* A thread that is busy in the kernel does not stop, and the others must not wait long for it. */
#define ATTEMPT_NS LEDGER_LONGEST_PAUSE_NS

enum {
	MOST_ATTEMPTS = 20
};

struct installation {
	struct patch *patch;
	struct spot spot;
	struct point *point;
};

struct freeze {
	ARRAY(struct installation) installations;
	bool restoring;
	unsigned attempts;
	int64_t attempt_ns; /* when the present attempt began, or 0 */
};

struct held_threads {
	ARRAY_FIELDS(struct held_thread);
};

struct prepared_patch prepare_patch(pid_t tid, const struct spot *spot)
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
	if (prepared->patch)
		patch_free(prepared->patch);
	error_free(prepared->refusal);
}

static struct freeze *freeze_of(struct recorder *recorder, struct image *image)
{
	if (!image->freeze) {
		image->freeze = NEW(struct freeze);
		ARRAY_PUSH(&recorder->points.frozen, image);
	}
	return image->freeze;
}

static void thaw(struct recorder *recorder, const struct image *image)
{
	THREADS_EACH(thread, image->process->threads, sibling) {
		if (!thread->bound_for_entry)
			alarm_close(&thread->alarm);
		if (thread->hold == HOLD_FREEZE)
			tasks_resume(&recorder->tasks, thread, 0);
	}
	image->freeze->attempt_ns = 0;
}

void freeze_cancel(struct recorder *recorder, struct image *image)
{
	struct freeze *freeze = image->freeze;
	if (!freeze)
		return;
	thaw(recorder, image);
	ARRAY_EACH(installation, &freeze->installations)
		patch_free(installation->patch);
	ARRAY_FREE(&freeze->installations);
	IMAGES_REMOVE(&recorder->points.frozen, image);
	free(TAKE(image->freeze));
}

bool freeze_takes(struct recorder *recorder, struct thread *thread)
{
	const struct image *image = thread->process->image;
	if (!image || !image->freeze || !image->freeze->attempt_ns)
		return false;
	THREADS_REMOVE(recorder->tasks.paused, thread, paused);
	thread->hold = HOLD_FREEZE;
	return true;
}

/* The second look shows that the alarm was set before the thread could have left that call. */
static bool pin_sleeper(struct recorder *recorder, struct thread *thread, struct call_state *state)
{
	struct wait wait = {0};
	if (!alarm_read_call(&thread->alarm, &wait.state)) {
		if (!thread->alarm.clock_on && !pauses_set_alarm(recorder, thread, NULL))
			alarm_clear(&thread->alarm);
		return false;
	}
	*state = wait.state;
	if (thread->alarm.address_on && thread->alarm.address.value == state->ip.value)
		return true;
	wait.call = call_describe(thread->tid, &wait.state);
	return pauses_set_alarm(recorder, thread, &wait) &&
	       alarm_read_call(&thread->alarm, state) && state->ip.value == wait.state.ip.value;
}

static bool pin(struct recorder *recorder, struct thread *thread, struct held_threads *held)
{
	struct call_state state;
	if (thread->exiting)
		return true;
	if (thread->hold == HOLD_PAUSE)
		freeze_takes(recorder, thread);
	bool stopped = thread->hold != HOLD_NONE || thread->job_stopped;
	if (thread->awaited || (!stopped && thread->bound_for_entry))
		return false;
	if (stopped ? !alarm_read_call(&thread->alarm, &state) &&
			      !arch_get_call(thread->tid, &state)
		    : !pin_sleeper(recorder, thread, &state))
		return false;
	ARRAY_PUSH(held, (struct held_thread){state.ip, state.sp});
	return true;
}

static void fall_back(struct recorder *recorder, struct image *image,
		      const struct installation *installation, const char *reason)
{
	say_warning("--fast-count cannot take %s, so it gets a breakpoint: %s",
		    installation->spot.description, reason);
	patch_free(installation->patch);
	AUTO_ERROR struct error *error = trap_set(recorder, image, &installation->spot,
						  installation->point, VISIT_PROGRESS, NULL);
	if (error)
		say_error_as_warning(error);
}

static struct error *install(const struct image *image, const struct installation *installation,
			     const struct held_threads *held)
{
	ARRAY_EACH(trap, &image->traps) {
		struct live_addr address = (*trap)->address;
		if (address.value != installation->spot.address.value &&
		    patch_moved_address(installation->patch, address).value != address.value)
			return error_new(ERROR_INPUT, "its jump would cover another place");
	}
	return patch_install(installation->patch, held->items, held->count);
}

static void install_all(struct recorder *recorder, struct image *image,
			const struct held_threads *held)
{
	struct freeze *freeze = image->freeze;
	for (size_t i = freeze->installations.count; i-- > 0;) {
		struct installation installation = freeze->installations.items[i];
		AUTO_ERROR struct error *error = install(image, &installation, held);
		if (error && error->kind == ERROR_NOT_FOUND)
			continue;
		freeze->installations.items[i] =
			freeze->installations.items[--freeze->installations.count];
		if (error)
			fall_back(recorder, image, &installation, error->cause);
		else
			polled_add_patch(recorder, image, installation.patch, installation.point);
	}
}

static void restore_all(struct image *image)
{
	ARRAY_EACH(counting, &image->polled.patches) {
		AUTO_ERROR struct error *error = patch_restore(counting->patch);
		if (error)
			say_error_as_warning(error);
	}
	image->freeze->restoring = false;
}

static void give_up(struct recorder *recorder, struct image *image)
{
	struct freeze *freeze = image->freeze;
	ARRAY_EACH(installation, &freeze->installations)
		fall_back(recorder, image, installation,
			  "its threads were never all out of the way");
	freeze->installations.count = 0;
	if (freeze->restoring)
		say_warning("process %d keeps its harmless counting jump: its threads never all "
			    "stopped",
			    image->process->pid);
	freeze_cancel(recorder, image);
}

static void advance(struct recorder *recorder, struct image *image)
{
	struct freeze *freeze = image->freeze;
	freeze->attempt_ns = freeze->attempt_ns ?: recorder->now_ns;
	struct held_threads held = {0};
	bool frozen = true;
	THREADS_EACH(thread, image->process->threads, sibling)
		frozen &= pin(recorder, thread, &held);
	if (frozen && freeze->restoring)
		restore_all(image);
	else if (frozen)
		install_all(recorder, image, &held);
	ARRAY_FREE(&held);

	if (!freeze->restoring && freeze->installations.count == 0)
		return freeze_cancel(recorder, image);
	if (!frozen && recorder->now_ns < freeze->attempt_ns + ATTEMPT_NS)
		return;
	thaw(recorder, image);
	if (++freeze->attempts == MOST_ATTEMPTS)
		give_up(recorder, image);
}

void freeze_install(struct recorder *recorder, struct image *image, struct patch *patch,
		    const struct spot *spot, struct point *point)
{
	ARRAY_PUSH(&freeze_of(recorder, image)->installations,
		   (struct installation){patch, *spot, point});
	advance(recorder, image);
}

void freeze_restore(struct recorder *recorder, struct image *image)
{
	freeze_cancel(recorder, image);
	if (image->polled.patches.count > 0)
		freeze_of(recorder, image)->restoring = true;
}

void freeze_tick(struct recorder *recorder)
{
	for (size_t i = recorder->points.frozen.count; i-- > 0;)
		advance(recorder, recorder->points.frozen.items[i]);
}
