#include "simulator_machine.h"

#define BOOT_NS SECOND
#define WARM_UP_NS (100 * MILLISECOND)

void machine_emit(struct machine *machine, const struct task *task, struct event event)
{
	event.time_ns = machine->now_ns;
	event.thread = task ? task->thread : NO_THREAD;
	if (machine->profiled)
		ledger_take(&machine->ledger, &event);
	if (machine->kept)
		packed_events_add(machine->kept, &event);
}

static struct machine *machine_create(const struct program *program, struct trial trial,
				      bool profiled, struct packed_events *kept)
{
	struct machine *machine = NEW(struct machine);
	machine->program = program;
	machine->random = random_seeded(trial.seed);
	machine->now_ns = BOOT_NS;
	machine->line = trial.line;
	machine->real_speedup = profiled ? 0 : trial.speedup;
	machine->profiled = profiled;
	machine->kept = kept;
	for (size_t i = 0; i < COUNT_OF(machine->timers_ns); i++)
		machine->timers_ns[i] = NEVER;
	for (size_t i = 0; i < MOST_OBJECTS; i++)
		machine->counts[i] = program->objects[i].count;
	ledger_init(&machine->ledger, trial.tier, program->processor_count);
	window_init(&machine->window);
	window_add_point(&machine->window);
	if (profiled)
		machine_set_timer(machine, SUPERVISOR_TIMER, BOOT_NS);
	for (size_t i = 0; i < program->thread_count; i++)
		if (!program->scripts[i].spawned)
			task_start(machine, &machine->tasks[i], NULL);
	return machine;
}

static void machine_destroy(struct machine *machine)
{
	window_deinit(&machine->window);
	ledger_deinit(&machine->ledger);
	free(machine);
}

/* Until the first visit after that time. */
static void run_for(struct machine *machine, int64_t length_ns)
{
	int64_t end_ns = machine->now_ns + length_ns;
	while (machine->last_visit_ns < end_ns)
		machine_advance(machine);
}

double simulate_cost_ns(const struct program *program, struct trial trial, int64_t length_ns)
{
	struct machine *machine = machine_create(program, trial, false, NULL);
	run_for(machine, WARM_UP_NS);
	int64_t start_ns = machine->now_ns;
	machine->visits = 0;
	machine->latency_sum_ns = 0;
	run_for(machine, length_ns);
	int64_t total_ns = program->latency ? machine->latency_sum_ns : machine->now_ns - start_ns;
	double cost_ns = (double)total_ns / (double)machine->visits;
	machine_destroy(machine);
	return cost_ns;
}

struct totals {
	double visits, cost_ns, virtual_ns, real_ns;
};

static void add_window(struct totals *totals, const struct window *window, bool latency)
{
	double duration_ns = (double)window_duration_ns(window);
	totals->visits += (double)window->tallies.items[0].departures;
	totals->cost_ns += duration_ns * (latency ? window_mean_in_flight(window, 0) : 1);
	totals->virtual_ns += duration_ns;
	totals->real_ns += (double)(window->closed.real_ns - window->opened.real_ns);
}

static void experiment(struct machine *machine, struct trial trial, struct totals *totals)
{
	struct window *window = &machine->window;
	machine->virtual_speedup = trial.speedup;
	machine->held_share = trial.held_share;
	ledger_forgive(&machine->ledger);
	window_start(window, 0, machine->now_ns);
	while (window->state != WINDOW_CLOSED && !window_is_stalled(window, machine->now_ns))
		machine_advance(machine);
	if (window->state == WINDOW_CLOSED)
		add_window(totals, window, machine->program->latency);
	window_finish(window, trial.speedup == 0 && trial.held_share == 0);
}

struct verdict simulate_profiler(const struct program *program, struct trial trial)
{
	struct machine *machine = machine_create(program, trial, true, NULL);
	struct totals before = {0}, after = {0};
	run_for(machine, WARM_UP_NS);
	for (unsigned i = 0; i < trial.pairs; i++) {
		experiment(machine, (struct trial){0}, &before);
		experiment(machine, trial, &after);
	}
	struct verdict verdict = {
		.gain = 1 - (after.cost_ns / after.visits) / (before.cost_ns / before.visits),
		.real_slowdown =
			1 - (after.visits / after.real_ns) / (before.visits / before.real_ns),
		.baseline_stretch = 1 - before.virtual_ns / before.real_ns,
		.longest_pause_ns = machine->longest_pause_ns,
	};
	machine_destroy(machine);
	return verdict;
}

static void fill_catalog(struct catalog *catalog, const struct machine *machine)
{
	catalog_init(catalog);
	for (uint32_t i = 1; i <= machine->threads_started; i++)
		catalog_add_thread(catalog, (struct catalog_thread){1, (pid_t)i, "model", "model",
								    .outside = false});
	catalog_point(catalog, "visit", machine->program->latency);
	for (uint32_t i = 0; i <= SPIN_STACK; i++) {
		AUTO_FREE char *location = xasprintf("model.c:%u", i + 1);
		catalog_set_site(catalog, i, (struct catalog_site){.location = location});
		catalog_stack(catalog, &(struct catalog_stack){.lines = &i,
							       .line_count = 1,
							       .binary = "model",
							       .spinning = i == SPIN_STACK});
	}
}

static void run_until(struct machine *machine, int64_t end_ns)
{
	while (machine->now_ns < end_ns)
		machine_advance(machine);
}

void simulate_recording(const struct program *program, struct trial trial, int64_t length_ns,
			struct recording *recording)
{
	struct stretch stretch = {0};
	struct machine *machine = machine_create(program, trial, true, &stretch.events);
	struct trace *trace = &recording->trace;
	*trace = (struct trace){.facts = {trial.tier, program->processor_count, SAMPLE_PERIOD_NS,
					  .kernel_sampled = true},
				.has_start = true};
	for (int64_t at_ns = BOOT_NS;
	     trial.speedup > 0 && at_ns < BOOT_NS + length_ns - 200 * MILLISECOND;
	     at_ns += 250 * MILLISECOND) {
		struct time_range disturbed = {at_ns + 200 * MILLISECOND,
					       at_ns + 250 * MILLISECOND};
		run_until(machine, disturbed.start_ns);
		machine->virtual_speedup = trial.speedup;
		run_until(machine, disturbed.end_ns);
		machine->virtual_speedup = 0;
		ledger_forgive(&machine->ledger);
		ARRAY_PUSH(&trace->disturbed, disturbed);
	}
	run_until(machine, BOOT_NS + length_ns);
	trace->time = stretch.time = (struct time_range){BOOT_NS, machine->now_ns};
	ARRAY_PUSH(&trace->stretches, stretch);
	fill_catalog(&recording->catalog, machine);
	machine_destroy(machine);
}

void recording_deinit(struct recording *recording)
{
	catalog_deinit(&recording->catalog);
	trace_deinit(&recording->trace);
}
