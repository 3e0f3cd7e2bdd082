#include "report/service.h"

#include <string.h>

#include "base/text.h"
#include "report/analysis/capacity.h"
#include "report/wording.h"
#include "trace/profile/json_text.h"

/* Of a request's time, or of the rate. */
#define LEAST_SHOWN_SHARE 0.025
#define SLOW_CLASS_FACTOR 2

enum {
	LABEL_WIDTH = 50,
	LIMIT_WIDTH = 36,
};

static const struct point_summary *point_called(const struct analysis *analysis, const char *name)
{
	ARRAY_EACH(summary, &analysis->points)
		if (summary->point.guessed && point_is_traced(summary) &&
		    strcmp(summary->point.name, name) == 0)
			return summary;
	return NULL;
}

static void print_labelled(const struct screen *screen, const char *label, const char *figures)
{
	fputs("  ", screen->out);
	int used = print_cut(screen->out, label, LABEL_WIDTH, CUT_END);
	fprintf(screen->out, "%*s %s\n", LABEL_WIDTH - used, "", figures);
}

static void print_share(const struct screen *screen, char *label, double time_ns, double all_ns)
{
	AUTO_FREE char *time = time_text(time_ns);
	AUTO_FREE char *figures = xasprintf("%9s %4.0f%%", time, 100 * time_ns / all_ns);
	if (time_ns >= LEAST_SHOWN_SHARE * all_ns)
		print_labelled(screen, label, figures);
	free(label);
}

static void print_tiers(const struct screen *screen, const struct request_paths *paths)
{
	/* All of the time in the program itself needs no saying. */
	if (paths->tiers.items[0].own_ns >= (1 - LEAST_SHOWN_SHARE) * paths->all_ns)
		return;
	ARRAY_EACH(tier, &paths->tiers) {
		const char *name = tier->program ?: tier->address;
		print_share(screen, xasprintf("waiting for a connection to %s", name),
			    tier->unserved_ns, paths->all_ns);
		print_share(screen, xasprintf("queued at %s", name), tier->queued_ns,
			    paths->all_ns);
		print_share(screen,
			    tier->program ? xasprintf("in %s (%s)", name, tier->address)
					  : xasprintf("waiting for %s", name),
			    tier->own_ns, paths->all_ns);
		if (tier->called_from && tier->own_ns >= LEAST_SHOWN_SHARE * paths->all_ns) {
			AUTO_FREE char *function = short_function(tier->called_from, LABEL_WIDTH);
			AUTO_FREE char *text = xasprintf("%.0f%% of that is for %s",
							 100 * tier->called_from_share, function);
			paragraph(screen, DIM, 4, text);
		}
	}
}

/* Kinds that take about as long as the others explain nothing. */
static void print_classes(const struct screen *screen, const struct request_paths *paths)
{
	const struct class_share *slowest = paths->classes.items;
	ARRAY_EACH(class, &paths->classes)
		slowest = class->mean_ns > slowest->mean_ns ? class : slowest;
	if (paths->classes.count == 0 || slowest->mean_ns < SLOW_CLASS_FACTOR * paths->all_ns)
		return;
	AUTO_FREE char *handler =
		slowest->handler ? short_function(slowest->handler, LABEL_WIDTH) : NULL;
	AUTO_FREE char *time = time_text(slowest->mean_ns);
	AUTO_FREE char *text = xasprintf(
		"The %.*f%% of them that %s %s take %s.", slowest->share < 0.095,
		100 * slowest->share, handler ? "run" : "go to", handler ?: slowest->address, time);
	paragraph(screen, PLAIN, 0, text);
}

static double outlook_cost_ns(const struct outlook *outlook, double gain)
{
	return outlook->joint.point->baseline_cost_ns * (1 - gain);
}

char *requests_text(const struct analysis *analysis)
{
	const struct point_summary *requests = point_called(analysis, REQUESTS_NAME);
	const struct point_summary *replies = point_called(analysis, REPLIES_NAME);
	if (!requests || analysis->paths.tiers.count == 0 || leads_with_whole_run(analysis))
		return xstrdup("");
	AUTO_FREE char *mean =
		time_text(requests_mean(&requests->requests, (struct ranks){0, 1}, NULL));
	AUTO_FREE char *tail = time_text(known_quantile(requests, 0.99));
	AUTO_FREE char *rate = replies ? rate_text(replies->baseline_cost_ns) : NULL;
	char *text = xasprintf("Requests take %s on average", mean);
	if (!isnan(known_quantile(requests, 0.99)))
		text_append(&text, " (99%% within %s)", tail);
	if (rate)
		text_append(&text, ", at %s a second", rate);
	double counted_ns = replies ? replies->goals.baseline.counted_ns : NAN;
	if (replies && counted_ns > (1 + LEAST_SHOWN_SHARE) * replies->baseline_cost_ns) {
		AUTO_FREE char *counted = rate_text(counted_ns);
		text_append(&text, " (%s while recorded)", counted);
	}
	text_append(&text, ".");
	return text;
}

void print_service(const struct screen *screen, const struct analysis *analysis)
{
	AUTO_FREE char *text = requests_text(analysis);
	if (!*text)
		return;
	paragraph(screen, BOLD, 0, text);
	print_tiers(screen, &analysis->paths);
	print_classes(screen, &analysis->paths);
}

char *outlook_change(const struct outlook *outlook)
{
	if (outlook->kind == OUTLOOK_WITHOUT)
		return xasprintf("no waiting for the lock %s", base_name(outlook->place));
	return xasprintf("%g %s, not %g", outlook->amount, outlook->place ?: "processors",
			 outlook->recorded);
}

static char *outlook_cause(const struct outlook *outlook)
{
	switch (outlook->kind) {
	case OUTLOOK_PROCESSORS:
		return xasprintf("On %g processors in place of %g", outlook->amount,
				 outlook->recorded);
	case OUTLOOK_WORKERS:
		return xasprintf("With %g %s in place of %g", outlook->amount, outlook->place,
				 outlook->recorded);
	case OUTLOOK_LOAD:
		return xasprintf("At %g times the load", outlook->amount);
	case OUTLOOK_WITHOUT:
		break;
	}
	return xasprintf("If nobody waited for the lock %s", base_name(outlook->place));
}

static char *outlook_text(const struct outlook *outlook)
{
	AUTO_FREE char *cause = outlook_cause(outlook),
		       *effect = joint_effect_text(&outlook->joint, "");
	return xasprintf("%s, %s.", cause, effect);
}

static const char *outlook_kind_name(enum outlook_kind kind)
{
	static const char *const names[] = {[OUTLOOK_PROCESSORS] = "processors",
					    [OUTLOOK_WORKERS] = "workers",
					    [OUTLOOK_LOAD] = "load",
					    [OUTLOOK_WITHOUT] = "without"};
	return names[kind];
}

static void print_scaling_row(const struct screen *screen, const struct outlook *outlook)
{
	const struct point_summary *summary = outlook->joint.point;
	const struct interval *gain = &outlook->joint.gain;
	bool is_rate = !summary->point.latency && !summary->whole_run;
	AUTO_FREE char *value = cost_text(summary, outlook_cost_ns(outlook, gain->value));
	AUTO_FREE char *from =
		cost_text(summary, outlook_cost_ns(outlook, is_rate ? gain->low : gain->high));
	AUTO_FREE char *to =
		cost_text(summary, outlook_cost_ns(outlook, is_rate ? gain->high : gain->low));
	fprintf(screen->out, "%7g%c %9s  %9s to %-9s%c ", outlook->amount,
		outlook->amount == outlook->recorded ? '*' : ' ', value, from, to,
		outlook->joint.doubt ? '?' : ' ');
	print_cut(screen->out, outlook->limit ?: "nothing is full", LIMIT_WIDTH, CUT_END);
	fputc('\n', screen->out);
}

void print_scaling(const struct screen *screen, const struct analysis *analysis)
{
	ARRAY_EACH(outlook, &analysis->scaling) {
		const struct point_summary *summary = outlook->joint.point;
		if (outlook == analysis->scaling.items || outlook[-1].kind != outlook->kind ||
		    outlook[-1].amount >= outlook->amount) {
			AUTO_FREE char *cost =
				summary->point.latency || summary->whole_run
					? cost_name(summary)
					: xasprintf("%s a second", base_name(summary->point.name));
			AUTO_FREE char *title =
				xasprintf("By %s: %s, and its limit",
					  outlook->place ?: outlook_kind_name(outlook->kind), cost);
			fputc('\n', screen->out);
			paragraph(screen, BOLD, 0, title);
		}
		print_scaling_row(screen, outlook);
	}
	if (analysis->scaling.count == 0)
		return;
	fputc('\n', screen->out);
	paragraph(screen, DIM, 0,
		  "The ranges are 95% intervals, * is as recorded, and ? is unverified. A replay "
		  "knows no caches or memory bandwidth, "
		  "so on a larger machine it gives an upper bound. Beyond saturation, a latency "
		  "grows for "
		  "as long as the load lasts.");
}

static json_t *outlooks_of(const struct outlooks *outlooks)
{
	json_t *list = json_array();
	ARRAY_EACH(outlook, outlooks) {
		const struct joint_gain *joint = &outlook->joint;
		AUTO_FREE char *text = outlook_text(outlook);
		json_array_append_new(
			list,
			json_pack("{ss so so so so so so so so sb so so}", "change",
				  outlook_kind_name(outlook->kind), "place",
				  json_from_bytes(outlook->place), "amount",
				  json_from_double(
					  outlook->kind == OUTLOOK_WITHOUT ? NAN : outlook->amount),
				  "recorded", json_from_double(outlook->recorded), "point",
				  json_from_bytes(joint->point->point.name), "program_speedup",
				  json_from_double(joint->gain.value), "low",
				  json_from_double(joint->gain.low), "high",
				  json_from_double(joint->gain.high), "time_ns",
				  json_from_double(outlook_cost_ns(outlook, joint->gain.value)),
				  "unverified", joint->doubt != NULL, "limit",
				  json_from_bytes(outlook->limit), "summary",
				  json_from_bytes(text)));
	}
	return list;
}

static json_t *headroom_of(const struct analysis *analysis)
{
	const struct outlook *flood = analysis->headroom.items;
	if (analysis->headroom.count == 0)
		return json_null();
	return json_pack("{sb so so so}", "is_lower_bound", headroom_is_lower_bound(flood), "rate",
			 json_from_double(SECOND / flood->joint.point->baseline_cost_ns),
			 "saturation_rate",
			 json_from_double(SECOND / outlook_cost_ns(flood, flood->joint.gain.value)),
			 "limit", json_from_bytes(flood->limit));
}

json_t *service_document(const struct analysis *analysis)
{
	json_t *tiers = json_array(), *classes = json_array();
	ARRAY_EACH(tier, &analysis->paths.tiers)
		json_array_append_new(
			tiers, json_pack("{so so so so so so so so so}", "called_from",
					 json_from_bytes(tier->called_from), "called_from_share",
					 json_from_double(
						 tier->called_from ? tier->called_from_share : NAN),
					 "address", json_from_bytes(tier->address), "program",
					 json_from_bytes(tier->program), "caller",
					 json_from_bytes(tier->caller), "calls",
					 json_from_double(tier->calls), "own_ns",
					 json_from_double(tier->own_ns), "queued_ns",
					 json_from_double(tier->queued_ns), "connection_wait_ns",
					 json_from_double(tier->unserved_ns)));
	ARRAY_EACH(class, &analysis->paths.classes)
		json_array_append_new(classes, json_pack("{so so so so so}", "address",
							 json_from_bytes(class->address), "handler",
							 json_from_bytes(class->handler), "share",
							 json_from_double(class->share), "mean_ns",
							 json_from_double(class->mean_ns), "p99_ns",
							 json_from_double(class->p99_ns)));
	return json_pack("{so so so so so so}", "tiers", tiers, "classes", classes, "headroom",
			 headroom_of(analysis), "limit", json_from_bytes(analysis->limit),
			 "proposals", outlooks_of(&analysis->proposals), "scaling",
			 outlooks_of(&analysis->scaling));
}
