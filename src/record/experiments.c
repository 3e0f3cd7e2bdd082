#include "record/experiments.h"

#include <math.h>

#include "record/image.h"
#include "record/pauses.h"
#include "record/recorder.h"

void experiments_init(struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	struct planner_config config = {.seed = settings->seed,
					.fixed_percents = settings->fixed_percents.items,
					.fixed_percent_count = settings->fixed_percents.count,
					.whole_runs = settings->end_to_end};
	recorder->experiments.planner = planner_create(&config);
	window_init(&recorder->experiments.window);
	if (settings->end_to_end)
		recorder->experiments.run_point = points_find(recorder, "end-to-end", false);
}

void experiments_deinit(struct experiments *experiments)
{
	planner_destroy(experiments->planner);
	window_deinit(&experiments->window);
}

static const struct subject *planned_subject(const struct recorder *recorder)
{
	return &recorder->samples.subjects.items[recorder->experiments.plan.subject];
}

static double planned_share(const struct experiments *experiments, int kind)
{
	bool applies = experiments->planned && (int)experiments->plan.kind == kind;
	return applies ? experiments->plan.percent / 100.0 : 0;
}

void experiments_observe(struct recorder *recorder, uint32_t subject, int64_t time_ns)
{
	const struct site *site = recorder->samples.subjects.items[subject].site;
	if (!recorder->settings->fixed_line || site == recorder->points.fixed_site)
		planner_observe(recorder->experiments.planner, subject,
				(double)time_ns / (double)recorder->settings->period_ns);
}

bool experiments_selects(const struct recorder *recorder, const struct walk *walk,
			 enum experiment_kind kind)
{
	const struct experiments *experiments = &recorder->experiments;
	if (!experiments->planned || subject_kind(experiments->plan.subject) != kind)
		return false;
	const struct subject *subject = planned_subject(recorder);
	const struct site *const *sites = subject->is_function ? walk->functions : walk->lines;
	size_t count = subject->is_function ? walk->function_count : walk->line_count;
	for (size_t i = 0; i < count; i++)
		if (sites[i] == subject->site)
			return true;
	return false;
}

void experiments_hit(struct recorder *recorder, struct thread *thread, int64_t time_ns)
{
	struct experiments *experiments = &recorder->experiments;
	double saved_ns = planned_share(experiments, PLAN_SPEEDUP) * (double)time_ns;
	if (subject_kind(experiments->plan.subject) == EXPERIMENT_WAIT)
		ledger_credit_wait(&recorder->ledger, &thread->account, (int64_t)saved_ns);
	else
		ledger_credit(&recorder->ledger, &thread->account, (int64_t)saved_ns);
	if (experiments->window.state == WINDOW_OPEN)
		experiments->selected_ns += time_ns;
}

void experiments_spoil(struct recorder *recorder, enum spoilage spoilage)
{
	recorder->experiments.spoilage = MAX(recorder->experiments.spoilage, spoilage);
}

static uint64_t selected_samples(const struct recorder *recorder)
{
	int64_t period_ns = recorder->settings->period_ns;
	return (uint64_t)((recorder->experiments.selected_ns + period_ns / 2) / period_ns);
}

static struct point_record measure_point(const struct window *window, const struct point *point)
{
	const struct tally *tally = &window->tallies.items[point->index];
	struct point_record record = {
		.name = point->name, .guessed = point->guessed, .visits = tally->departures};
	if (point->is_scope) {
		record.kind = POINT_LATENCY;
		record.visits = tally->arrivals;
		record.departures = tally->departures;
		record.in_flight = tally->in_flight;
		record.mean_in_flight = window_mean_in_flight(window, point->index);
	}
	return record;
}

static struct plan_outcome outcome_at(const struct experiment_record *experiment,
				      const struct point_record *point)
{
	double visits = point->visits ? (double)point->visits : NAN;
	double load = point->kind == POINT_LATENCY ? point->mean_in_flight : 1;
	return (struct plan_outcome){
		.cost_ns = load * (double)experiment->duration_ns / visits,
		.real_cost_ns = (double)(experiment->duration_ns + experiment->delay_ns) / visits,
		.selected_samples = experiment->selected_samples,
		.latency = point->kind == POINT_LATENCY,
	};
}

static struct experiment_record describe(const struct recorder *recorder)
{
	const struct experiments *experiments = &recorder->experiments;
	const struct window *window = &experiments->window;
	const struct subject *subject = planned_subject(recorder);
	int64_t duration_ns = window_duration_ns(window);
	return (struct experiment_record){
		.kind = experiments->plan.kind == PLAN_PROBE
				? EXPERIMENT_PROBE
				: subject_kind(experiments->plan.subject),
		.selected = subject->site->location,
		.function = subject->site->function,
		.call = subject->call,
		.whole_function = subject->is_function,
		.speedup = planned_share(experiments, PLAN_SPEEDUP),
		.start_ns = window->opened.real_ns - recorder->started_ns,
		.duration_ns = duration_ns,
		.delay_ns = window->closed.real_ns - window->opened.real_ns - duration_ns,
		.selected_samples = selected_samples(recorder),
	};
}

static void publish(struct recorder *recorder, bool as_planned)
{
	struct experiments *experiments = &recorder->experiments;
	size_t count = recorder->points.all.count;
	AUTO_FREE struct point_record *points = xcalloc(count, sizeof *points);
	AUTO_FREE struct plan_outcome *outcomes = xcalloc(count, sizeof *outcomes);
	struct experiment_record record = describe(recorder);
	for (size_t i = 0; i < count; i++) {
		points[i] = measure_point(&experiments->window, recorder->points.all.items[i]);
		outcomes[i] = outcome_at(&record, &points[i]);
	}
	record.points = points;
	record.point_count = count;
	output_experiment(recorder, &record);
	if (as_planned)
		planner_report(experiments->planner, outcomes, count);
	experiments->finished++;
}

int64_t experiments_abandoned_delay_ns(const struct recorder *recorder)
{
	const struct experiments *experiments = &recorder->experiments;
	return experiments->abandoned_delay_ns +
	       (experiments->planned ? recorder->ledger.delay_ns - experiments->delay_at_start_ns
				     : 0);
}

static void conclude(struct recorder *recorder, bool as_planned)
{
	struct experiments *experiments = &recorder->experiments;
	bool closed = experiments->window.state == WINDOW_CLOSED && experiments->planned;
	if (closed && experiments->spoilage == UNSPOILT)
		publish(recorder, as_planned);
	else
		experiments->abandoned_delay_ns = experiments_abandoned_delay_ns(recorder);
	experiments->dropped += closed && experiments->spoilage == SPOILT_BY_LOSS;
	window_finish(&experiments->window,
		      experiments->plan.kind == PLAN_BASELINE && experiments->spoilage == UNSPOILT);
	experiments->planned = false;
}

static struct moment moment_of(const struct recorder *recorder, const struct account *account,
			       int64_t time_ns)
{
	const struct ledger *ledger = &recorder->ledger;
	return (struct moment){time_ns, account ? ledger_virtual_time(ledger, account, time_ns)
						: time_ns - ledger->delay_ns};
}

void experiments_visit(struct recorder *recorder, struct point *point, enum visit_role role,
		       uint64_t count, const struct account *account, int64_t time_ns)
{
	struct window *window = &recorder->experiments.window;
	window_visit(window, point->index, role, count, moment_of(recorder, account, time_ns));
	if (window->state == WINDOW_CLOSED)
		conclude(recorder, true);
}

/* A fixed line is tested even while it is not running, or if it is never the innermost. */
static bool choose_plan(struct recorder *recorder)
{
	struct experiments *experiments = &recorder->experiments;
	const struct site *fixed = recorder->points.fixed_site;
	if (fixed && (!recorder->settings->waits || recorder->waits.outside_ns > 0 ||
		      recorder->now_ns > recorder->samples.since_ns + SECOND))
		planner_observe(experiments->planner,
				samples_subject(&recorder->samples, fixed,
						samples_by_function(recorder), EXPERIMENT_CPU),
				1);
	experiments->planned = planner_next(experiments->planner, &experiments->plan);
	return experiments->planned;
}

static void start_afresh(struct recorder *recorder)
{
	struct experiments *experiments = &recorder->experiments;
	experiments->spoilage = UNSPOILT;
	experiments->selected_ns = 0;
	experiments->delay_at_start_ns = recorder->ledger.delay_ns;
	experiments->charged_until_ns = recorder->now_ns;
	ledger_forgive(&recorder->ledger);
	pauses_end_all(recorder);
}

static void try_to_start(struct recorder *recorder)
{
	struct window *window = &recorder->experiments.window;
	start_afresh(recorder);
	bool warm = recorder->now_ns >= recorder->started_ns + recorder->settings->warmup_ns;
	if (!warm || !recorder->points.has_begun || !window_has_beat(window))
		return;
	if (!recorder->samples.settled)
		samples_settle(recorder);
	if (choose_plan(recorder))
		window_start(window, recorder->now_ns);
}

static void charge_probe(struct recorder *recorder)
{
	struct experiments *experiments = &recorder->experiments;
	double elapsed_ns = (double)(recorder->now_ns - experiments->charged_until_ns);
	ledger_charge_all(&recorder->ledger,
			  (int64_t)(planned_share(experiments, PLAN_PROBE) * elapsed_ns));
	experiments->charged_until_ns = recorder->now_ns;
}

void experiments_suspend(struct recorder *recorder, bool suspended)
{
	struct experiments *experiments = &recorder->experiments;
	experiments->suspended = suspended;
	if (suspended && experiments->window.state != WINDOW_IDLE) {
		experiments_spoil(recorder, SPOILT_QUIETLY);
		conclude(recorder, false);
	}
}

void experiments_tick(struct recorder *recorder)
{
	struct experiments *experiments = &recorder->experiments;
	struct window *window = &experiments->window;
	if (experiments->suspended)
		return;
	if (experiments->run_point) {
		/* A lone run cannot learn from an earlier one, and takes the first line it sees. */
		if (window->state == WINDOW_OPEN && !experiments->planned &&
		    recorder->settings->runs == 1)
			choose_plan(recorder);
		return;
	}
	if (window->state != WINDOW_IDLE && window_is_stalled(window, recorder->now_ns))
		conclude(recorder, true);
	if (window->state == WINDOW_IDLE)
		try_to_start(recorder);
	else
		charge_probe(recorder);
}

void experiments_begin_run(struct recorder *recorder, const struct thread *thread)
{
	struct experiments *experiments = &recorder->experiments;
	if (!experiments->run_point || experiments->window.state != WINDOW_IDLE)
		return;
	points_armed(recorder, experiments->run_point, thread->process->image);
	if (!recorder->samples.settled)
		samples_settle(recorder);
	start_afresh(recorder);
	choose_plan(recorder);
	/* The thread is still held, and will be credited from when it stopped. */
	window_open_run(&experiments->window,
			moment_of(recorder, &thread->account, thread->account.since_ns));
}

void experiments_end_run(struct recorder *recorder, const struct thread *thread)
{
	struct experiments *experiments = &recorder->experiments;
	struct window *window = &experiments->window;
	if (!experiments->run_point || window->state != WINDOW_OPEN)
		return;
	struct moment end = moment_of(recorder, &thread->account, recorder->now_ns);
	experiments->run_point->visits++;
	window_visit(window, experiments->run_point->index, VISIT_PROGRESS, 1, end);
	window_close_run(window, end);

	/* A run with no plan was a baseline, and only needs a subject to go under. */
	bool as_planned = experiments->planned;
	if (!as_planned && choose_plan(recorder))
		experiments->plan.kind = PLAN_BASELINE;
	conclude(recorder, as_planned);
}
