#include "guess/trial.h"

#include <math.h>

#define SHORTEST_SLICE_NS (3 * MILLISECOND)

enum {
	FEWEST_SLICES = 4,
	FEWEST_HURRIED = 100,
};

void trial_begin(struct trial *trial, int64_t trap_ns)
{
	*trial = (struct trial){.trap_ns = trap_ns};
}

void trial_restart(struct trial *trial)
{
	trial->began = trial->now;
	trial->seen = (struct evidence){0};
	trial->hurried_visits = trial->visits_at_tick = trial->mark_count = 0;
}

static size_t member_index(const struct trial *trial, pid_t tid)
{
	size_t index = 0;
	while (index < trial->member_count && trial->members[index].tid != tid)
		index++;
	return index;
}

bool trial_has_member(const struct trial *trial, pid_t tid)
{
	return trial->member_count == TRIAL_MEMBERS ||
	       member_index(trial, tid) < trial->member_count;
}

static struct member *enrol(struct trial *trial, struct sighting thread)
{
	size_t index = member_index(trial, thread.tid);
	if (index == TRIAL_MEMBERS)
		index = (size_t)thread.tid % TRIAL_MEMBERS;
	else if (index == trial->member_count)
		trial->member_count++;
	if (trial->members[index].tid != thread.tid)
		trial->members[index] = (struct member){.tid = thread.tid};
	trial->seen.main_is_member |= thread.is_main;
	trial->seen.members_wait |= thread.woken_ns > trial->began.real_ns;
	return &trial->members[index];
}

void trial_visit(struct trial *trial, struct sighting thread)
{
	struct member *member = enrol(trial, thread);
	trial->seen.visits++;
	trial->hurried_visits +=
		member->visited_ns && thread.virtual_ns - member->visited_ns < trial->trap_ns;
	member->visited_ns = thread.virtual_ns;
}

void trial_sample(struct trial *trial, struct sighting thread, bool inside)
{
	trial->seen.samples++;
	trial->seen.inside_samples += inside;
	if (inside || trial_has_member(trial, thread.tid)) {
		enrol(trial, thread);
		trial->seen.member_samples++;
	} else {
		trial->seen.others_wait |= thread.woken_ns > trial->began.real_ns;
	}
}

/* Slices run from beat to beat, so that those of a slow function hold whole visits. */
void trial_tick(struct trial *trial, struct gauges now)
{
	trial->now = now;
	if (!trial->began.real_ns && !trial_is_ruinous(trial))
		trial_restart(trial);
	size_t count = trial->mark_count;
	trial->beat = trial->seen.visits > trial->visits_at_tick;
	trial->visits_at_tick = trial->seen.visits;
	if (trial->beat && count < COUNT_OF(trial->marks) &&
	    (count == 0 ||
	     now.real_ns - trial->marks[count - 1].gauges.real_ns >= SHORTEST_SLICE_NS))
		trial->marks[trial->mark_count++] = (struct trial_mark){now, trial->seen.visits};
}

bool trial_is_ruinous(const struct trial *trial)
{
	return trial->hurried_visits >= FEWEST_HURRIED &&
	       4 * trial->hurried_visits > 3 * trial->seen.visits;
}

int64_t trial_age_ns(const struct trial *trial)
{
	return trial->now.real_ns - trial->began.real_ns;
}

/* A total falls when a process ends. */
static uint64_t growth(uint64_t from, uint64_t to)
{
	return to > from ? to - from : 0;
}

static double bytes_between(const struct trial_mark *from, const struct trial_mark *to,
			    size_t direction)
{
	return (double)growth(from->gauges.bytes[direction], to->gauges.bytes[direction]);
}

static double agreement_in(const struct trial *trial, size_t direction)
{
	if (trial->mark_count <= FEWEST_SLICES)
		return 0;
	const struct trial_mark *first = trial->marks, *last = first + trial->mark_count - 1;
	double bytes = bytes_between(first, last, direction), misfit = 0;
	double bytes_per_visit = bytes / (double)(last->visits - first->visits);
	for (const struct trial_mark *mark = first; mark < last; mark++)
		misfit += fabs(bytes_between(mark, mark + 1, direction) -
			       bytes_per_visit * (double)(mark[1].visits - mark->visits));
	return bytes > misfit ? 1 - misfit / bytes : 0;
}

struct evidence trial_evidence(const struct trial *trial)
{
	const struct gauges *from = &trial->began, *to = &trial->now;
	struct evidence evidence = trial->seen;
	evidence.spent = (struct gauges){.real_ns = to->real_ns - from->real_ns,
					 .busy_ns = to->busy_ns - from->busy_ns,
					 .io_calls = growth(from->io_calls, to->io_calls)};
	for (size_t direction = 0; direction < DIRECTIONS; direction++) {
		evidence.spent.bytes[direction] =
			growth(from->bytes[direction], to->bytes[direction]);
		evidence.agreement = MAX(evidence.agreement, agreement_in(trial, direction));
	}
	return evidence;
}
