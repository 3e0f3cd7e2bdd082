#include "record/tracer.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interruption.h"
#include "base/message.h"
#include "model/ledger/pause_policy.h"
#include "record/tracee/guard.h"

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
	pid_t tid; /* of the present tracer thread, or 0 before the first */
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
	int64_t until_ns = tracer->stops_waiting ? 0 : MIN(tracer->tick_ns, tracer->pause_ends_ns);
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
	target_choose_stops(&recorder->target);
	guards_tick(&recorder->freezes);
	freezes_tick(&recorder->freezes);
	THREADS_EACH(thread, recorder->threads.restarting, restarting)
		restart_check_deadline(&thread->restart, thread->tid, recorder->status.now_ns);
}

/* Whether something is under way that only a tick sees to. */
static bool needs_watching(const struct recorder *recorder)
{
	return recorder->status.finishing || !recorder->status.begun || recorder->settings->waits ||
	       recorder->watching.state == WATCHING_SETTLING ||
	       tasks_are_adding(&recorder->tasks) || recorder->freezes.processes.count > 0 ||
	       recorder->threads.restarting || images_need_every_tick(&recorder->images);
}

/*
 * Each tick interrupts the program. So ticks come quickly only while the delay grows by over a
 * tenth of real time, and throughout a series of trials, whose baselines must bear the same
 * overhead.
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

/*
 * A command's start, tracees and pauses wait for the tracer thread. A recording with no gaps, and
 * the ring of a program's markers, overflow if it is late.
 */
static bool is_awaited(const struct recorder *recorder)
{
	return (recorder->settings->command && !recorder->status.begun) ||
	       recorder->tracing.has_tracees || recorder->pauses.wanted ||
	       !recorder->setup.has_budget || images_need_every_tick(&recorder->images);
}

static void turn(struct tracer *tracer)
{
	struct recorder *recorder = tracer->recorder;
	await(tracer);
	if (tracer->stops_waiting)
		tracer->stops_waiting = stops_serve(&recorder->stops);
	else
		event_source_catch_up(&recorder->source);
	worker_collect(&recorder->reader);
	/* Waking is most of a tick's cost, so one that is nearly due comes now. */
	if (recorder->status.now_ns >= tracer->tick_ns - TICK_NS / 3) {
		if (!recorder->status.finishing)
			recorder_tick(recorder);
		look_after_threads(recorder);
		schedule_tick(tracer);
	}
	recorder->pauses.wanted &= !recorder->status.finishing;
	tracer->pause_ends_ns = pauses_end_due(&recorder->pauses);
	precedence_choose(&recorder->precedence, is_awaited(recorder));
}

/* No thread may be left with a signal of ours, pending or in a stop that we have not seen. */
static bool clear_alarms(struct tracer *tracer)
{
	struct recorder *recorder = tracer->recorder;
	bool pending = false;
	THREADS_EACH(thread, recorder->threads.traced, traced)
		alarm_close(&thread->alarm);
	THREADS_EACH(thread, recorder->threads.traced, traced)
		pending |= alarm_is_pending(&thread->alarm);
	/* A signal leaves its queue and makes its stop in one step, so this pass finds the rest. */
	tracer->stops_waiting = stops_serve(&recorder->stops);
	if (pending || tracer->stops_waiting)
		return false;
	for (struct process *at = recorder->threads.processes; at; at = at->hh.next)
		link_clear_risk(&at->at_risk);
	return true;
}

static bool may_end_thread(struct tracer *tracer)
{
	const struct recorder *recorder = tracer->recorder;
	return tracing_should_end(&recorder->tracing, recorder->status.now_ns) &&
	       clear_alarms(tracer) &&
	       tracing_should_end(&recorder->tracing, recorder->status.now_ns);
}

static void end_holds(struct recorder *recorder)
{
	THREADS_EACH(thread, recorder->threads.traced, traced) {
		if (thread->bound_for_entry)
			alarm_close(&thread->alarm);
		thread->bound_for_entry = false;
		if (thread->hold == HOLD_SCAN)
			tracing_resume(&recorder->tracing, thread, 0);
	}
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

static struct thread *find_transfer(const struct threads *threads)
{
	THREADS_EACH(thread, threads->restarting, restarting)
		if (restart_is_of_transfer(&thread->restart))
			return thread;
	return NULL;
}

/* A thread that is let go in the middle of a repaired transfer would get a wrong count. */
static void finish_transfers(struct tracer *tracer)
{
	struct threads *threads = &tracer->recorder->threads;
	if (find_transfer(threads))
		say("waiting for thread %d to finish a read or write that a signal has interrupted",
		    find_transfer(threads)->tid);
	for (struct thread *thread; (thread = find_transfer(threads)); turn(tracer))
		if (interruption_noted())
			thread->restart.expiry.deadline_ns = MIN(thread->restart.expiry.deadline_ns,
								 clock_now_ns() + LEAVING_NS);
}

static void let_go(struct tracer *tracer)
{
	struct recorder *recorder = tracer->recorder;
	const struct threads *threads = &recorder->threads;
	tracer->sources[FROM_GUARDIAN].fd = -1;
	recorder->pauses.wanted = false;
	event_source_catch_up(&recorder->source);
	lineage_check(&recorder->lineage);
	look_after_threads(recorder);
	pauses_end_due(&recorder->pauses);
	end_holds(recorder);
	undo_writes(tracer);
	int64_t deadline_ns = clock_now_ns() + LEAVING_NS;
	while (threads->traced && !may_end_thread(tracer) && recorder->status.now_ns < deadline_ns)
		turn(tracer);
	do {
		finish_transfers(tracer);
		clear_alarms(tracer);
	} while (find_transfer(threads));
	recorder->status.has_let_go = true;
}

static void *trace(void *context)
{
	struct tracer *tracer = context;
	struct recorder *recorder = tracer->recorder;
	bool is_first = tracer->tid == 0;
	tracer->tid = gettid();
	precedence_choose(&recorder->precedence, is_awaited(recorder));
	output_divert_messages(&recorder->output);
	if (is_first) {
		recorder_start(recorder);
		run_fail(&recorder->status, recorder->target.kind->take_hold(&recorder->target, 0));
	}
	while (!recorder->status.finishing && !may_end_thread(tracer))
		turn(tracer);
	if (recorder->status.finishing)
		let_go(tracer);
	watching_leave_thread(&recorder->watching);
	precedence_leave(&recorder->precedence);
	return NULL;
}

/* A join returns a moment before the kernel has let the thread's tracees go. */
static struct error *run_tracer_thread(struct tracer *tracer)
{
	pthread_t thread;
	errno = pthread_create(&thread, NULL, trace, tracer);
	if (errno)
		return error_errno(ERROR_SYSTEM, "cannot start a thread");
	pthread_join(thread, NULL);
	while (tgkill(getpid(), tracer->tid, 0) == 0)
		clock_sleep(10 * MICROSECOND);
	tracing_forget_all(&tracer->recorder->tracing);
	return NULL;
}

struct error *tracer_run(struct recorder *recorder)
{
	sigset_t all;
	sigfillset(&all);
	AUTO_CLOSE int signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals < 0)
		return error_errno(ERROR_SYSTEM, "cannot read signals");
	struct tracer tracer = {
		.recorder = recorder,
		.sources = {[FROM_SIGNALS] = {signals, POLLIN, 0},
			    [FROM_READER] = {recorder->doorbell, POLLIN, 0},
			    [FROM_GUARDIAN] = {recorder->link->socket, POLLIN, 0}},
	};
	TRY(watchdog_start(&recorder->watchdog));
	struct error *error = NULL;
	while (!error && !recorder->status.has_let_go)
		error = run_tracer_thread(&tracer);
	watchdog_stop(&recorder->watchdog);
	status_line_end();
	return error;
}
