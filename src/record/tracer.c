#include "record/tracer.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "causal/pause_policy.h"

#define CALM_TICK_NS (8 * TICK_NS)
#define GAP_TICK_NS (32 * TICK_NS)
/* How long the last of our signals may take to reach a stop, on a machine that is overloaded. */
#define LEAVING_NS (5 * SECOND)

enum {
	FROM_SIGNALS,
	FROM_READER,
	FROM_GUARDIAN,
	SOURCES
};

struct tracer {
	struct recorder *recorder;
	struct pollfd sources[SOURCES];
	int64_t tick_ns, pause_ends_ns;
	int64_t last_tick_ns, last_delay_ns;
	bool stops_waiting;
};

static void read_signals(struct tracer *tracer)
{
	struct recorder *recorder = tracer->recorder;
	struct signalfd_siginfo infos[8];
	ssize_t size = read(tracer->sources[FROM_SIGNALS].fd, infos, sizeof infos);
	for (ssize_t i = 0; i < size / (ssize_t)sizeof *infos; i++) {
		int signo = (int)infos[i].ssi_signo;
		if (signo == SIGCHLD)
			tracer->stops_waiting = true;
		else if (signo == SIGTERM || signo == SIGINT)
			recorder->status.finishing = true;
	}
}

static void hear_guardian(struct tracer *tracer)
{
	struct recorder *recorder = tracer->recorder;
	pid_t program;
	if (link_receive(recorder->link, &program))
		run_fail(&recorder->status,
			 recorder->target.kind->take_hold(&recorder->target, program));
	else
		recorder->status.finishing = true;
}

static void await(struct tracer *tracer)
{
	int64_t until_ns = tracer->stops_waiting ? tracer->recorder->stops.next_ns
						 : MIN(tracer->tick_ns, tracer->pause_ends_ns);
	struct timespec timeout = timespec_from_ns(until_ns - clock_now_ns());
	if (ppoll(tracer->sources, SOURCES, &timeout, NULL) <= 0)
		return;
	eventfd_t rings;
	if (tracer->sources[FROM_SIGNALS].revents)
		read_signals(tracer);
	if (tracer->sources[FROM_READER].revents)
		eventfd_read(tracer->sources[FROM_READER].fd, &rings);
	if (tracer->sources[FROM_GUARDIAN].revents)
		hear_guardian(tracer);
}

static void look_after_threads(struct recorder *recorder)
{
	stops_adopt_orphans(&recorder->stops);
	freezes_tick(&recorder->freezes);
	THREADS_EACH(thread, recorder->threads.restarting, restarting)
		restart_check_deadline(&thread->restart, thread->tid, recorder->status.now_ns);
}

/* Whether something is under way that only a tick sees to. */
static bool needs_watching(const struct recorder *recorder)
{
	return recorder->status.finishing || !recorder->status.begun || recorder->settings->waits ||
	       recorder->watching.state == WATCHING_SETTLING ||
	       recorder->freezes.processes.count > 0 || recorder->threads.restarting ||
	       images_need_every_tick(&recorder->images);
}

/*
 * Each tick interrupts the program, so they come quickly only while debts can grow quickly, and in
 * the baselines that are compared with such a time.
 */
static void schedule_tick(struct tracer *tracer)
{
	const struct recorder *recorder = tracer->recorder;
	const struct plan *plan = &recorder->experiments.plan;
	bool planned = recorder->experiments.planned;
	bool delay_grows = planned && (planner_has_trials(recorder->experiments.planner) ||
				       10 * (recorder->ledger.delay_ns - tracer->last_delay_ns) >
					       recorder->status.now_ns - tracer->last_tick_ns);
	bool debts_grow = (planned && plan->kind == PLAN_PROBE) ||
			  (delay_grows && recorder->threads.active_count > 1);
	tracer->last_tick_ns = recorder->status.now_ns;
	tracer->last_delay_ns = recorder->ledger.delay_ns;
	tracer->tick_ns = recorder->status.now_ns +
			  (debts_grow || needs_watching(recorder)     ? TICK_NS
			   : recorder->watching.state == WATCHING_GAP ? GAP_TICK_NS
								      : CALM_TICK_NS);
}

static void turn(struct tracer *tracer)
{
	struct recorder *recorder = tracer->recorder;
	await(tracer);
	if (tracer->stops_waiting || stops_are_overdue(&recorder->stops))
		tracer->stops_waiting = stops_serve(&recorder->stops);
	else
		event_source_catch_up(&recorder->source);
	worker_collect(&recorder->reader);
	/* Waking is most of a tick's cost, so one that is nearly due comes now. */
	if (recorder->status.now_ns >= tracer->tick_ns - TICK_NS / 3) {
		look_after_threads(recorder);
		if (!recorder->status.finishing)
			recorder_tick(recorder);
		schedule_tick(tracer);
	}
	tracer->pause_ends_ns = pauses_end_due(&recorder->pauses);
}

static void close_alarms(struct recorder *recorder)
{
	for (struct thread *thread = recorder->threads.all; thread; thread = thread->hh.next) {
		thread->bound_for_entry = false;
		alarm_close(&thread->alarm);
		if (thread->hold != HOLD_NONE)
			threads_resume(&recorder->threads, thread, 0);
	}
}

static bool any_signal_pending(struct recorder *recorder)
{
	for (struct thread *thread = recorder->threads.all; thread; thread = thread->hh.next)
		if (!thread->job_stopped && alarm_is_pending(&thread->alarm))
			return true;
	return false;
}

static void undo_writes(struct tracer *tracer)
{
	struct recorder *recorder = tracer->recorder;
	struct freezes *freezes = &recorder->freezes;
	int64_t deadline_ns = clock_now_ns() + LEAVING_NS;
	for (struct process *at = recorder->threads.processes; at; at = at->hh.next) {
		freezes_cancel(freezes, at);
		if (at->image)
			image_request_writes(at->image);
	}
	while (freezes->processes.count > 0 && recorder->status.now_ns < deadline_ns)
		turn(tracer);
	while (freezes->processes.count > 0)
		freezes_cancel(freezes, freezes->processes.items[0]);
}

/* No thread may be left with a signal of ours, pending or in a stop that we have not seen. */
static void let_go(struct tracer *tracer)
{
	struct recorder *recorder = tracer->recorder;
	tracer->sources[FROM_GUARDIAN].fd = -1;
	close_alarms(recorder);
	undo_writes(tracer);
	int64_t deadline_ns = clock_now_ns() + LEAVING_NS;
	bool pending;
	while ((pending = any_signal_pending(recorder)) && recorder->status.now_ns < deadline_ns)
		turn(tracer);
	/* A signal leaves its queue and makes its stop in one step, so this pass finds the rest. */
	while (stops_serve(&recorder->stops) && recorder->status.now_ns < deadline_ns)
		continue;

	for (struct process *at = recorder->threads.processes; at && !pending; at = at->hh.next)
		link_clear_risk(&at->at_risk);
}

void tracer_run(struct recorder *recorder)
{
	sigset_t all;
	sigfillset(&all);
	AUTO_CLOSE int signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals < 0)
		return run_fail(&recorder->status,
				error_errno(ERROR_SYSTEM, "cannot read signals"));
	struct tracer tracer = {
		.recorder = recorder,
		.sources = {[FROM_SIGNALS] = {signals, POLLIN, 0},
			    [FROM_READER] = {recorder->doorbell, POLLIN, 0},
			    [FROM_GUARDIAN] = {recorder->link->socket, POLLIN, 0}},
	};
	clock_be_punctual();
	recorder_start(recorder);
	run_fail(&recorder->status, recorder->target.kind->take_hold(&recorder->target, 0));
	recorder_reprice(recorder);
	while (!recorder->status.finishing)
		turn(&tracer);
	let_go(&tracer);
	status_line_end();
}
