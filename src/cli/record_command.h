/* `coztrace COMMAND` and `coztrace -p PID`. */
#pragma once

/* Returns the exit status, unless it dies of the program's signal. */
int record_command(int argc, char **argv);
