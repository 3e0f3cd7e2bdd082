/* What the supervisor does at each kind of ptrace stop. */
#pragma once

#include "base/common.h"

struct recorder;

/* Serves the stops that are waiting. True if there may be more. */
bool stops_serve(struct recorder *recorder);
/* Whether to serve them although no SIGCHLD has come. */
bool stops_are_overdue(const struct recorder *recorder);
/* Takes in new threads whose creator was killed before it could report them. */
void stops_adopt_orphans(struct recorder *recorder);
