/* `coztrace doctor`: what works here, and how to mend the rest. */
#pragma once

/* argv[0] is "doctor". Returns the exit status. */
int doctor_command(int argc, char **argv);
