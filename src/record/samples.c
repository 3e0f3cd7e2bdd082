#include "record/samples.h"

#include "base/message.h"
#include "record/image.h"
#include "record/polled.h"
#include "record/recorder.h"

/* A sample that is credited later than this has missed its moment. */
#define LATEST_NS (20 * MILLISECOND)

/* Bounds the memory in stacks that wait for the reader. */
enum {
	MOST_DEFERRED = 4096,
	BINARIES_NAMED = 3
};

enum experiment_kind subject_kind(uint32_t subject)
{
	return subject % 2 ? EXPERIMENT_WAIT : EXPERIMENT_CPU;
}

uint32_t samples_subject(struct samples *samples, const struct site *site, bool is_function,
			 enum experiment_kind kind)
{
	uint32_t number = 2 * site->id + (kind == EXPERIMENT_WAIT);
	while (samples->subjects.count <= number)
		ARRAY_PUSH(&samples->subjects, (struct subject){0});
	samples->subjects.items[number].site = site;
	samples->subjects.items[number].is_function = is_function;
	return number;
}

bool samples_by_function(const struct recorder *recorder)
{
	const struct samples *samples = &recorder->samples;
	enum granularity by = recorder->settings->by;
	if (samples->settled)
		return samples->by_function;
	return by == BY_FUNCTION ||
	       (by == BY_DEFAULT && !samples->saw_line_tables && !recorder->settings->fixed_line);
}

void samples_settle(struct recorder *recorder)
{
	struct samples *samples = &recorder->samples;
	samples->by_function = samples_by_function(recorder);
	samples->settled = true;
	if (samples->by_function && recorder->settings->by == BY_DEFAULT)
		say("the program has no line tables, so whole functions are sped up; build it with "
		    "-g "
		    "for lines");
	samples->subjects.count = samples->out_of_scope.count = 0;
	samples->total = samples->in_scope = 0;
	samples->since_ns = recorder->now_ns;
}

const struct site *samples_innermost(const struct recorder *recorder, const struct walk *walk)
{
	if (samples_by_function(recorder))
		return walk->function_count ? walk->functions[0] : NULL;
	return walk->line_count ? walk->lines[0] : NULL;
}

static uint32_t count_own(struct recorder *recorder, const struct site *site, bool is_function,
			  enum experiment_kind kind, int64_t time_ns)
{
	struct samples *samples = &recorder->samples;
	uint32_t number = samples_subject(samples, site, is_function, kind);
	samples->subjects.items[number].own_ns += time_ns;
	if (samples->settled)
		experiments_observe(recorder, number, time_ns);
	return number;
}

void samples_count_wait(struct recorder *recorder, const struct site *site, const char *call,
			int64_t waited_ns)
{
	uint32_t number = count_own(recorder, site, samples_by_function(recorder), EXPERIMENT_WAIT,
				    waited_ns);
	struct subject *subject = &recorder->samples.subjects.items[number];
	subject->inclusive_ns += waited_ns;
	subject->call = call;
}

static void count_out_of_scope(struct samples *samples, const char *binary)
{
	ARRAY_EACH(tally, &samples->out_of_scope) {
		if (tally->name == binary || strcmp(tally->name, binary) == 0) {
			tally->samples++;
			return;
		}
	}
	ARRAY_PUSH(&samples->out_of_scope, (struct binary_tally){binary, 1});
}

static void count_sample(struct recorder *recorder, const struct walk *walk)
{
	struct samples *samples = &recorder->samples;
	int64_t period_ns = recorder->settings->period_ns;
	bool by_function = samples_by_function(recorder);
	const struct site *const *sites = by_function ? walk->functions : walk->lines;
	size_t count = by_function ? walk->function_count : walk->line_count;

	samples->total++;
	samples->in_scope += count > 0;
	if (count > 0)
		count_own(recorder, sites[0], by_function, EXPERIMENT_CPU, period_ns);
	else
		count_out_of_scope(samples, walk->leaf_binary);
	for (size_t i = 0; i < count; i++) {
		uint32_t number = samples_subject(samples, sites[i], by_function, EXPERIMENT_CPU);
		samples->subjects.items[number].inclusive_ns += period_ns;
	}
}

/* Whose stack it was. The thread may be gone by the time that it has been walked. */
struct origin {
	enum walk_purpose purpose;
	pid_t tid;
	struct live_addr ip;
	uint64_t wait_serial;
	int64_t time_ns;
};

static void use_walk(struct recorder *recorder, struct origin origin, const struct walk *walk)
{
	struct thread *thread = tasks_thread(&recorder->tasks, origin.tid);
	if (origin.purpose == WALK_OF_WAIT) {
		if (thread)
			waits_walked(recorder, thread, origin.wait_serial, walk);
		return;
	}
	count_sample(recorder, walk);
	if (thread)
		guess_observe(recorder, thread, origin.ip, walk);
	if (!thread || !experiments_selects(recorder, walk, EXPERIMENT_CPU))
		return;
	experiments_hit(recorder, thread, recorder->settings->period_ns);
	if (recorder->now_ns - origin.time_ns > LATEST_NS)
		experiments_spoil(recorder, SPOILT_QUIETLY);
}

struct deferred_walk {
	struct job job;
	struct recorder *recorder;
	struct image *image;
	struct origin origin;
	struct stack_copy stack;
	struct walk walk;
	bool walked;
	uint8_t bytes[];
};

static void run_walk(struct job *job)
{
	struct deferred_walk *deferred = (struct deferred_walk *)job;
	deferred->walked =
		space_walk(deferred->image->space, &deferred->stack, WALK_FULL, &deferred->walk);
}

static void finish_walk(struct job *job)
{
	AUTO_FREE struct deferred_walk *deferred = (struct deferred_walk *)job;
	if (deferred->walked)
		use_walk(deferred->recorder, deferred->origin, &deferred->walk);
}

static void defer_walk(struct recorder *recorder, struct image *image, struct origin origin,
		       const struct stack_copy *stack)
{
	if (recorder->reader.pending >= MOST_DEFERRED) {
		experiments_spoil(recorder, SPOILT_BY_LOSS);
		return;
	}
	struct deferred_walk *deferred = xcalloc(1, sizeof *deferred + stack->size);
	deferred->job = (struct job){.run = run_walk, .finish = finish_walk};
	deferred->recorder = recorder;
	deferred->image = image;
	deferred->origin = origin;
	deferred->stack = *stack;
	deferred->stack.bytes = memcpy(deferred->bytes, stack->bytes, stack->size);
	worker_submit(&recorder->reader, &deferred->job);
}

void samples_walk(struct recorder *recorder, struct thread *thread, const struct stack_copy *taken,
		  enum walk_purpose purpose)
{
	struct image *image = thread->process->image;
	recorder->samples.ever += purpose == WALK_OF_SAMPLE;
	/* A sample that falls due during a trap lands on its address, and has been credited. */
	struct live_addr ip = {taken->regs[ARCH_REG_IP]};
	if (!image || traps_cover(image, ip))
		return;
	if (purpose == WALK_OF_SAMPLE)
		traps_see_sample(recorder, image, ip);
	struct stack_copy stack = *taken;
	stack.regs[ARCH_REG_IP] = polled_original_address(image, ip).value;

	struct origin origin = {purpose, thread->tid, ip, thread->wait.serial, recorder->now_ns};
	struct walk walk;
	if (recorder->reader.pending == 0 && space_walk(image->space, &stack, WALK_QUICK, &walk))
		use_walk(recorder, origin, &walk);
	else
		defer_walk(recorder, image, origin, &stack);
}

static int by_samples(const void *left, const void *right)
{
	const struct binary_tally *a = left, *b = right;
	return (a->samples < b->samples) - (a->samples > b->samples);
}

char *samples_describe_scope(struct samples *samples)
{
	double percent = 100.0 / (double)MAX(samples->total, 1);
	char *text = xasprintf("%.0f%% of the samples are in scope",
			       percent * (double)samples->in_scope);
	struct binary_tally *tallies = samples->out_of_scope.items;
	if (!tallies)
		return text;
	qsort(tallies, samples->out_of_scope.count, sizeof *tallies, by_samples);
	for (size_t i = 0; i < MIN(samples->out_of_scope.count, BINARIES_NAMED); i++) {
		double share = percent * (double)tallies[i].samples;
		if (share < 1)
			break;
		AUTO_FREE char *before = text;
		text = xasprintf("%s%s %.0f%% in %s", before, i ? "," : "; the rest:", share,
				 tallies[i].name);
	}
	return text;
}
