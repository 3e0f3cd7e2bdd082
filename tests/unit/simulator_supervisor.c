#include "simulator_machine.h"

#define TICK_NS MILLISECOND
#define TURN_NS (15 * MICROSECOND)
#define NOTICE_NS (30 * MICROSECOND)
#define STOP_CLOCK_NS (20 * MICROSECOND)

void supervisor_note_stop(struct machine *machine, struct task *task, bool passing)
{
	if (task->state == TASK_RUNNING)
		machine_leave(machine, task, TASK_STOPPED);
	task->state = TASK_STOPPED;
	task->since_ns = machine->now_ns;
	task->armed = false;
	task->passing = passing;
	task->review_ns = machine->now_ns + NOTICE_NS;
	if (task->review_ns < machine->timers_ns[TIMER_SLOTS + SUPERVISOR_TIMER])
		machine_set_timer(machine, SUPERVISOR_TIMER, task->review_ns);
}

static void review_stop(struct machine *machine, struct task *task)
{
	int64_t now_ns = machine->now_ns;
	struct pause_order order = ledger_settle(&machine->ledger, &task->account, now_ns);
	if (order.length_ns > 0 && !task->passing) {
		task->review_ns = now_ns + order.length_ns;
		machine->longest_pause_ns =
			MAX(machine->longest_pause_ns, task->review_ns - task->since_ns);
		return;
	}
	ledger_release(&task->account, now_ns);
	machine_make_ready(machine, task);
}

static struct wait_clue clue_of(const struct machine *machine, const struct task *task)
{
	uint64_t channel = machine->program->objects[step_of(task)->object].channel;
	return (struct wait_clue){channel ? WAIT_FOR_PEER : WAIT_FOR_OUTSIDE, channel,
				  task->deadline_ns};
}

static void review_debt(struct machine *machine, struct task *task)
{
	if (task->state == TASK_BLOCKED && !task->account.described)
		ledger_describe_wait(&task->account, clue_of(machine, task));
	bool wanted = ledger_wants_stop(&machine->ledger, &task->account, machine->now_ns);
	if (!wanted && !task->armed)
		return;
	machine_book(machine, task);
	if (task->state == TASK_BLOCKED)
		task->to_stop_ns = MICROSECOND;
	else if (!task->armed)
		task->to_stop_ns = STOP_CLOCK_NS;
	task->armed = wanted;
	machine_plan(machine, task);
}

static void tick(struct machine *machine)
{
	machine->next_tick_ns = machine->now_ns + TICK_NS;
	ledger_charge_all(&machine->ledger, (int64_t)(machine->held_share * (double)TICK_NS));
	EACH_TASK(task, machine)
	if (task->state != TASK_ABSENT && task->state != TASK_STOPPED)
		review_debt(machine, task);
}

/* An idle processor if there is one, and otherwise the last that it had. */
static size_t choose_core(const struct machine *machine)
{
	size_t count = machine->program->processor_count;
	for (size_t i = 0; i < count; i++) {
		size_t core = (machine->supervisor_core + i) % count;
		if (!machine->cores[core].task && !machine->cores[core].ready)
			return core;
	}
	return machine->supervisor_core;
}

static void begin_turn(struct machine *machine)
{
	size_t index = machine->supervisor_core = choose_core(machine);
	struct core *core = &machine->cores[index];
	if (core->task)
		machine_leave(machine, core->task, TASK_READY);
	core->supervised = true;
	ledger_supervisor_switch(&machine->ledger, index, true, machine->now_ns);
	machine_set_timer(machine, SUPERVISOR_TIMER, machine->now_ns + TURN_NS);
}

static void end_turn(struct machine *machine)
{
	if (machine->now_ns >= machine->next_tick_ns)
		tick(machine);
	int64_t due_ns = machine->next_tick_ns;
	EACH_TASK(task, machine)
	{
		if (task->state == TASK_STOPPED && task->review_ns <= machine->now_ns)
			review_stop(machine, task);
		if (task->state == TASK_STOPPED)
			due_ns = MIN(due_ns, task->review_ns);
	}
	machine->cores[machine->supervisor_core].supervised = false;
	ledger_supervisor_switch(&machine->ledger, machine->supervisor_core, false,
				 machine->now_ns);
	machine_dispatch_in(machine, machine->supervisor_core, MICROSECOND);
	machine_set_timer(machine, SUPERVISOR_TIMER, due_ns);
}

void supervisor_act(struct machine *machine)
{
	if (machine->cores[machine->supervisor_core].supervised)
		end_turn(machine);
	else
		begin_turn(machine);
}
