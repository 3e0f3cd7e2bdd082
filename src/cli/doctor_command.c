#include "cli/doctor_command.h"

#include <limits.h>
#include <string.h>

#include "base/message.h"
#include "base/text.h"
#include "cli/option_table.h"
#include "doctor/probes.h"
#include "process/launch.h"
#include "symbols/symbols.h"

struct visit {
	pid_t pid;
	const char *program;
	struct words missing; /* the names of what failed or was not tried */
	bool hopeless, limited;
};

static struct error *set_pid(void *visit, const char *value)
{
	uint64_t pid;
	if (!parse_u64(value, &pid) || pid == 0 || pid > INT_MAX)
		return error_remedy(error_new(ERROR_USAGE, "'%s' is not a process id", value),
				    "give a number, as ps or pidof prints it");
	((struct visit *)visit)->pid = (pid_t)pid;
	return NULL;
}

static const struct option_spec specs[] = {
	{"pid", 'p', "PID", "also check this process, without disturbing it", set_pid},
};

static const struct option_table table = {
	.command = "coztrace doctor",
	.usage = "Usage: coztrace doctor [PROGRAM | -p PID]\n"
		 "Try each thing that coztrace needs, and say how to mend what does not work.\n"
		 "Nothing is changed, and PROGRAM is read but not run.\n\n",
	.specs = specs,
	.count = COUNT_OF(specs),
};

static void print_line(const char *verdict, const char *name, const char *label, const char *text)
{
	AUTO_FREE char *printable = text_printable(text);
	printf("%-8s %-18s %s%s\n", verdict, name, label, printable);
}

/* `loss` is NULL for something that no run can do without. */
static void print_failure(struct visit *visit, const char *name, const char *loss,
			  const struct error *error)
{
	print_line(loss ? "limited" : "FAILED", name, "", error->cause);
	if (loss)
		print_line("", "", "so: ", loss);
	if (error->remedy)
		print_line("", "", "remedy: ", error->remedy);
	*(loss ? &visit->limited : &visit->hopeless) = true;
	ARRAY_PUSH(&visit->missing, name);
}

static bool is_missing(const struct visit *visit, const char *name)
{
	ARRAY_EACH(missing, &visit->missing)
		if (strcmp(*missing, name) == 0)
			return true;
	return false;
}

static void check_probe(struct visit *visit, const struct probe *probe)
{
	if (probe->follows && is_missing(visit, probe->follows)) {
		print_line("untried", probe->name, "needs ", probe->follows);
		ARRAY_PUSH(&visit->missing, probe->name);
		return;
	}
	AUTO_FREE char *seen = NULL;
	AUTO_ERROR struct error *error = probe_run(probe, visit->pid, &seen);
	if (error)
		print_failure(visit, probe->name, probe->loss, error);
	else
		print_line("ok", probe->name, "", seen);
}

static struct error *inspect_program(struct symbols *symbols, const char *name,
				     struct program_facts *facts)
{
	AUTO_FREE char *path = NULL;
	TRY(launch_find(name, &path));
	if (launch_needs_privileges(path))
		return error_remedy(
			error_new(ERROR_PRIVILEGES,
				  "%s gains privileges, which a traced program does not", path),
			"use sudo, or a copy that is not setuid and has no capabilities");
	return symbols_inspect(symbols, path, facts);
}

static struct error *inspect_process(struct symbols *symbols, pid_t pid,
				     struct program_facts *facts)
{
	struct space *space = space_create(symbols, pid);
	space_read_maps(space);
	struct error *error = space_program(space, facts);
	space_destroy(space);
	return error;
}

static void print_debug_information(struct visit *visit, const struct program_facts *facts)
{
	static const char name[] = "debug information";
	if (facts->has_lines) {
		print_line("ok", name, "line tables for ", facts->path);
		return;
	}
	AUTO_ERROR struct error *lack =
		error_remedy(error_new(ERROR_INPUT, "%s has %s", facts->path,
				       facts->has_symbols ? "symbols, but no line tables"
							  : "no line tables and no symbols"),
			     "build it with -g, install its debug package, or set DEBUGINFOD_URLS");
	print_failure(visit, name,
		      facts->has_symbols ? "functions are ranked, not lines"
					 : "only libraries that have them can be ranked",
		      lack);
}

static void check_program(struct visit *visit)
{
	struct symbols *symbols = symbols_create(&(struct scope_rules){0});
	struct program_facts facts = {0};
	AUTO_ERROR struct error *error = visit->program
						 ? inspect_program(symbols, visit->program, &facts)
						 : inspect_process(symbols, visit->pid, &facts);
	if (error)
		print_failure(visit, "program", NULL, error);
	else
		print_debug_information(visit, &facts);
	symbols_destroy(symbols);
}

static void examine(struct visit *visit)
{
	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < probe_count; i++)
		if (visit->pid || !probes[i].needs_subject)
			check_probe(visit, &probes[i]);
	if (visit->program || (visit->pid && !is_missing(visit, "process")))
		check_program(visit);
	puts(visit->hopeless  ? "\ncoztrace cannot work until what FAILED is mended."
	     : visit->limited ? "\ncoztrace works here, within the limits above."
			      : "\ncoztrace works here.");
}

static struct error *run_doctor(int argc, char **argv, struct visit *visit)
{
	struct parsed_options parsed;
	TRY(options_parse(&table, argc, argv, visit, &parsed));
	if (parsed.answered)
		return NULL;
	int operands = argc - parsed.first_operand;
	if (operands + (visit->pid != 0) > 1)
		return error_remedy(
			error_new(ERROR_USAGE, "doctor takes one program or one process"),
			"leave out the program's arguments; it is not run");
	visit->program = operands ? argv[parsed.first_operand] : NULL;
	examine(visit);
	return fflush(stdout) == 0 ? NULL : error_errno(ERROR_OUTPUT, "cannot write the findings");
}

int doctor_command(int argc, char **argv)
{
	struct visit visit = {0};
	AUTO_ERROR struct error *error = run_doctor(argc, argv, &visit);
	ARRAY_FREE(&visit.missing);
	if (!error)
		return visit.hopeless;
	say_error(error);
	return error->kind == ERROR_USAGE ? 2 : 1;
}
