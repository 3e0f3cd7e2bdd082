#include "record/waits.h"

#include "base/clock.h"
#include "kernel/remote.h"
#include "peers/descriptors.h"
#include "record/recorder.h"

#define SURVEY_LIFE_NS (2 * SECOND)
#define SHORTEST_SURVEY_GAP_NS (50 * MILLISECOND)

enum {
	SURVEY_GAP_PER_COST = 100,
	STACK_BYTES = 16384,
};

struct survey {
	struct job job;
	struct waits *waits;
	struct ids pids;
	struct descriptor_map *map;
	int64_t cost_ns;
};

static void run_survey(struct job *job)
{
	struct survey *survey = (struct survey *)job;
	int64_t start_ns = clock_thread_ns();
	survey->map = descriptor_map_scan(survey->pids.items, survey->pids.count);
	survey->cost_ns = clock_thread_ns() - start_ns;
}

static void finish_survey(struct job *job)
{
	AUTO_FREE struct survey *survey = (struct survey *)job;
	struct waits *waits = survey->waits;
	descriptor_map_free(waits->descriptors);
	waits->descriptors = survey->map;
	waits->surveyed_ns = clock_now_ns();
	waits->next_survey_ns = waits->surveyed_ns +
				MAX(SHORTEST_SURVEY_GAP_NS, SURVEY_GAP_PER_COST * survey->cost_ns);
	ARRAY_FREE(&survey->pids);
}

static void start_survey(struct recorder *recorder)
{
	struct survey *survey = NEW(struct survey);
	*survey = (struct survey){.job = {.run = run_survey, .finish = finish_survey},
				  .waits = &recorder->waits};
	for (struct process *at = recorder->tasks.processes; at; at = at->hh.next)
		ARRAY_PUSH(&survey->pids, at->pid);
	recorder->waits.next_survey_ns = NEVER;
	worker_submit(&recorder->surveyor, &survey->job);
}

bool waits_need_a_look(const struct recorder *recorder)
{
	return recorder->ledger.tier == WAKERS_INFERRED || recorder->settings->waits;
}

static struct descriptor find_descriptor(struct recorder *recorder, pid_t pid, int fd)
{
	struct waits *waits = &recorder->waits;
	struct descriptor found = descriptor_map_find(waits->descriptors, pid, fd);
	bool stale = found.kind == DESCRIPTOR_UNKNOWN ||
		     recorder->now_ns > waits->surveyed_ns + SURVEY_LIFE_NS;
	if (stale && recorder->now_ns >= waits->next_survey_ns && waits_need_a_look(recorder))
		start_survey(recorder);
	return found;
}

static void explain_descriptor(struct descriptor descriptor, struct wait_clue *clue, bool *idle)
{
	clue->channel = descriptor.channel;
	*idle = descriptor.kind != DESCRIPTOR_OUTSIDE;
	switch (descriptor.kind) {
	case DESCRIPTOR_INSIDE:
		clue->cause = WAIT_FOR_PEER;
		break;
	case DESCRIPTOR_OUTSIDE:
	case DESCRIPTOR_CLIENTS:
		clue->cause = WAIT_FOR_OUTSIDE;
		break;
	case DESCRIPTOR_MIXED:
	case DESCRIPTOR_UNKNOWN:
		break;
	}
}

static struct wait_clue explain(struct recorder *recorder, struct thread *thread)
{
	struct wait *wait = &thread->wait;
	const struct call_wait *call = &wait->call;
	struct wait_clue clue = {.deadline_ns =
					 call->timeout_ns == NEVER
						 ? call->deadline_ns
						 : thread->account.since_ns + call->timeout_ns};
	wait->idle = false;
	switch (call->object) {
	case CALL_ON_TIME:
	case CALL_ON_DEVICE:
		clue.cause = WAIT_FOR_OUTSIDE;
		break;
	case CALL_ON_FUTEX:
		/* The words of one lock, barrier or condition lie side by side. */
		clue.channel = call->key / ARCH_CACHE_LINE;
		clue.cause = WAIT_FOR_PEER;
		wait->idle = clue.deadline_ns == NEVER;
		break;
	case CALL_ON_CHILD:
		clue.cause = recorder->settings->follow_forks ? WAIT_FOR_PEER : WAIT_FOR_OUTSIDE;
		wait->idle = recorder->settings->follow_forks;
		break;
	case CALL_ON_DESCRIPTOR:
		explain_descriptor(find_descriptor(recorder, thread->process->pid, (int)call->key),
				   &clue, &wait->idle);
		break;
	case CALL_ON_SIGNAL:
	case CALL_ON_UNKNOWN:
		break;
	}
	return clue;
}

static void walk_sleeping_stack(struct recorder *recorder, struct thread *thread)
{
	const struct call_state *state = &thread->wait.state;
	uint8_t bytes[STACK_BYTES];
	struct stack_copy stack = {
		.regs = {[ARCH_REG_SP] = state->sp.value, [ARCH_REG_IP] = state->ip.value},
		.known_regs = 1U << ARCH_REG_SP | 1U << ARCH_REG_IP,
		.bytes = bytes,
		.size = remote_read_some(thread->tid, state->sp, bytes, sizeof bytes),
	};
	samples_walk(recorder, thread, &stack, WALK_OF_WAIT);
}

void waits_look(struct recorder *recorder, struct thread *thread)
{
	struct wait *wait = &thread->wait;
	if (!alarm_read_call(&thread->alarm, &wait->state))
		return;
	wait->call = call_describe(thread->tid, &wait->state);
	ledger_describe_wait(&thread->account, explain(recorder, thread));
	if (recorder->settings->waits && !recorder->watching.watches[WATCHED_WAIT_STACKS] &&
	    !wait->idle)
		walk_sleeping_stack(recorder, thread);
}

void waits_walked(struct recorder *recorder, struct thread *thread, uint64_t serial,
		  const struct walk *walk)
{
	struct wait *wait = &thread->wait;
	if (serial != wait->serial)
		return;
	wait->walked = true;
	wait->site = samples_innermost(recorder, walk);
	wait->callee = walk->callee;
	wait->selected = experiments_selects(recorder, walk, EXPERIMENT_WAIT);
}

static bool is_finding(const struct recorder *recorder, const struct thread *thread,
		       struct ended_wait ended)
{
	return recorder->settings->waits && ended.outside && ended.length_ns > 0 &&
	       !thread->wait.idle;
}

/* Without privileges, a wait that was over before the tick is taken to be the last one again. */
static bool repeats_last(const struct wait *wait, struct ended_wait ended)
{
	return wait->call.object == CALL_ON_TIME && ended.length_ns >= wait->call.timeout_ns / 2 &&
	       ended.length_ns - TICK_NS / 2 < wait->call.timeout_ns;
}

void waits_ended(struct recorder *recorder, struct thread *thread, struct ended_wait ended)
{
	struct wait *wait = &thread->wait;
	if (is_finding(recorder, thread, ended)) {
		bool known = wait->site && (wait->walked || repeats_last(wait, ended));
		recorder->waits.outside_ns += ended.length_ns;
		recorder->waits.unattributed_ns += known ? 0 : ended.length_ns;
		if (known)
			samples_count_wait(recorder, wait->site, wait->callee ?: wait->call.name,
					   ended.length_ns);
		if (known && wait->selected)
			experiments_hit(recorder, thread, ended.length_ns);
	}
	wait->serial++;
	wait->walked = wait->unwatchable = false;
}
