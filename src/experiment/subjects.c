#include "experiment/subjects.h"

#include "base/order.h"

enum {
	BINARIES_NAMED = 3
};

void subjects_deinit(struct subjects *subjects)
{
	ARRAY_FREE(&subjects->times);
	ARRAY_FREE(&subjects->out_of_scope);
}

void subjects_restart(struct subjects *subjects, int64_t now_ns)
{
	subjects->times.count = subjects->out_of_scope.count = 0;
	subjects->total = subjects->in_scope = 0;
	subjects->since_ns = now_ns;
}

static uint32_t sites_of(const struct subjects *subjects, uint32_t stack, const uint32_t **sites)
{
	const struct catalog_stack *frames = &subjects->catalog->stacks.items[stack];
	*sites = subjects->by_function ? frames->functions : frames->lines;
	return subjects->by_function ? frames->function_count : frames->line_count;
}

uint32_t subjects_innermost(const struct subjects *subjects, uint32_t stack)
{
	const uint32_t *sites;
	return sites_of(subjects, stack, &sites) > 0 ? sites[0] : NO_SITE;
}

static struct subject_times *times_of(struct subjects *subjects, uint32_t site,
				      enum experiment_kind kind)
{
	return ARRAY_AT(&subjects->times, subject_of(site, kind));
}

static void count_out_of_scope(struct subjects *subjects, const char *binary)
{
	ARRAY_EACH(tally, &subjects->out_of_scope) {
		if (tally->name == binary) {
			tally->samples++;
			return;
		}
	}
	ARRAY_PUSH(&subjects->out_of_scope, (struct binary_tally){binary, 1});
}

void subjects_count_sample(struct subjects *subjects, uint32_t stack)
{
	const uint32_t *sites;
	uint32_t count = sites_of(subjects, stack, &sites);
	subjects->ever++;
	subjects->total++;
	if (count == 0)
		return count_out_of_scope(subjects, subjects->catalog->stacks.items[stack].binary);
	subjects->in_scope++;
	times_of(subjects, sites[0], EXPERIMENT_CPU)->own_ns += subjects->period_ns;
	for (uint32_t i = 0; i < count; i++)
		times_of(subjects, sites[i], EXPERIMENT_CPU)->inclusive_ns += subjects->period_ns;
}

void subjects_count_wait(struct subjects *subjects, uint32_t stack, int64_t waited_ns)
{
	struct subject_times *times =
		times_of(subjects, subjects_innermost(subjects, stack), EXPERIMENT_WAIT);
	times->own_ns += waited_ns;
	times->inclusive_ns += waited_ns;
	times->call = subjects->catalog->stacks.items[stack].callee;
}

void subjects_list(const struct subjects *subjects, struct samples_records *records)
{
	for (uint32_t subject = 0; subject < subjects->times.count; subject++) {
		const struct subject_times *times = &subjects->times.items[subject];
		if (times->inclusive_ns < subjects->period_ns)
			continue;
		const struct catalog_site *site =
			&subjects->catalog->sites.items[subject_site(subject)];
		ARRAY_PUSH(records,
			   (struct samples_record){
				   .kind = subject_kind(subject),
				   .location = site->location,
				   .function = site->function,
				   .whole_function = site->is_function,
				   .count = (uint64_t)(times->own_ns / subjects->period_ns),
				   .inclusive_count =
					   (uint64_t)(times->inclusive_ns / subjects->period_ns),
			   });
	}
}

static int most_first(const void *left, const void *right)
{
	const struct binary_tally *a = left, *b = right;
	return ORDER(b->samples, a->samples);
}

char *subjects_describe_scope(struct subjects *subjects)
{
	double percent = 100.0 / (double)MAX(subjects->total, 1);
	char *text = xasprintf("%.0f%% of the samples are in scope",
			       percent * (double)subjects->in_scope);
	ARRAY_SORT(&subjects->out_of_scope, most_first);
	for (size_t i = 0; i < MIN(subjects->out_of_scope.count, BINARIES_NAMED); i++) {
		const struct binary_tally *tally = &subjects->out_of_scope.items[i];
		double share = percent * (double)tally->samples;
		if (share < 1)
			break;
		AUTO_FREE char *before = text;
		text = xasprintf("%s%s %.0f%% in %s", before, i ? "," : "; the rest:", share,
				 tally->name);
	}
	return text;
}
