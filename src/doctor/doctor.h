/* What works on this machine, and how to mend the rest. */
#pragma once

#include "base/common.h"

/* Prints the findings, also of `program` or `pid` if one is given. False if no run can work. */
bool doctor_check(const char *program, pid_t pid);
