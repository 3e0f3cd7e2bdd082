#include "cli/doctor_command.h"

#include <limits.h>
#include <stdio.h>

#include "base/message.h"
#include "base/text.h"
#include "cli/option_table.h"
#include "doctor/doctor.h"

static struct error *set_pid(void *target, const char *value)
{
	uint64_t pid;
	if (!parse_u64(value, &pid) || pid == 0 || pid > INT_MAX)
		return error_remedy(error_new(ERROR_USAGE, "'%s' is not a process id", value),
				    "give a number, as ps or pidof prints it");
	*(pid_t *)target = (pid_t)pid;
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

static struct error *run_doctor(int argc, char **argv, bool *works)
{
	struct parsed_options parsed;
	pid_t pid = 0;
	TRY(options_parse(&table, argc, argv, &pid, &parsed));
	if (parsed.answered)
		return NULL;
	int operands = argc - parsed.first_operand;
	if (operands + (pid != 0) > 1)
		return error_remedy(
			error_new(ERROR_USAGE, "doctor takes one program or one process"),
			"leave out the program's arguments; it is not run");
	*works = doctor_check(operands ? argv[parsed.first_operand] : NULL, pid);
	return fflush(stdout) == 0 ? NULL : error_errno(ERROR_OUTPUT, "cannot write the findings");
}

int doctor_command(int argc, char **argv)
{
	bool works = true;
	AUTO_ERROR struct error *error = run_doctor(argc, argv, &works);
	if (!error)
		return !works;
	say_error(error);
	return error->kind == ERROR_USAGE ? 2 : 1;
}
