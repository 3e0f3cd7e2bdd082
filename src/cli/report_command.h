/* `coztrace report`, and the findings with which a recording ends. */
#pragma once

/* argv[0] is "report". Returns the exit status. */
int report_command(int argc, char **argv);

/* Prints, on standard error, the top findings of the file's runs of that build. */
void report_closing(const char *path, const char *build_id);
