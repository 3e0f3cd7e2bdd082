/* A program that the guardian forks, and hands over before its exec. */
#include <errno.h>
#include <signal.h>

#include "base/message.h"
#include "kernel/diagnose.h"
#include "record/target.h"

static struct point *run_point(const struct target *target)
{
	return points_find(target->scans->placing->points, "end-to-end", false);
}

static struct error *take_hold(struct target *target, pid_t pid)
{
	const struct record_settings *settings = target->settings;
	if (!pid)
		return NULL;
	TRY(output_open(target->output, settings->output, pid, settings->command));
	if (!ptrace_seize(pid, settings->follow_forks))
		return diagnose_ptrace_refusal(pid, errno);
	perf_setup_clear(target->setup);
	TRY(perf_setup_add(target->setup, pid, true));
	threads_add(target->threads, pid, pid, NULL, target->status->now_ns);
	target->root = pid;
	link_accept(target->link);
	return NULL;
}

/* Nothing of the program has run, so ending it is the same as not having started it. */
static void refuse(struct target *target, struct error *error)
{
	target->link->shared->refused = true;
	kill(target->root, SIGKILL);
	run_fail(target->status, error);
}

static void ready(void *context, struct image *image,
		  __attribute__((unused)) enum scan_occasion occasion, struct error *error)
{
	struct target *target = context;
	const struct thread *thread = image->process->threads;
	bool is_root = thread->tid == target->root;
	if (is_root && !target->status->begun &&
	    (error = error ?: target_begin(target, image->facts.loads_code)))
		return refuse(target, error);
	if (error)
		say_error_as_warning(error);
	error_free(error);
	target->status->begun |= is_root;
	if (is_root && target->settings->end_to_end) {
		points_armed(target->scans->placing->points, run_point(target),
			     image->facts.build_id);
		experiments_begin_run(target->experiments, thread->number);
	}
}

static bool ended(struct target *target, const struct thread *thread)
{
	if (thread->tid != target->root)
		return false;
	target->root = 0;
	target->ended_ns = target->ended_ns ?: target->status->now_ns;
	if (target->settings->end_to_end && target->experiments->window.state == WINDOW_OPEN) {
		run_point(target)->visits++;
		experiments_end_run(target->experiments, thread->number, run_point(target)->number,
				    target->status->now_ns);
	}
	return false;
}

const struct target_kind launched_target = {true, true, take_hold, ready, ended};
