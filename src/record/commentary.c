#include "record/commentary.h"

#include <inttypes.h>

#include "base/message.h"
#include "base/text.h"
#include "record/recorder.h"

#define INTERVAL_NS (500 * MILLISECOND)
#define UNREACHED_NS (3 * SECOND)
#define COSTLY_SHARE 0.02

enum {
	SAMPLES_FOR_SCOPE = 200
};

static void tell_scope(struct recorder *recorder, struct commentary *commentary)
{
	struct samples *samples = &recorder->samples;
	if (commentary->told_scope || !samples->settled || samples->total < SAMPLES_FOR_SCOPE)
		return;
	commentary->told_scope = true;
	AUTO_FREE char *text = samples_describe_scope(samples);
	if (2 * samples->in_scope >= samples->total)
		say("%s", text);
	else
		say_warning("%s\nto take in a library, give it to --binary-scope, with debug "
			    "information or --by function",
			    text);
}

static void warn_of_unreached(struct recorder *recorder)
{
	ARRAY_EACH(at, &recorder->points.all) {
		struct point *point = *at;
		if (point->visits || point->warned || !point->armed_ns ||
		    point == recorder->experiments.run_point ||
		    recorder->now_ns < point->armed_ns + UNREACHED_NS)
			continue;
		point->warned = true;
		say_warning("%s has not been reached in %" PRId64
			    " s: is the program under load, and "
			    "is this on its path?",
			    point->name, UNREACHED_NS / SECOND);
	}
}

static void warn_of_trap_cost(struct recorder *recorder, int64_t elapsed_ns)
{
	int64_t most_ns = 0;
	THREADS_EACH(thread, recorder->tasks.active, active) {
		most_ns = MAX(most_ns, thread->trap_ns);
		thread->trap_ns = 0;
	}
	double share = (double)most_ns / (double)elapsed_ns;
	if (share > COSTLY_SHARE)
		output_notice(
			recorder, "costly-counting",
			"counting visits takes %.0f%% of a thread's time; the predictions allow "
			"for that, but the program is slower: use %s",
			100 * share,
			recorder->settings->fast_count ? "markers or a rarer point"
						       : "--fast-count or a rarer point");
}

static void show_status(const struct recorder *recorder, double visits_per_second)
{
	const struct experiments *experiments = &recorder->experiments;
	struct planner_leader leader;
	AUTO_FREE char *best = NULL;
	if (planner_leader(experiments->planner, &leader)) {
		const struct subject *subject = &recorder->samples.subjects.items[leader.subject];
		best = xasprintf(", best so far %s", subject->is_function
							     ? subject->site->function
							     : base_name(subject->site->location));
	}
	say_status("coztrace: %" PRId64 " s, %" PRIu64 " experiments, %.0f visits/s%s",
		   (recorder->now_ns - recorder->started_ns) / SECOND, experiments->finished,
		   visits_per_second, best ?: "");
}

void commentary_tick(struct recorder *recorder, struct commentary *commentary)
{
	int64_t elapsed_ns = recorder->now_ns - MAX(commentary->last_ns, recorder->started_ns);
	if (elapsed_ns < INTERVAL_NS || !recorder->points.has_begun)
		return;
	tell_scope(recorder, commentary);
	warn_of_unreached(recorder);
	warn_of_trap_cost(recorder, elapsed_ns);

	uint64_t visits = 0;
	ARRAY_EACH(point, &recorder->points.all)
		visits += (*point)->visits;
	if (status_wanted())
		show_status(recorder, (double)(visits - commentary->last_visits) * SECOND /
					      (double)elapsed_ns);
	commentary->last_ns = recorder->now_ns;
	commentary->last_visits = visits;
}

void commentary_end(void)
{
	if (status_wanted())
		say_status("%s", "");
}
