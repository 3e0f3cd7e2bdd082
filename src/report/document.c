#include "report/document.h"

#include "report/differences.h"
#include "report/notable.h"
#include "report/service.h"
#include "trace/profile/json_text.h"

/* Of the critical path. */
#define LEAST_WAIT_SHARE 0.01

static json_t *owned_text(char *text)
{
	json_t *value = json_from_bytes(text);
	free(text);
	return value;
}

static json_t *gain_of(double line_speedup, struct interval gain, const char *key, json_t *more)
{
	return json_pack("{sf so so so so}", "line_speedup", line_speedup, "program_speedup",
			 json_from_double(gain.value), "low", json_from_double(gain.low), "high",
			 json_from_double(gain.high), key, more);
}

static json_t *curve_of(const struct result *result)
{
	json_t *curve = json_array();
	ARRAY_EACH(point, &result->curve)
		json_array_append_new(curve,
				      gain_of(point->line_speedup, point->gain, "experiments",
					      json_integer((json_int_t)point->experiments)));
	return curve;
}

struct member {
	const char *key;
	json_t *value;
};

static json_t *object_of(const struct member *members, size_t count)
{
	json_t *object = json_object();
	for (size_t i = 0; i < count; i++)
		if (json_object_set_new(object, members[i].key, members[i].value) != 0)
			out_of_memory();
	return object;
}

static json_t *callers_of(const struct result *result)
{
	json_t *callers = json_array();
	for (size_t i = 0; i < result->caller_count; i++) {
		const struct caller *caller = &result->callers[i];
		const struct member members[] = {
			{"location", json_from_bytes(caller->subject->site.location)},
			{"function", json_from_bytes(caller->subject->site.function)},
			{"slope_share", json_from_double(caller->slope_share)},
			{"sample_share", json_from_double(caller->time_share)},
		};
		json_array_append_new(callers, object_of(members, COUNT_OF(members)));
	}
	return callers;
}

static json_t *lock_places_of(const struct lock_places *places, double all_ns)
{
	json_t *list = json_array();
	ARRAY_EACH(place, places)
		json_array_append_new(list, json_pack("{so so so}", "location",
						      json_from_bytes(place->location), "function",
						      json_from_bytes(place->function), "share",
						      json_from_double(place->time_ns / all_ns)));
	return list;
}

static json_t *lock_of(const struct lock_use *use)
{
	const struct member members[] = {
		{"held_ns", json_from_double(use->held_ns)},
		{"waited_ns", json_from_double(use->waited_ns)},
		{"holders", lock_places_of(&use->holders, use->held_ns)},
		{"waiters", lock_places_of(&use->waiters, use->waited_ns)},
	};
	return object_of(members, COUNT_OF(members));
}

static json_t *resource_of(const struct resource_use *use)
{
	const struct member members[] = {
		{"resource", json_string(resource_type_name(use->type))},
		{"capacity", json_from_double(use->capacity)},
		{"busy", json_from_double(resource_busy_share(use))},
		{"users", lock_places_of(&use->users, use->used_ns)},
	};
	return object_of(members, COUNT_OF(members));
}

static json_t *kernel_shares_of(const struct subject *subject)
{
	const struct member members[] = {
		{"kernel_share", json_from_double(subject->kernel_ns / subject->told_apart_ns)},
		{"page_fault_share",
		 json_from_double(subject->page_fault_ns / subject->told_apart_ns)},
	};
	return object_of(members, COUNT_OF(members));
}

json_t *document_result(const struct result *result)
{
	const struct subject *callee = result->main_callee;
	const struct member members[] = {
		{"location", owned_text(result_location(result))},
		{"function", json_from_bytes(result->site->function)},
		{"kind", json_string(kind_name(result))},
		{"call", json_from_bytes(result->site->call)},
		{"whole_function", json_boolean(result->site->whole_function)},
		{"point", json_from_bytes(result->point->point.name)},
		{"metric", json_string(metric_name(&result->point->point))},
		{"quantile", json_from_double(result->point->quantile ?: NAN)},
		{"basis", json_string(basis_name(result->basis))},
		{"unverified", json_boolean(result->doubt)},
		{"support", json_string(support_name(result->support))},
		{"verdict", json_string(verdict_name(result->verdict))},
		{"slope", json_from_double(result->slope.value)},
		{"slope_low", json_from_double(result->slope.low)},
		{"slope_high", json_from_double(result->slope.high)},
		{"self_slope", json_from_double(result->self_slope)},
		{"sample_share", json_from_double(result->sample_share)},
		{"phase_share", json_from_double(result->phase_share)},
		{"level_gain", json_from_double(result->level_gain)},
		{"level_from", json_from_double(result->level_from)},
		{"main_callee", json_from_bytes(callee ? callee->site.location : NULL)},
		{"callers", callers_of(result)},
		{"note", owned_text(result_note(result))},
		{"quote", gain_of(result->quote.line_speedup, result->quote.gain, "from_slope",
				  json_boolean(result->quote.from_slope))},
		{"curve", curve_of(result)},
	};
	json_t *object = object_of(members, COUNT_OF(members));
	if (result->subject && result->subject->told_apart_ns > 0)
		json_object_update_new(object, kernel_shares_of(result->subject));
	if (result_is_resource(result))
		json_object_update_new(object, resource_of(&result->subject->resource));
	if (result_is_lock(result) ||
	    (result_is_resource(result) && result->subject->resource.type == TYPE_LOCK))
		json_object_update_new(object, lock_of(&result->subject->lock));
	return object;
}

static json_t *waits_of(const struct point_summary *summary)
{
	json_t *waits = json_array();
	ARRAY_EACH(part, &summary->parts) {
		if (part->kind == CELL_WORK || part->share < LEAST_WAIT_SHARE)
			continue;
		const struct member members[] = {
			{"call", json_from_bytes(part->call)},
			{"function", json_from_bytes(part->function)},
			{"location", json_from_bytes(part->location)},
			{"idle", json_boolean(part->kind == CELL_IDLE)},
			{"share", json_from_double(part->share)},
		};
		json_array_append_new(waits, object_of(members, COUNT_OF(members)));
	}
	return waits;
}

static json_t *point_of(const struct point_summary *summary)
{
	static const char *const paces[] = {[PACE_OWN] = "own",
					    [PACE_MAYBE_EXTERNAL] = "maybe-external",
					    [PACE_EXTERNAL] = "external"};
	bool probed = summary->probes > 1 && !summary->point.latency;
	const struct member members[] = {
		{"name", json_from_bytes(summary->point.name)},
		{"metric", json_string(metric_name(&summary->point))},
		{"baseline_ns", json_from_double(summary->baseline_cost_ns)},
		{"counted_ns", json_from_double(summary->goals.baseline.counted_ns ?: NAN)},
		{"quantile", json_from_double(summary->quantile ?: NAN)},
		{"requests", summary->point.latency
				     ? json_integer((json_int_t)summary->requests.count)
				     : json_null()},
		{"median_ns", json_from_double(known_quantile(summary, 0.5))},
		{"p90_ns", json_from_double(known_quantile(summary, 0.9))},
		{"p99_ns", json_from_double(known_quantile(summary, 0.99))},
		{"p999_ns", json_from_double(known_quantile(summary, 0.999))},
		{"percentiles", owned_text(percentiles_text(summary))},
		{"waiting_share",
		 json_from_double(point_is_traced(summary)
					  ? 1 - summary->goals.baseline.running_share
					  : NAN)},
		{"waits", waits_of(summary)},
		{"pace", json_from_bytes(probed ? paces[summary->pace] : NULL)},
		{"probe_response", json_from_double(summary->probe_response)},
		{"summary", owned_text(point_text(summary))},
	};
	return object_of(members, COUNT_OF(members));
}

static json_t *joint_gain_of(const struct joint_gain *joint)
{
	const struct member members[] = {
		{"point", json_from_bytes(joint->point->point.name)},
		{"metric", json_string(metric_name(&joint->point->point))},
		{"program_speedup", json_from_double(joint->gain.value)},
		{"low", json_from_double(joint->gain.low)},
		{"high", json_from_double(joint->gain.high)},
		{"unverified", json_boolean(joint->doubt)},
	};
	return object_of(members, COUNT_OF(members));
}

static json_t *advice_of(const struct advice *advice)
{
	struct outcome outcome = outcome_of(advice->point, advice->gain);
	const struct member members[] = {
		{"aim", owned_text(aim_text(advice->point))},
		{"change", json_from_bytes(advice->change)},
		{"detail", json_from_bytes(advice->detail)},
		{"before", json_string(outcome.before)},
		{"after", json_string(outcome.after)},
		{"range", json_string(outcome.range)},
	};
	json_t *object =
		joint_gain_of(&(struct joint_gain){advice->point, advice->gain, advice->doubt});
	json_object_update_new(object, object_of(members, COUNT_OF(members)));
	return object;
}

static json_t *answer_of(const struct analysis *analysis, const struct answer *answer)
{
	if (!answer->point)
		return json_null();
	json_t *changes = json_array();
	ARRAY_EACH(advice, &answer->advice)
		json_array_append_new(changes, advice_of(advice));
	return json_pack("{sb so so so}", "unclear", answer->is_unclear, "requests",
			 owned_text(requests_text(analysis)), "limit",
			 json_from_bytes(answer->limit.text), "changes", changes);
}

json_t *document_head(const struct analysis *analysis, const struct answer *answer)
{
	json_t *warnings = json_array(), *points = json_array(), *joint_gains = json_array();
	ARRAY_EACH(warning, &analysis->warnings)
		json_array_append_new(
			warnings, json_pack("{so so sb}", "kind", json_from_bytes(warning->kind),
					    "message", json_from_bytes(warning->message), "notable",
					    warning_is_notable(analysis, answer, warning)));
	ARRAY_EACH(summary, &analysis->points)
		json_array_append_new(points, point_of(summary));
	ARRAY_EACH(joint, &analysis->joint_gains)
		json_array_append_new(joint_gains, joint_gain_of(joint));
	const struct member members[] = {
		{"summary", owned_text(headline(analysis))},
		{"answer", answer_of(analysis, answer)},
		{"by", json_string(view_name(analysis->view))},
		{"method", json_string(analysis->paired ? "paired" : "pooled")},
		{"runs", json_integer((json_int_t)analysis->runs.count)},
		{"experiments", json_integer((json_int_t)analysis->experiments)},
		{"recording",
		 json_pack("{so so sb}", "cost_share", json_from_double(analysis->cost_share),
			   "watched_share", json_from_double(analysis->watched_share),
			   "visits_estimated", analysis->visits_estimated)},
		{"points", points},
		{"what_if", joint_gains},
		{"changes", differences_document(analysis)},
		{"warnings", warnings},
	};
	json_t *head = object_of(members, COUNT_OF(members));
	json_object_update_new(head, service_document(analysis));
	return head;
}

/* Results are made and written one at a time, since 10,000 of them as values take 100 MB. */
void report_json(FILE *out, const struct analysis *analysis, struct report_options options)
{
	AUTO_ANSWER struct answer answer;
	answer_init(&answer, analysis);
	json_auto_t *head = document_head(analysis, &answer);
	fputs("{\n  \"results\": [", out);
	struct shown shown = shown_results(analysis, &analysis->results, options.top);
	for (size_t i = 0; i < shown.count; i++) {
		json_auto_t *result = document_result(shown.items[i]);
		fputs(i ? ",\n    " : "\n    ", out);
		json_write(out, result, DOCUMENT_PRECISION, "");
	}
	fputs("\n  ],", out);
	json_write(out, head, JSON_EMBED | JSON_INDENT(2) | DOCUMENT_PRECISION, "");
	fputs("}\n", out);
	ARRAY_FREE(&shown);
}
