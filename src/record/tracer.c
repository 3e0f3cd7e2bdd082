#include "record/tracer.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/message.h"
#include "kernel/calibrate.h"
#include "kernel/diagnose.h"
#include "process/attach.h"
#include "record/commentary.h"
#include "record/freeze.h"
#include "record/pauses.h"
#include "record/recorder.h"
#include "record/scan.h"
#include "record/stops.h"
#include "record/totals.h"

#define CALM_TICK_NS (8 * TICK_NS)
/* How long the last of our signals may take to reach a stop, on a machine that is overloaded. */
#define LEAVING_NS (5 * SECOND)

enum {
	ATTACH_SECONDS = 30
};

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
	struct commentary commentary;
};

static struct error *take_launched(struct recorder *recorder, pid_t pid)
{
	TRY(output_open(recorder, pid));
	if (!ptrace_seize(pid, recorder->settings->follow_forks))
		return diagnose_ptrace_refusal(pid, errno);
	watching_clear(&recorder->watching);
	TRY(watching_add(&recorder->watching, pid, true));
	tasks_add(recorder, pid, pid, NULL);
	recorder->tasks.root = pid;
	link_accept(recorder->link);
	return NULL;
}

static struct error *watch_seized(struct recorder *recorder, const struct seized_threads *seized)
{
	TRY(watching_plan(&recorder->watching, seized->count,
			  MAX(recorder->settings->places.count, 1)));
	ARRAY_EACH(thread, seized)
		TRY(watching_add(&recorder->watching, thread->tid, false));
	for (struct process *at = recorder->tasks.processes; at; at = at->hh.next) {
		image_begin(recorder, at);
		scan_on_attach(recorder, at->image);
	}
	return NULL;
}

/*
 * A seize waits for an exec in progress, which may wait for us to collect a thread. The alarm ends
 * this process then, and so the deadlock.
 */
static struct error *attach(struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	sigset_t alarm_only;
	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	signal(SIGALRM, SIG_DFL);
	TRY(output_open(recorder, settings->pids.items[0]));

	struct seized_threads seized = {0};
	pthread_sigmask(SIG_UNBLOCK, &alarm_only, NULL);
	alarm(ATTACH_SECONDS);
	struct error *error = attach_all(&settings->pids, settings->follow_forks,
					 recorder->link->guardian, &seized);
	alarm(0);
	pthread_sigmask(SIG_BLOCK, &alarm_only, NULL);

	recorder->now_ns = clock_now_ns();
	ARRAY_EACH(thread, &seized)
		tasks_add(recorder, thread->pid, thread->tid, NULL);
	error = error ?: watch_seized(recorder, &seized);
	ARRAY_FREE(&seized);
	return error;
}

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
			recorder->finishing = true;
	}
}

static void hear_guardian(struct tracer *tracer)
{
	struct recorder *recorder = tracer->recorder;
	pid_t program;
	if (link_receive(recorder->link, &program))
		recorder_fail(recorder, take_launched(recorder, program));
	else
		recorder->finishing = true;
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
	stops_adopt_orphans(recorder);
	freeze_tick(recorder);
	THREADS_EACH(thread, recorder->tasks.restarting, restarting)
		restart_check_deadline(&thread->restart, thread->tid, recorder->now_ns);
}

static void tick(struct tracer *tracer)
{
	struct recorder *recorder = tracer->recorder;
	const struct record_settings *settings = recorder->settings;
	worker_collect(&recorder->writer);
	worker_collect(&recorder->surveyor);
	scan_tick(recorder);
	guess_tick(recorder);
	totals_tick(recorder);
	experiments_tick(recorder);
	pauses_tick(recorder);
	commentary_tick(recorder, &tracer->commentary);
	if ((recorder->points.has_begun &&
	     recorder->now_ns - recorder->started_ns >= settings->duration_ns) ||
	    (!settings->command && !recorder->tasks.processes))
		recorder->finishing = true;
}

/* Whether something is under way that only a tick sees to. */
static bool needs_watching(const struct recorder *recorder)
{
	const struct points *points = &recorder->points;
	return recorder->finishing || recorder->experiments.window.state == WINDOW_IDLE ||
	       recorder->settings->waits || points->frozen.count > 0 || points->stale.count > 0 ||
	       recorder->tasks.restarting || polled_needs_every_tick(recorder);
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
	bool delay_grows = (planned && planner_has_trials(recorder->experiments.planner)) ||
			   10 * (recorder->ledger.delay_ns - tracer->last_delay_ns) >
				   recorder->now_ns - tracer->last_tick_ns;
	bool debts_grow = (planned && plan->kind == PLAN_PROBE) ||
			  (delay_grows && recorder->tasks.active_count > 1);
	tracer->last_tick_ns = recorder->now_ns;
	tracer->last_delay_ns = recorder->ledger.delay_ns;
	tracer->tick_ns = recorder->now_ns +
			  (debts_grow || needs_watching(recorder) ? TICK_NS : CALM_TICK_NS);
}

static void turn(struct tracer *tracer)
{
	struct recorder *recorder = tracer->recorder;
	await(tracer);
	if (tracer->stops_waiting || stops_are_overdue(recorder))
		tracer->stops_waiting = stops_serve(recorder);
	else
		timeline_catch_up(recorder);
	worker_collect(&recorder->reader);
	/* Waking is most of a tick's cost, so one that is nearly due comes now. */
	if (recorder->now_ns >= tracer->tick_ns - TICK_NS / 3) {
		look_after_threads(recorder);
		if (!recorder->finishing)
			tick(tracer);
		schedule_tick(tracer);
	}
	tracer->pause_ends_ns = pauses_end_due(recorder);
}

static void close_alarms(struct recorder *recorder)
{
	for (struct thread *thread = recorder->tasks.threads; thread; thread = thread->hh.next) {
		thread->bound_for_entry = false;
		alarm_close(&thread->alarm);
		if (thread->hold != HOLD_NONE)
			tasks_resume(&recorder->tasks, thread, 0);
	}
}

static bool any_signal_pending(struct recorder *recorder)
{
	for (struct thread *thread = recorder->tasks.threads; thread; thread = thread->hh.next)
		if (!thread->job_stopped && alarm_is_pending(&thread->alarm))
			return true;
	return false;
}

static void restore_code(struct tracer *tracer)
{
	struct recorder *recorder = tracer->recorder;
	for (struct process *at = recorder->tasks.processes; at; at = at->hh.next)
		if (at->image)
			freeze_restore(recorder, at->image);
	while (recorder->points.frozen.count > 0)
		turn(tracer);
}

/* No thread may be left with a signal of ours, pending or in a stop that we have not seen. */
static void let_go(struct tracer *tracer)
{
	struct recorder *recorder = tracer->recorder;
	tracer->sources[FROM_GUARDIAN].fd = -1;
	close_alarms(recorder);
	restore_code(tracer);
	int64_t deadline_ns = clock_now_ns() + LEAVING_NS;
	bool pending;
	while ((pending = any_signal_pending(recorder)) && recorder->now_ns < deadline_ns)
		turn(tracer);
	/* A signal leaves its queue and makes its stop in one step, so this pass finds the rest. */
	while (stops_serve(recorder) && recorder->now_ns < deadline_ns)
		continue;

	for (struct process *at = recorder->tasks.processes; at; at = at->hh.next) {
		if (!pending)
			link_clear_risk(&at->at_risk);
		if (at->image) {
			traps_withdraw(at->image);
			polled_withdraw(at->image);
		}
	}
}

void tracer_run(struct recorder *recorder, int doorbell)
{
	sigset_t all;
	sigfillset(&all);
	AUTO_CLOSE int signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals < 0)
		return recorder_fail(recorder, error_errno(ERROR_SYSTEM, "cannot read signals"));
	struct tracer tracer = {
		.recorder = recorder,
		.sources = {[FROM_SIGNALS] = {signals, POLLIN, 0},
			    [FROM_READER] = {doorbell, POLLIN, 0},
			    [FROM_GUARDIAN] = {recorder->link->socket, POLLIN, 0}},
	};
	clock_be_punctual();
	recorder->ledger.interrupt_ns = calibrate_interrupt();
	say_detail("an interrupt takes %.1f us", (double)recorder->ledger.interrupt_ns / 1e3);
	output_divert_messages(recorder);
	recorder->machine_at_start = machine_times_read();
	recorder->started_ns = recorder->now_ns = clock_now_ns();
	if (!recorder->settings->command)
		recorder_fail(recorder, attach(recorder));
	while (!recorder->finishing)
		turn(&tracer);
	let_go(&tracer);
	commentary_end();
}
