/*
 * What joins coztrace's two main processes.
 *
 * The guardian is the process that the user started. It is the program's parent and passes on its
 * status. The supervisor is its child, and does all the tracing. Whichever of them dies, the other
 * sees to the program: the supervisor lets it go in good order, and the guardian continues it if
 * a SIGSTOP of ours was left behind.
 */
#pragma once

#include <signal.h>
#include <stdatomic.h>

#include "base/error.h"

enum {
	LIFELINE_MOST_PROCESSES = 16384
};

/* Shared memory. The supervisor writes it, and it outlives the supervisor. */
struct bulletin {
	/* Processes in which a SIGSTOP of ours may be pending; 0 is a free slot. */
	_Atomic pid_t at_risk[LIFELINE_MOST_PROCESSES];
	bool refused; /* the supervisor said why it cannot record, and the program has not run */
	char profile_path[PATH_MAX];
	char build_id[256];
};

struct lifeline {
	int socket;
	struct bulletin *bulletin;
	pid_t guardian, supervisor;
};

/* Forks. In the child, `supervisor` is its own id. */
MUST_USE struct error *lifeline_split(struct lifeline *lifeline);

/* The guardian hands over a program that has yet to exec. False if the supervisor did not take it.
 */
MUST_USE bool lifeline_hand_over(const struct lifeline *lifeline, pid_t program);
void lifeline_ask_to_finish(const struct lifeline *lifeline);
/* The next program. False when the guardian asks to finish, or has died. */
MUST_USE bool lifeline_receive(const struct lifeline *lifeline, pid_t *program);
void lifeline_accept(const struct lifeline *lifeline);

/* `slot` starts as NULL and belongs to the process. False if there is no room. */
MUST_USE bool lifeline_mark_risk(const struct lifeline *lifeline, pid_t pid, _Atomic pid_t **slot);
void lifeline_clear_risk(_Atomic pid_t **slot);
/* After the supervisor has died: continues each process that one of its signals stops. */
void lifeline_rescue(const struct lifeline *lifeline);
