#include "record/recorder.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interruption.h"
#include "base/message.h"
#include "os/kernel/calibrate.h"
#include "trace/profile/writer.h"

/* A profile goes under the build in which a point is counted, if there is one by then. */
#define BUILD_PATIENCE_NS SECOND

/* Of a process's time, for the probes that follow its tasks. In bursts, the budget pays for them.
 */
#define WHOLE_RUN_PROBE_SHARE 0.02
#define DISTORTING_PROBE_SHARE 0.25

static void begin_profile(struct recorder *recorder)
{
	const struct site *fixed = recorder->placing.fixed_site;
	recorder->output.startup.fixed_site = fixed ? fixed->location : NULL;
	output_begin(&recorder->output, recorder->points.build_id ?: recorder->placing.build_id);
}

static void keep_event(void *context, const struct event *event)
{
	struct recorder *recorder = context;
	if (!event_is_about_object(event) || recorder->connections.has_replied ||
	    recorder->task_filter.task_count > 0)
		recent_trace_take(&recorder->shortlist_maker.recent, event);
	trace_output_take(&recorder->trace, event);
}

/* Experiments pause threads, so only the traces know of tasks. */
static void take_event(void *context, const struct event *event)
{
	struct recorder *recorder = context;
	if (!event_is_about_object(event) && !recorder->catalog.threads.items[event->thread].task) {
		ledger_take(&recorder->ledger, event);
		experiments_take(&recorder->experiments, event);
		guess_take(&recorder->guess, event);
	}
	bursts_take(&recorder->watching.bursts, event);
	task_filter_take(&recorder->task_filter, event);
}

static void write_experiment(void *context, const struct experiment_record *experiment)
{
	struct recorder *recorder = context;
	begin_profile(recorder);
	output_write(&recorder->output,
		     profile_format_experiment(recorder->output.run, experiment));
}

static void init_takers(struct recorder *r)
{
	const struct record_settings *settings = r->settings;
	bool exact = perf_setup_records_wakes(&r->setup);
	r->events = (struct event_sink){take_event, r};
	catalog_init(&r->catalog);
	r->task_filter = (struct task_filter){&r->catalog, .out = {keep_event, r}};
	ledger_init(&r->ledger, exact ? WAKERS_EXACT : WAKERS_INFERRED, r->setup.rings.count);
	struct experiment_settings experiments = {
		.planner = {settings->seed, settings->fixed_percents.items,
			    settings->fixed_percents.count, settings->end_to_end},
		.period_ns = settings->period_ns,
		.no_pause = settings->no_pause,
		.waits = settings->waits,
		.one_site = settings->placing.fixed_line != NULL,
		.budget = settings->budget,
		.is_thrifty = settings->budget_is_default,
		.thorough = settings_name_experiments(settings),
	};
	experiments_init(&r->experiments, experiments, &r->catalog, &r->ledger,
			 (struct experiment_listener){write_experiment, r});
	bool guides = !settings->no_pause && !experiments.one_site && !settings->end_to_end;
	r->shortlist_maker = (struct shortlist_maker){
		&r->experiments, &r->task_filter,
		guides || settings->until_sure || status_line_wanted(settings),
		.urgent = settings->until_sure, .lines_only = settings->by == BY_LINE};
	run_fail(&r->status, worker_start(&r->shortlist_maker.worker, -1));
	r->ledger.longest_pause_ns = MIN(settings->longest_pause_ns, LEDGER_LONGEST_PAUSE_NS);
	say_detail("wake-ups are %s, and time in the kernel is %s", exact ? "recorded" : "inferred",
		   r->setup.kernel ? "sampled" : "not sampled");
}

static void init_makers(struct recorder *r)
{
	const struct record_settings *settings = r->settings;
	bool by_time = settings->source != PERF_SOURCE_CYCLES;
	r->threads = (struct threads){&r->events, &r->ledger, &r->catalog,
				      .descriptor_limit = r->setup.descriptor_limit};
	r->sampling = (struct sampling){.setup = &r->setup};
	r->stacks = (struct stacks){&r->status, &r->threads, &r->reader, &r->sampling,
				    .task_filter = &r->task_filter};
	r->source = (struct event_source){&r->status,
					  &r->setup,
					  &r->threads,
					  &r->images,
					  &r->stacks,
					  &r->clients,
					  &r->waits,
					  &r->connections,
					  &r->tasks,
					  {lineage_take, &r->lineage},
					  {by_time ? settings->period_ns : 0, r->setup.kernel},
					  {guess_take_send, &r->guess},
					  .own_pid = getpid()};
	r->waits = (struct waits){&r->status, &r->threads, &r->survey, &r->stacks,
				  .follow_forks = settings->follow_forks};
	r->clients = (struct clients){&r->status, &r->setup, &r->threads, .survey = &r->survey};
	r->connections = (struct connections){&r->threads, .ebpf = r->setup.ebpf.programs};
	r->tiers = (struct tiers){&r->connections, &r->clients, .target = &r->target};
	r->tasks = (struct tasks){&r->status,
				  &r->threads,
				  &r->stacks,
				  &r->task_filter,
				  &r->watching.bursts,
				  r->setup.ebpf.programs,
				  .is_attached = !settings->command};
	r->watching = (struct watching){&r->status,      &r->setup,   &r->threads,
					&r->experiments, &r->clients, .trace = &r->trace};
	run_fail(&r->status, survey_init(&r->survey));
	r->survey.guardian = r->link->guardian;
}

static void init_actors(struct recorder *r)
{
	const struct record_settings *settings = r->settings;
	r->tracing = (struct tracing){
		.threads = &r->threads,
		.watchdog = &r->watchdog,
		.forbidden = settings->no_pause && !settings->command,
		.asked_by_name = settings_name_experiments(settings) || settings->exact_counts,
		.sigstop_for_pauses = settings_name_experiments(settings),
		.sigstop_for_writes = settings->placing.fast_count || settings->exact_counts,
	};
	r->target = (struct target){
		.kind = settings->command ? &launched_target : &attached_target,
		.settings = settings,
		.link = r->link,
		.status = &r->status,
		.setup = &r->setup,
		.threads = &r->threads,
		.tracing = &r->tracing,
		.scans = &r->scans,
		.experiments = &r->experiments,
		.output = &r->output,
		.source = &r->source,
	};
	run_fail(&r->status, members_init(&r->target.members, settings, r->link->guardian));
	r->lineage = (struct lineage){&r->status, &r->tracing, &r->scans, &r->setup,
				      .target = &r->target};
	r->stops = (struct stops){&r->status, &r->tracing, &r->scans, &r->source, &r->lineage};
	r->pauses = (struct pauses){&r->status, &r->threads, &r->tracing, .link = r->link};
	r->freezes = (struct freezes){.pauses = &r->pauses};
}

static void init_counters(struct recorder *r)
{
	const struct record_settings *settings = r->settings;
	r->points = (struct points){&r->status, &r->events, .catalog = &r->catalog};
	r->trap_kit = (struct trap_kit){&r->setup.rings, r->setup.tracefs,
					.follow_forks = settings->follow_forks};
	r->marker_points = (struct marker_points){.points = &r->points};
	r->images = (struct images){&r->reader, r->symbols, &r->trap_kit, &r->freezes,
				    .marker_points = &r->marker_points};
	r->placing = (struct placing){&settings->placing, &r->points, &r->images,
				      .threads = &r->threads};
	placing_init(&r->placing);
	r->scans = (struct scans){&r->placing, &r->pauses, {r->target.kind->ready, &r->target}};
	r->guess = (struct guess){
		&r->status,
		&r->threads,
		&r->points,
		&r->images,
		&r->survey,
		r->setup.ebpf.programs,
		settings->warmup_ns,
		.may_end_soon = settings->command && settings->duration_ns == NEVER,
		.chooser = {.catalog = &r->catalog, .period_ns = settings->period_ns}};
	r->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	run_fail(&r->status, worker_start(&r->reader, r->doorbell));
}

static void init_writers(struct recorder *r)
{
	const struct record_settings *settings = r->settings;
	run_fail(&r->status, output_init(&r->output, &r->status, r->link->shared));
	r->output.catalog = &r->catalog;
	r->output.startup = (struct startup_record){
		.event = perf_source_name(settings->source),
		.period_ns = settings->period_ns,
		.waker_tier = r->ledger.tier == WAKERS_EXACT ? "exact" : "inferred",
		.seed = settings->seed,
		.kernel_sampled = r->setup.kernel,
		.end_to_end = settings->end_to_end,
		.by = settings->by == BY_FUNCTION ? "function"
		      : settings->by == BY_LINE   ? "line"
						  : NULL,
		.fixed_percents = settings->fixed_percents.items,
		.fixed_percent_count = settings->fixed_percents.count,
		.scope = settings->scope,
	};
	r->trace = (struct trace_output){&r->output, &r->catalog, .task_filter = &r->task_filter};
	r->totals = (struct totals_writer){&r->setup,
					   &r->points,
					   &r->experiments,
					   &r->pauses,
					   &r->output,
					   &r->watching,
					   .machine_at_start = machine_times_read()};
	r->status_line = (struct status_line){settings, &r->points, &r->threads, &r->experiments,
					      .bursts = &r->watching.bursts};
}

void recorder_init(struct recorder *recorder)
{
	init_takers(recorder);
	init_makers(recorder);
	init_actors(recorder);
	init_counters(recorder);
	init_writers(recorder);
}

/*
 * With BPF, the smaller share buys about as much trace as the larger does without. A recording that
 * ends when it is sure needs a certain amount of trace, and gains nothing by getting that slowly.
 */
static struct cost_limits watching_limits(const struct recorder *recorder)
{
	struct cost_limits limits = recorder->settings->limits;
	if (recorder->settings->until_sure)
		limits.watching = limits.watching_alone;
	else if (perf_setup_uses_bpf(&recorder->setup) && recorder->settings->budget_is_default)
		limits.watching_alone = limits.watching;
	return limits;
}

void recorder_start(struct recorder *r)
{
	r->ledger.interrupt_ns = calibrate_interrupt();
	int64_t switch_ns = perf_setup_price_switch(&r->setup);
	say_detail("an interrupt takes %.1f us, and watching a switch %.1f us",
		   (double)r->ledger.interrupt_ns / 1e3, (double)switch_ns / 1e3);
	if (r->target.kind->sees_start)
		r->totals.prelude_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
	r->experiments.started_ns = r->status.started_ns = r->status.now_ns = clock_now_ns();
	r->trace.origin = (struct trace_origin){
		.run = r->output.run,
		.facts = {r->ledger.tier, r->ledger.processor_count, r->settings->period_ns,
			  r->ledger.interrupt_ns, switch_ns, r->setup.kernel, EBPF_SOCKET_NS},
		.start_ns = r->status.started_ns + r->settings->warmup_ns,
		.has_start = r->target.kind->sees_start && r->settings->warmup_ns == 0,
		.may_thin = r->settings->period_is_default,
	};
	r->shortlist_maker.recent.trace.facts = r->trace.origin.facts;
	struct cost_limits limits = watching_limits(r);
	bool has_no_gaps = limits.watching >= 1 && r->settings->budget_is_default;
	r->tasks.most_share = has_no_gaps ? WHOLE_RUN_PROBE_SHARE : DISTORTING_PROBE_SHARE;
	watching_start(&r->watching, limits, r->trace.origin.facts, r->settings->seed,
		       limits.watching < 1 && !r->trace.origin.has_start);
}

static bool is_warm(const struct recorder *recorder)
{
	const struct run_status *status = &recorder->status;
	return status->begun &&
	       status->now_ns >= status->started_ns + recorder->settings->warmup_ns;
}

static void include_clients(struct recorder *recorder)
{
	ARRAY_EACH(holder, &recorder->survey.holders) {
		if (!(holder->is_client || (holder->by_socket && holder->busy)) ||
		    ids_contain(&recorder->clients.pids, holder->pid) ||
		    threads_find_process(&recorder->threads, holder->pid))
			continue;
		AUTO_ERROR struct error *error =
			target_attach_another(&recorder->target, holder->pid);
		if (error)
			say_warning("a client is left out: %s", error->cause);
		else
			say("process %d is at the other end of a socket, and is profiled too",
			    holder->pid);
	}
}

/* Attaching takes a moment, in which no pause would end. */
static void look_outside(struct recorder *recorder)
{
	if (!recorder->status.begun || !recorder->threads.processes)
		return;
	recorder->clients_changed |= clients_tick(&recorder->clients);
	if (!recorder->clients_changed || recorder->threads.paused)
		return;
	cpu_quota_find(&recorder->totals.quota, recorder->threads.processes->pid);
	recorder->surveyed = true;
	recorder->clients_changed = false;
	if (recorder->settings->with_clients)
		include_clients(recorder);
	clients_watch(&recorder->clients);
}

/* The guess must not take a time in which its traps were off for one without visits. */
static void observe(struct recorder *recorder)
{
	int64_t now_ns = recorder->status.now_ns;
	if (recorder->watching.traps_off)
		guess_skip(&recorder->guess, now_ns - recorder->ticked_ns);
	recorder->ticked_ns = now_ns;
	/* A uprobe that is switched off still traps. */
	if (recorder->trap_kit.defined.count > 0)
		recorder->watching.bursts.limits.traps = 1;
	ARRAY_EACH(point, &recorder->points.all)
		recorder->watching.bursts.needs_visits |=
			((*point)->is_scope && (*point)->trapped) || recorder->settings->waits;
	struct watching *watching = &recorder->watching;
	bool may_begin = is_warm(recorder) && recorder->surveyed;
	watching_tick(watching, may_begin && !tasks_are_pending(&recorder->tasks),
		      recorder->freezes.processes.count == 0);
	tasks_tick(&recorder->tasks,
		   watching->state != WATCHING_GAP ||
			   (may_begin && bursts_change_is_due(&watching->bursts)));
}

static bool serves_requests(const struct recorder *recorder)
{
	bool has_scope = false;
	ARRAY_EACH(point, &recorder->points.all)
		has_scope |= (*point)->is_scope;
	return has_scope || descriptor_map_service(recorder->survey.map) != SERVICE_NONE;
}

static void inform_latency_budget(struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	struct latency_budget *budget = &recorder->experiments.agenda.latency;
	budget->applies = settings->budget_is_default && !settings_name_experiments(settings) &&
			  serves_requests(recorder);
	budget->busy_processors = (double)ledger_busy_ns(&recorder->ledger) /
				  (double)MAX(recorder->watching.bursts.watched_ns, MILLISECOND);
}

/*
 * The sockets show what each request waits for, which leaves pauses nothing to decide. They would
 * only add to the latency, and would mislead beside a tier that runs on.
 */
static bool is_replayed_as_service(const struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	bool has_requests = recorder->connections.has_replied && !recorder->guess.over;
	return recorder->tiers.has_any || (has_requests && settings->budget_is_default &&
					   !settings_name_experiments(settings));
}

/* What the search for places has taught since the last tick. */
static void inform_experiments(struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	const struct site *fixed = recorder->placing.fixed_site;
	struct experiments *experiments = &recorder->experiments;

	experiments->settings.no_pause |= is_replayed_as_service(recorder);
	experiments->may_start =
		is_warm(recorder) && watching_allows_experiment(&recorder->watching);
	if (fixed) {
		catalog_set_site(&recorder->catalog, fixed->id,
				 (struct catalog_site){fixed->location, fixed->function,
						       settings->by == BY_FUNCTION});
		experiments->fixed_site = fixed->id;
	}
	experiments->site_times.by_function =
		settings->by == BY_FUNCTION ||
		(settings->by == BY_DEFAULT && !recorder->placing.saw_line_tables &&
		 !settings->placing.fixed_line);
}

/* An experiment pauses threads sample by sample, and so needs them all. */
static void choose_sampling(struct recorder *recorder)
{
	const struct trace_writer *writer = recorder->trace.writer;
	bool may_thin = writer && !experiments_are_busy(&recorder->experiments);
	sampling_set(&recorder->sampling, may_thin ? trace_writer_doublings(writer) : 0);
}

void recorder_tick(struct recorder *recorder)
{
	struct run_status *status = &recorder->status;
	output_tick(&recorder->output);
	scans_tick(&recorder->scans);
	images_tidy(&recorder->images, status->now_ns);
	lineage_tick(&recorder->lineage);
	/* A child whose fork was missed has inherited its events, and must not get them twice. */
	if (!recorder->lineage.may_have_missed)
		target_attach_newcomers(&recorder->target);
	tiers_tick(&recorder->tiers);
	look_outside(recorder);
	observe(recorder);
	inform_experiments(recorder);
	inform_latency_budget(recorder);
	target_tick(&recorder->target);
	guess_tick(&recorder->guess);
	bursts_take_counted_replies(&recorder->watching.bursts,
				    TAKE(recorder->guess.counted_in_gaps));
	bool may_get_point = status->now_ns < status->started_ns + BUILD_PATIENCE_NS;
	ARRAY_EACH(point, &recorder->points.all)
		may_get_point |= !(*point)->armed_ns;
	if (status->begun && (recorder->points.build_id || !may_get_point))
		begin_profile(recorder);
	int64_t settled_ns = stacks_settled_ns(&recorder->stacks);
	trace_output_tick(&recorder->trace, settled_ns,
			  experiments_disturb(&recorder->experiments) ||
				  tiers_are_joining(&recorder->tiers));
	/* Of several runs only the first is traced, since no experiment disturbs it. */
	if (recorder->settings->runs > 1 && recorder->target.ended_ns &&
	    settled_ns >= recorder->target.ended_ns)
		trace_output_finish(&recorder->trace, true);
	totals_tick(&recorder->totals);
	experiments_tick(&recorder->experiments, status->now_ns, recorder->pauses.held_ns);
	recorder->pauses.held_ns = 0;
	choose_sampling(recorder);
	bool whole = recorder->watching.state == WATCHING_WHOLE;
	if (shortlist_maker_is_due(&recorder->shortlist_maker, status->now_ns, whole))
		shortlist_maker_start(&recorder->shortlist_maker,
				      totals_surroundings(&recorder->totals));
	if (whole)
		waits_tick(&recorder->waits);
	recorder->pauses.wanted = recorder->experiments.planned && !recorder->settings->no_pause;
	pauses_tick(&recorder->pauses);
	status_line_tick(&recorder->status_line);
	if (recorder->settings->until_sure && experiments_are_sure(&recorder->experiments)) {
		say("the top findings are settled");
		status->finishing = true;
	}
	status->finishing |= status->begun &&
			     status->now_ns - status->started_ns >= recorder->settings->duration_ns;
}

void recorder_deinit(struct recorder *r)
{
	r->status.has_let_go = true;
	output_divert_messages(&r->output);
	worker_stop(&r->reader);
	tasks_deinit(&r->tasks);
	survey_deinit(&r->survey);
	members_deinit(&r->target.members);
	guess_end(&r->guess);
	while (r->threads.all)
		lineage_forget(&r->lineage, r->threads.all, r->status.now_ns);
	shortlist_maker_deinit(&r->shortlist_maker);
	placing_deinit(&r->placing);
	if (r->output.flowing) {
		begin_profile(r);
		bursts_tick(&r->watching.bursts, r->status.now_ns, 0, false);
	}
	trace_output_finish(&r->trace, r->target.ended_ns != 0 && !interruption_noted());
	totals_write(&r->totals);
	totals_writer_deinit(&r->totals);
	clients_deinit(&r->clients);
	connections_deinit(&r->connections);
	trap_kit_deinit(&r->trap_kit);
	perf_setup_deinit(&r->setup);
	output_deinit(&r->output);

	close_fd(&r->doorbell);
	symbols_destroy(r->symbols);
	images_deinit(&r->images);
	points_deinit(&r->points);
	ARRAY_FREE(&r->marker_points.hits);
	ARRAY_FREE(&r->freezes.processes);
	event_source_deinit(&r->source);
	stacks_deinit(&r->stacks);
	sampling_deinit(&r->sampling);
	experiments_deinit(&r->experiments);
	ledger_deinit(&r->ledger);
	task_filter_deinit(&r->task_filter);
	catalog_deinit(&r->catalog);
	run_status_deinit(&r->status);
}
