#include "guess/guess_trials.h"

#include "guess/guess.h"

#include "guess/guess_wording.h"
#include "guess/io_totals.h"

/* A pause costs processor time itself, so they are few. The length is no usual timer's. */
#define SLOWING_CYCLE_NS (11 * MILLISECOND)

/* Of a larger family of workers, some stand for all. */
enum {
	MOST_PROCESSES = 32
};

struct image *lineage_next(const struct guess *guess, uint64_t lineage, const struct image *after)
{
	const struct process *process = after ? after->process->hh.next : guess->threads->processes;
	while (process && !(process->image && process->image->lineage == lineage))
		process = process->hh.next;
	return process ? process->image : NULL;
}

struct gauges gauges_of_time(const struct guess *guess)
{
	const struct ledger *ledger = guess->ledger;
	struct gauges gauges = {.real_ns = guess->status->now_ns,
				.busy_ns = ledger_busy_ns(ledger)};
	for (size_t i = 0; i < ledger->processor_count; i++) {
		const struct processor *processor = &ledger->processors[i];
		if (processor->holder)
			gauges.busy_ns += guess->status->now_ns - processor->holder->since_ns;
	}
	return gauges;
}

static struct gauges read_gauges(const struct guess *guess)
{
	struct gauges gauges = gauges_of_time(guess);
	const struct image *image = NULL;
	struct io_totals totals;
	for (size_t i = 0;
	     i < MOST_PROCESSES && (image = lineage_next(guess, guess->lineage, image)); i++) {
		if (!io_totals_read(image->process->pid, &totals))
			continue;
		gauges.bytes[0] += totals.read_bytes;
		gauges.bytes[1] += totals.written_bytes;
		gauges.io_calls += totals.calls;
	}
	return gauges;
}

static struct sighting sighting_of(const struct guess *guess, const struct thread *thread,
				   int64_t time_ns)
{
	return (struct sighting){
		.tid = thread->tid,
		.is_main = thread->tid == thread->process->pid,
		.virtual_ns = ledger_virtual_time(guess->ledger, thread->account, time_ns),
		.woken_ns = thread->account->last_wait_end_ns,
	};
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TAKEN_SEATS_EACH(each, guess)                            \
	for (struct seat *each = (guess)->trials.seats;          \
	     each < (guess)->trials.seats + MOST_TRIALS; each++) \
		if (each->candidate)
// NOLINTEND(bugprone-macro-parentheses)

static void count_visit(void *context, const struct trap *trap, const struct thread *thread,
			int64_t time_ns)
{
	struct guess *guess = context;
	TAKEN_SEATS_EACH(seat, guess)
	{
		if (thread && seat->address.value == trap->address.value)
			trial_visit(&seat->trial, sighting_of(guess, thread, time_ns));
	}
}

static bool passes_through(const struct walk *walk, uint64_t entry)
{
	for (size_t i = 0; i < walk->entry_count; i++)
		if (walk->entries[i].value == entry)
			return true;
	return false;
}

void guess_trials_sample(struct guess *guess, const struct thread *thread, const struct walk *walk)
{
	TAKEN_SEATS_EACH(seat, guess)
	{
		trial_sample(&seat->trial, sighting_of(guess, thread, guess->status->now_ns),
			     passes_through(walk, seat->candidate->entry));
	}
}

struct error *guess_trials_start(struct guess *guess, struct candidate *candidate)
{
	const struct spot *spot = &guess->nominees[candidate - guess->candidates.items].spot;
	struct seat *seat = guess->trials.seats;
	while (seat->candidate)
		seat++;
	seat->candidate = candidate;
	seat->address = spot->address;
	candidate->dragged = spot->beside_hot_code &&
			     trap_kit_breakpoints_drag(guess->images->trap_kit) &&
			     !trap_kit_has_uprobes(guess->images->trap_kit);

	int64_t trap_ns = 0;
	struct image *image = NULL;
	for (size_t i = 0;
	     i < MOST_PROCESSES && (image = lineage_next(guess, guess->lineage, image)); i++) {
		struct trap *trap;
		TRY(fast_count_set_trap(&image->fast_count, spot, NULL, VISIT_PROGRESS, &trap));
		trap->on_visit = count_visit;
		trap->context = guess;
		trap_ns = trap->cost_ns;
	}
	trial_begin(&seat->trial, trap_ns);
	return NULL;
}

static struct trap *trap_on_trial_at(const struct image *image, struct live_addr address)
{
	ARRAY_EACH(trap, &image->traps)
		if (!(*trap)->point && (*trap)->address.value == address.value)
			return *trap;
	return NULL;
}

static void vacate(struct guess *guess, struct seat *seat)
{
	for (struct image *image = NULL; (image = lineage_next(guess, guess->lineage, image));) {
		struct trap *trap = trap_on_trial_at(image, seat->address);
		if (trap)
			traps_remove(&image->traps, trap);
	}
	seat->candidate = NULL;
	guess->trials.examination = (struct examination){0};
}

void guess_trials_end_all(struct guess *guess)
{
	TAKEN_SEATS_EACH(seat, guess)
	{
		if (seat->candidate->standing == STANDING_WATCHED)
			seat->candidate->standing = STANDING_QUIET;
		vacate(guess, seat);
	}
}

static bool is_decided(struct guess_trials *trials, struct seat *seat, int64_t watch_ns)
{
	if (seat->candidate->standing == STANDING_EXAMINED)
		return examination_follow(&trials->examination, seat->candidate, &seat->trial);
	return candidate_follow(seat->candidate, &seat->trial, watch_ns);
}

void guess_trials_tick(struct guess *guess, int64_t watch_ns)
{
	struct gauges now = read_gauges(guess);
	TAKEN_SEATS_EACH(seat, guess)
	{
		trial_tick(&seat->trial, now);
		if (!is_decided(&guess->trials, seat, watch_ns))
			continue;
		guess_tell_trial(guess, seat->candidate);
		vacate(guess, seat);
	}
}

/* One that is held, or just released, is yet to be credited for that. */
static bool is_spared(const struct guess_trials *trials, const struct thread *thread, bool charged)
{
	if (thread->hold != HOLD_NONE || thread->account->released_ns)
		return false;
	return (charged && thread->account->activity == ACTIVITY_WAITING) ||
	       (trials->examination.slowing == SLOWING_OTHERS &&
		trial_has_member(&trials->seats[0].trial, thread->tid));
}

/* Pauses overshoot, and what that has added to the delay is part of the next charge. */
static bool charge_if_due(struct guess *guess)
{
	struct guess_trials *trials = &guess->trials;
	struct ledger *ledger = guess->ledger;
	if (guess->status->now_ns < trials->charged_ns + SLOWING_CYCLE_NS)
		return false;
	int64_t wanted_ns =
		trials->delay_at_charge_ns + (int64_t)(SLOWING_SHARE * SLOWING_CYCLE_NS);
	ledger_charge_all(ledger, MAX(wanted_ns - ledger->delay_ns, 0));
	trials->charged_ns = guess->status->now_ns;
	trials->delay_at_charge_ns = ledger->delay_ns;
	return true;
}

void guess_trials_apply_slowing(struct guess *guess)
{
	struct guess_trials *trials = &guess->trials;
	struct ledger *ledger = guess->ledger;
	if (trials->examination.slowing == SLOWING_NONE) {
		trials->delay_at_charge_ns = ledger->delay_ns;
		return ledger_forgive(ledger);
	}
	bool charged = charge_if_due(guess);
	THREADS_EACH(thread, guess->threads->active, active)
		if (is_spared(trials, thread, charged))
			ledger_excuse(ledger, ledger_account(ledger, thread->number));
}
