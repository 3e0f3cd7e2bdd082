#include "record/output.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/message.h"
#include "profile/writer.h"
#include "record/recorder.h"

/* A writer that is this far behind is stuck, and must not take all the memory. */
enum {
	MOST_PENDING = 10000
};

struct writing {
	struct job job;
	struct recorder *recorder;
	char *text;
	struct error *error;
};

static const char *host_name(void)
{
	static char name[HOST_NAME_MAX + 1];
	gethostname(name, sizeof name - 1);
	return name;
}

void output_init(struct recorder *recorder)
{
	struct output *output = &recorder->output;
	*output = (struct output){.fd = -1};
	if (getrandom(&output->run, sizeof output->run, GRND_INSECURE) < 0)
		output->run = (uint64_t)clock_wall_ns();
}

void output_deinit(struct output *output)
{
	struct stat file;
	if (output->created && fstat(output->fd, &file) == 0 && file.st_size == 0)
		unlink(output->path);
	close_fd(&output->fd);
	ARRAY_EACH(word, &output->command)
		free((char *)*word);
	ARRAY_FREE(&output->command);
	ARRAY_EACH(notice, &output->notices)
		free((char *)notice->message);
	ARRAY_FREE(&output->notices);
	free(output->unsent_start);
	free(output->path);
}

static void finish_writing(struct job *job)
{
	AUTO_FREE struct writing *writing = (struct writing *)job;
	if (writing->error)
		writing->recorder->output.flowing = false;
	recorder_fail(writing->recorder, writing->error);
	free(writing->text);
}

static void submit(struct recorder *recorder, void (*run)(struct job *), char *text)
{
	struct writing writing = {{.run = run, .finish = finish_writing}, recorder, text, NULL};
	if (recorder->writer.pending < MOST_PENDING)
		return worker_submit(&recorder->writer, xmemdup(&writing, sizeof writing));
	free(text);
	recorder_fail(recorder, error_remedy(error_new(ERROR_OUTPUT, "writing %s does not return",
						       recorder->output.path),
					     "give -o a file on a local disk"));
}

static void write_message(struct job *job)
{
	message_write(((struct writing *)job)->text);
}

static void submit_message(void *recorder, char *text)
{
	submit(recorder, write_message, text);
}

void output_divert_messages(struct recorder *recorder)
{
	message_divert(submit_message, recorder);
}

struct error *output_open(struct recorder *recorder, pid_t pid)
{
	struct output *output = &recorder->output;
	if (output->path)
		return NULL;
	output->pid = pid;
	for (char *const *word = recorder->settings->command; word && *word; word++)
		ARRAY_PUSH(&output->command, xstrdup(*word));
	if (!recorder->settings->command)
		proc_command(pid, &output->command);

	TRY(profile_expand_path(recorder->settings->output, pid, host_name(), &output->path));
	bool existed = access(output->path, F_OK) == 0;
	TRY(profile_open(output->path, &output->fd));
	output->created = !existed;
	struct shared_state *shared = recorder->link->shared;
	snprintf(shared->profile_path, sizeof shared->profile_path, "%s", output->path);
	drop_inherited_descriptors();
	return NULL;
}

void output_note_build(struct recorder *recorder, const char *build_id)
{
	recorder->output.first_build_id = recorder->output.first_build_id ?: build_id;
}

void output_begin(struct recorder *recorder, const char *build_id)
{
	struct output *output = &recorder->output;
	const struct record_settings *settings = recorder->settings;
	if (output->begun)
		return;
	output->begun = true;
	struct startup_record startup = {
		.time_ns = clock_wall_ns() - (clock_now_ns() - recorder->started_ns),
		.command = output->command.items,
		.command_length = output->command.count,
		.build_id = build_id ?: output->first_build_id ?: "",
		.host = host_name(),
		.pid = output->pid,
		.event = perf_source_name(settings->source),
		.period_ns = settings->period_ns,
		.waker_tier = recorder->ledger.tier == WAKERS_EXACT ? "exact" : "inferred",
		.seed = settings->seed,
		.kernel_sampled = recorder->watching.kernel,
		.end_to_end = settings->end_to_end,
	};
	struct shared_state *shared = recorder->link->shared;
	snprintf(shared->build_id, sizeof shared->build_id, "%s", startup.build_id);
	output->unsent_start = profile_format_startup(output->run, &startup);
	if (output->flowing)
		output_write(recorder, TAKE(output->unsent_start));
}

struct error *output_flush_start(struct recorder *recorder)
{
	struct output *output = &recorder->output;
	AUTO_FREE char *text = TAKE(output->unsent_start);
	if (text)
		TRY(profile_append(output->fd, output->path, text));
	output->flowing = true;
	return NULL;
}

static void append(struct job *job)
{
	struct writing *writing = (struct writing *)job;
	const struct output *output = &writing->recorder->output;
	writing->error = profile_append(output->fd, output->path, writing->text);
}

void output_write(struct recorder *recorder, char *text)
{
	if (recorder->output.flowing)
		submit(recorder, append, text);
	else
		free(text);
}

void output_experiment(struct recorder *recorder, const struct experiment_record *experiment)
{
	output_write(recorder, profile_format_experiment(recorder->output.run, experiment));
}

void output_notice(struct recorder *recorder, const char *kind, const char *format, ...)
{
	ARRAY_EACH(notice, &recorder->output.notices)
		if (strcmp(notice->kind, kind) == 0)
			return;
	va_list args;
	va_start(args, format);
	struct notice_record notice = {kind, xvasprintf(format, args)};
	va_end(args);
	ARRAY_PUSH(&recorder->output.notices, notice);
	say_warning("%s", notice.message);
}
