#include "record/points/guess/guess.h"

#include "base/message.h"
#include "base/text.h"

#define SURVEY_GAP_NS (250 * MILLISECOND)
/* A command that ends before this is not disturbed by counting its functions. */
#define SHORT_COMMAND_NS (3 * SECOND)
#define SAFE_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:+/-"

enum {
	SAMPLES_TO_SHOW_DRAG = 30,
	SENDERS_IN_GROUP = ARCH_BREAKPOINT_SLOTS - 1, /* one is left for holding sleepers */
};

/*
 * Where BPF cannot see the sends, these functions of the C library are counted, a group at a time.
 * Their first argument is the descriptor.
 */
static const char *const sender_places[][SENDERS_IN_GROUP] = {
	{"libc:write", "libc:writev", "libc:sendmsg"},
	{"libc:send", "libc:sendto", "libc:sendfile"},
};

static bool counts_replies(const struct guess *guess)
{
	return guess->chooser.current.kind == CANDIDATE_REPLIES;
}

static const char *candidate_name(const struct guess *guess)
{
	const struct chooser *chooser = &guess->chooser;
	return counts_replies(guess)
		       ? "replies"
		       : chooser->catalog->sites.items[chooser->current.function.site].function;
}

static void count_visit(void *context, const struct trap *trap, struct trap_hit hit)
{
	struct guess *guess = context;
	if (guess->over || !hit.thread)
		return;
	if (counts_replies(guess)) {
		if (!descriptor_map_is_reply(guess->survey->map, hit.thread->process->pid,
					     (int)hit.argument))
			return;
		guess->chooser.service = SERVICE_REPLIES;
	}
	chooser_visit(&guess->chooser, hit.time_ns, 1);
	if (guess->point)
		trap_count(trap, guess->point, guess->points->events, hit);
}

static void count_replies(struct guess *guess, uint32_t thread, int64_t time_ns, uint64_t count)
{
	if (count == 0 || !counts_replies(guess))
		return;
	chooser_visit(&guess->chooser, time_ns, count);
	if (!guess->point)
		return;
	guess->point->visits += count;
	event_emit(guess->points->events, (struct event){time_ns, EVENT_VISIT, thread,
							 .visit = {.point = guess->point->number,
								   .role = VISIT_PROGRESS,
								   .count = count}});
}

void guess_take_send(void *context, struct thread *thread, int64_t time_ns,
		     struct ebpf_socket socket, bool is_inner)
{
	struct guess *guess = context;
	if (guess->over || !guess->sees_sends)
		return;
	bool is_reply = !is_inner &&
			descriptor_map_socket_is_reply(guess->survey->map, thread->process->pid,
						       socket.inode, socket.is_outgoing);
	ebpf_mark_socket(guess->ebpf, socket.inode, is_reply);
	if (!is_reply)
		return;
	guess->chooser.service = SERVICE_REPLIES;
	count_replies(guess, thread->number, time_ns, 1);
}

/* The kernel has counted these in a gap. */
static void take_counted_replies(struct guess *guess)
{
	if (guess->over || !guess->sees_sends)
		return;
	uint64_t count = ebpf_take_replies(guess->ebpf);
	guess->counted_in_gaps += count;
	count_replies(guess, NO_THREAD, guess->status->now_ns, count);
}

/* A search for the candidate in one image, by the reader. */
struct lookup {
	struct job job;
	struct guess *guess;
	struct image *image;
	unsigned serial;
	bool is_function;
	const char *places[SENDERS_IN_GROUP];
	struct spots spots;
};

static void run_lookup(struct job *job)
{
	struct lookup *lookup = (struct lookup *)job;
	struct space *space = lookup->image->space;
	/* Nobody could tell what a visit to an offset, or to a runtime's function, stands for. */
	if (lookup->is_function &&
	    (space_generates_code(space) || strstr(lookup->places[0], "+0x")))
		return;
	for (size_t i = 0; i < COUNT_OF(lookup->places) && lookup->places[i]; i++)
		space_find_exact_place(space, lookup->places[i], &lookup->spots);
	if (lookup->is_function && lookup->spots.count > 0 &&
	    runtime_of_file(lookup->spots.items->binary))
		lookup->spots.count = 0;
}

static bool set_traps(struct guess *guess, struct image *image, struct spots *spots)
{
	if (spots->count == 0 || spots->count > SENDERS_IN_GROUP)
		return false;
	ARRAY_EACH(spot, spots) {
		if (traps_cover(&image->traps, spot->address))
			continue;
		struct trap *trap;
		spot->beside_hot_code = guess->avoids_breakpoint;
		AUTO_ERROR struct error *error =
			traps_set(&image->traps, spot, spot->address, NULL, VISIT_PROGRESS, &trap);
		if (error)
			return false;
		trap->on_visit = count_visit;
		trap->context = guess;
	}
	return true;
}

static void finish_lookup(struct job *job)
{
	AUTO_FREE struct lookup *lookup = (struct lookup *)job;
	struct guess *guess = lookup->guess;
	guess->lookups--;
	if (lookup->serial == guess->serial && lookup->image->process &&
	    !guess->status->finishing) {
		bool counted = set_traps(guess, lookup->image, &lookup->spots);
		if (counted && !guess->counted) {
			guess->description = lookup->spots.items[0].description;
			guess->build_id = lookup->image->facts.build_id;
			chooser_begin_counting(&guess->chooser, guess->status->now_ns);
		}
		guess->counted |= counted;
		guess->missed |= !counted;
	}
	ARRAY_FREE(&lookup->spots);
}

static void look_up(struct guess *guess, struct image *image)
{
	const struct candidate *candidate = &guess->chooser.current;
	struct lookup lookup = {{.run = run_lookup, .finish = finish_lookup},
				guess,
				image,
				.serial = guess->serial,
				.is_function = !counts_replies(guess)};
	if (counts_replies(guess) && descriptor_map_serves(guess->survey->map, image->process->pid))
		memcpy(lookup.places, sender_places[candidate->way], sizeof lookup.places);
	else if (!counts_replies(guess) &&
		 strcmp(base_name(image->facts.path), candidate->function.program) == 0)
		lookup.places[0] = candidate_name(guess);
	else
		return;
	image->guess_serial = guess->serial;
	guess->lookups++;
	worker_submit(guess->images->reader, xmemdup(&lookup, sizeof lookup));
}

/* Each process is searched when it first runs, and again when it has loaded more files. */
static void look_up_in_active_images(struct guess *guess)
{
	THREADS_EACH(thread, guess->threads->active, active) {
		struct image *image = thread->process->is_tier ? NULL : thread->process->image;
		if (image && (image->stale || image->scanning || !image->facts.path))
			image->guess_serial = 0;
		else if (image && image->guess_serial != guess->serial)
			look_up(guess, image);
	}
}

static void start_over(struct guess *guess)
{
	for (struct process *at = guess->threads->processes; at; at = at->hh.next)
		for (size_t i = at->image ? at->image->traps.count : 0; i-- > 0;)
			if (at->image->traps.items[i]->context == guess)
				traps_remove(&at->image->traps, at->image->traps.items[i]);
	guess->serial++;
	guess->counted = guess->missed = false;
	guess->build_id = NULL;
	guess->point = NULL;
}

static bool slows_its_neighbours(const struct guess *guess)
{
	THREADS_EACH(thread, guess->threads->active, active) {
		const struct image *image = thread->process->image;
		for (size_t i = 0; image && i < image->traps.count; i++)
			if (trap_drags(image->traps.items[i], image->traps.kit,
				       SAMPLES_TO_SHOW_DRAG))
				return true;
	}
	return false;
}

static void adopt(struct guess *guess)
{
	const struct chooser *chooser = &guess->chooser;
	const char *name = candidate_name(guess);
	guess->point = points_find(guess->points, name, false);
	guess->points->catalog->points.items[guess->point->number].guessed = true;
	bool is_news = !guess->point->armed_ns;
	points_armed(guess->points, guess->point, guess->build_id);
	if (!is_news)
		return;

	int64_t now_ns = guess->status->now_ns;
	double rate = (double)chooser->counts.visits * SECOND /
		      (double)(now_ns - chooser->counts.start_ns);
	if (counts_replies(guess))
		return say("counting the progress point replies: each answer to a client, %.0f a "
			   "second",
			   rate);
	const char *quote = name[strspn(name, SAFE_IN_SHELL)] ? "'" : "";
	say("guessed the progress point %s\n  %.0f visits/s, on %.0f%% of the stacks; counting "
	    "costs %.1f%%\n"
	    "  to keep it, pass --progress %s%s%s",
	    guess->description, rate,
	    100.0 * (double)chooser->current.function.samples / (double)chooser->census.samples,
	    100 * chooser_cost(chooser, now_ns), quote, name, quote);
}

static void reject(struct guess *guess, enum objection objection)
{
	static const char *const reasons[] = {[OBJECTION_SELDOM] = "reached too seldom",
					      [OBJECTION_COSTLY] = "too costly to count",
					      [OBJECTION_UNCOUNTABLE] = "not countable"};
	if (counts_replies(guess) && objection == OBJECTION_COSTLY)
		say("the replies are too many to count by breakpoints, so all work counts as "
		    "progress\n"
		    "record with BPF (see coztrace doctor), or name a place with --progress and "
		    "--fast-count");
	else if (guess->point)
		say("the progress point %s is now %s, so another will be guessed",
		    guess->point->name, reasons[objection]);
	else
		say_detail("tried %s: %s", candidate_name(guess), reasons[objection]);
	chooser_reject(&guess->chooser, objection, guess->status->now_ns);
}

static void watch_for_clients(struct guess *guess)
{
	struct chooser *chooser = &guess->chooser;
	struct survey *survey = guess->survey;
	int64_t now_ns = guess->status->now_ns;
	if (survey_is_due(survey, true, now_ns) &&
	    now_ns > MAX(survey->made_ns, guess->status->started_ns) + SURVEY_GAP_NS)
		survey_start(survey, threads_list_processes(guess->threads));
	enum service_kind service = descriptor_map_service(survey->map);
	if (service == SERVICE_NONE)
		return;
	if (chooser->service == SERVICE_NONE) {
		guess->sees_sends = guess->ebpf && ebpf_count_sends(guess->ebpf, true);
		chooser->reply_ways = guess->sees_sends ? 1 : COUNT_OF(sender_places);
	}
	chooser->service = MAX(chooser->service, service);
}

static enum objection judge(struct guess *guess)
{
	if (guess->missed && !guess->counted)
		return OBJECTION_UNCOUNTABLE;
	if (counts_replies(guess) || !guess->counted || !slows_its_neighbours(guess))
		return chooser_judge(&guess->chooser, guess->status->now_ns);
	if (guess->avoids_breakpoint || !trap_kit_has_uprobes(guess->images->trap_kit))
		return OBJECTION_COSTLY;
	start_over(guess);
	guess->avoids_breakpoint = true;
	return OBJECTION_NONE;
}

static bool has_own_point(const struct guess *guess)
{
	ARRAY_EACH(point, &guess->points->catalog->points)
		if (!point->guessed)
			return true;
	return false;
}

void guess_take(struct guess *guess, const struct event *event)
{
	if (!guess->over)
		chooser_take(&guess->chooser, event);
}

void guess_skip(struct guess *guess, int64_t length_ns)
{
	chooser_skip(&guess->chooser, length_ns);
}

void guess_tick(struct guess *guess)
{
	struct chooser *chooser = &guess->chooser;
	int64_t age_ns = guess->status->now_ns - guess->status->started_ns;
	if (!guess->over && has_own_point(guess))
		guess_end(guess);
	if (guess->over || !guess->status->begun || age_ns < guess->warmup_ns)
		return;
	chooser->may_try_functions = !guess->may_end_soon || age_ns >= SHORT_COMMAND_NS;
	watch_for_clients(guess);
	take_counted_replies(guess);

	unsigned serial = chooser->serial;
	enum objection objection = guess->lookups > 0 ? OBJECTION_NONE : judge(guess);
	if (objection != OBJECTION_NONE)
		reject(guess, objection);
	if (chooser->serial != serial) {
		start_over(guess);
		guess->avoids_breakpoint = false;
	}
	bool by_sends = counts_replies(guess) && guess->sees_sends;
	if (chooser->current.kind != CANDIDATE_NONE && !by_sends)
		look_up_in_active_images(guess);
	if (chooser->chosen && !guess->point && (by_sends || guess->counted))
		adopt(guess);
}

void guess_end(struct guess *guess)
{
	take_counted_replies(guess);
	guess->over = true;
	start_over(guess);
	if (guess->sees_sends)
		ebpf_count_sends(guess->ebpf, false);
	chooser_deinit(&guess->chooser);
}
