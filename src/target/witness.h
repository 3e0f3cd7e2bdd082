/*
 * A small third process that stands by in the guardian's process group, with all signals blocked.
 *
 * Nothing in a signal says whether it was sent to a process or to its group, but only one for the
 * group is pending in the witness too. It also does what the guardian cannot: it continues a
 * stopped guardian when the program runs again, and rescues the program if both others are killed.
 */
#pragma once

#include "target/lifeline.h"

struct witness {
	pid_t pid;
	int socket;
};

MUST_USE struct error *witness_start(struct witness *witness, const struct lifeline *lifeline);
void witness_end(struct witness *witness);

/* Whether a signal that the guardian has taken came to the whole group. Ask once for each. */
bool witness_saw(const struct witness *witness, const siginfo_t *info);
/* Until it is told 0, the witness sends the guardian SIGCONT whenever `program` is not stopped. */
void witness_watch(const struct witness *witness, pid_t program);
