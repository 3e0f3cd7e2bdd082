#include "analysis/analysis.h"

#include <string.h>

#include "analysis/pace.h"
#include "analysis/paired.h"
#include "analysis/phase.h"
#include "analysis/pooled.h"
#include "analysis/ranking.h"
#include "analysis/warnings.h"
#include "base/text.h"

/* The samples of the covered runs. */
struct census {
	struct site_total *sites;
	double cpu_samples, wait_samples;
	bool has_phases;
};

/* A later run without experiments does not hide the results of the runs before it. */
static const char *latest_build(const struct profile *profile, const char *prefix)
{
	const struct run *latest = NULL;
	ARRAY_EACH(run, &profile->runs) {
		if (prefix && !starts_with(run->build_id, prefix))
			continue;
		int better =
			latest ? (run->experiment_count > 0) - (latest->experiment_count > 0) : 1;
		if (better > 0 || (better == 0 && run->time_ns >= latest->time_ns))
			latest = run;
	}
	return latest ? latest->build_id : NULL;
}

static void choose_runs(struct analysis *analysis, const char *build, bool *covered)
{
	const struct profile *profile = analysis->profile;
	bool all = build && strcmp(build, ALL_BUILDS) == 0;
	const char *chosen = latest_build(profile, build);
	for (size_t i = 0; i < profile->runs.count; i++) {
		const struct run *run = &profile->runs.items[i];
		covered[i] = !run->repeated && (all || run->build_id == chosen);
		if (covered[i])
			ARRAY_PUSH(&analysis->runs, run);
	}
}

static void count_experiments(struct analysis *analysis, const bool *covered)
{
	const struct profile *profile = analysis->profile;
	AUTO_FREE double *measured_ns = xcalloc(profile->runs.count, sizeof *measured_ns);
	analysis->paired = true;
	ARRAY_EACH(experiment, &profile->experiments) {
		if (!covered[experiment->run])
			continue;
		analysis->experiments++;
		analysis->paired &= experiment->timed;
		measured_ns[experiment->run] += experiment->duration_ns + experiment->delay_ns;
	}
	ARRAY_EACH(run, &analysis->runs)
		analysis->time_ns +=
			MAX((*run)->totals.time_ns, measured_ns[*run - profile->runs.items]);
}

static void census_add(struct census *census, const struct profile *profile, const struct run *run)
{
	double cpu_samples = 0;
	ARRAY_EACH(samples, &run->samples) {
		struct site_total *total = &census->sites[samples->site];
		total->inclusive_count += samples->inclusive_count;
		if (run->totals.time_ns > 0) {
			total->sampled_ns += samples->inclusive_count * run->period_ns;
			total->run_ns +=
				MAX(run->totals.time_ns - run->totals.abandoned_delay_ns, 1);
		}
		*(profile->sites.items[samples->site].wait ? &census->wait_samples
							   : &cpu_samples) += samples->count;
	}
	census->cpu_samples += fmax(cpu_samples, run->totals.samples_in_scope);
	census->has_phases &= !run->end_to_end;
}

static double sample_share(const struct census *census, const struct profile *profile, size_t site)
{
	double all = profile->sites.items[site].wait ? census->wait_samples : census->cpu_samples;
	return all > 0 ? MIN(census->sites[site].inclusive_count / all, 1) : NAN;
}

static int hottest_first(const void *left, const void *right)
{
	const struct hot_site *a = left, *b = right;
	return a->share != b->share ? (a->share < b->share) - (a->share > b->share)
				    : strcmp(a->site->location, b->site->location);
}

static void list_hot_sites(struct analysis *analysis, const struct census *census)
{
	const struct profile *profile = analysis->profile;
	AUTO_FREE double *counts = xcalloc(profile->sites.count, sizeof *counts);
	ARRAY_EACH(run, &analysis->runs)
		ARRAY_EACH(samples, &(*run)->samples)
			counts[samples->site] += samples->count;
	for (size_t i = 0; i < profile->sites.count; i++)
		if (counts[i] > 0 && !profile->sites.items[i].wait)
			ARRAY_PUSH(&analysis->hot,
				   (struct hot_site){&profile->sites.items[i],
						     counts[i] / census->cpu_samples});
	if (analysis->hot.count > 0)
		qsort(analysis->hot.items, analysis->hot.count, sizeof(struct hot_site),
		      hottest_first);
}

static struct point_summary summarise(const struct series *series)
{
	struct point_summary summary = {.point = series->point};
	double baseline_ns = 0, baseline_visits = 0;
	for (const struct observation *window = series->windows;
	     window < series->windows + series->count; window++) {
		summary.experiments += !window->experiment->probe;
		summary.visits += window->visits;
		if (is_baseline(window)) {
			summary.baselines++;
			baseline_ns += window->total_ns;
			baseline_visits += window->visits;
		}
	}
	summary.baseline_cost_ns = baseline_visits > 0 ? baseline_ns / baseline_visits : NAN;
	pace_judge(series, &summary);
	return summary;
}

/* What estimating the sites of one point needs. */
struct estimator {
	const struct census *census;
	bool is_paired;
	struct paired paired;
	struct phases phases;
	struct spread pooled_noise;
};

static struct estimate estimate_site(const struct estimator *estimator, struct site_cells *site,
				     double *phase_share)
{
	*phase_share = 1;
	if (!estimator->is_paired)
		return pooled_fit(site, estimator->pooled_noise);
	paired_fit(&estimator->paired, site);
	if (estimator->census->has_phases)
		*phase_share = phases_correct(&estimator->phases, site,
					      &estimator->census->sites[site->site]);
	return paired_errors(&estimator->paired, site);
}

static void add_results(struct analysis *analysis, const struct census *census,
			const struct series *series, struct point_summary *summary)
{
	struct estimator estimator = {.census = census, .is_paired = analysis->paired};
	if (analysis->paired) {
		paired_init(&estimator.paired, series);
		phases_init(&estimator.phases, series);
	} else {
		estimator.pooled_noise = pooled_noise(series);
	}
	struct site_walk walk;
	site_walk_init(&walk, series);
	for (struct site_cells *site; (site = site_walk_next(&walk));) {
		struct result result = {
			.site = &analysis->profile->sites.items[site->site],
			.point = summary,
			.sample_share = sample_share(census, analysis->profile, site->site)};
		struct estimate slope = estimate_site(&estimator, site, &result.phase_share);
		if (site->cells.count == 0)
			continue;
		result_describe(&result, site, slope);
		ARRAY_PUSH(&analysis->results, result);
		summary->result_count++;
	}
	site_walk_deinit(&walk);
	paired_deinit(&estimator.paired);
}

static void analyse_points(struct analysis *analysis, const struct census *census,
			   const bool *covered)
{
	size_t count = analysis->profile->points.count;
	AUTO_FREE struct series *series = xcalloc(count, sizeof *series);
	AUTO_FREE struct observation *windows = series_build(analysis->profile, covered, series);
	for (size_t i = 0; i < count; i++)
		if (series[i].count > 0)
			ARRAY_PUSH(&analysis->points, summarise(&series[i]));
	ARRAY_EACH(summary, &analysis->points)
		add_results(analysis, census,
			    &series[summary->point - analysis->profile->points.items], summary);
}

void analysis_init(struct analysis *analysis, const struct profile *profile, const char *build)
{
	*analysis = (struct analysis){.profile = profile};
	AUTO_FREE bool *covered = xcalloc(profile->runs.count, sizeof *covered);
	choose_runs(analysis, build, covered);
	count_experiments(analysis, covered);

	AUTO_FREE struct site_total *totals = xcalloc(profile->sites.count, sizeof *totals);
	struct census census = {.sites = totals, .has_phases = true};
	ARRAY_EACH(run, &analysis->runs)
		census_add(&census, profile, *run);
	list_hot_sites(analysis, &census);
	analyse_points(analysis, &census, covered);
	results_rank(analysis);
	warnings_collect(analysis);
}

void analysis_deinit(struct analysis *analysis)
{
	ARRAY_EACH(result, &analysis->results)
		ARRAY_FREE(&result->curve);
	ARRAY_EACH(warning, &analysis->warnings) {
		free(warning->kind);
		free(warning->message);
	}
	ARRAY_FREE(&analysis->runs);
	ARRAY_FREE(&analysis->points);
	ARRAY_FREE(&analysis->results);
	ARRAY_FREE(&analysis->hot);
	ARRAY_FREE(&analysis->warnings);
}
