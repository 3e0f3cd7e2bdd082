#include <string.h>

#include "cli/doctor_command.h"
#include "cli/record_command.h"
#include "cli/report_command.h"

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "report") == 0)
		return report_command(argc - 1, argv + 1);
	if (argc > 1 && strcmp(argv[1], "doctor") == 0)
		return doctor_command(argc - 1, argv + 1);
	return record_command(argc, argv);
}
