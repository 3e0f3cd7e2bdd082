/*
 * What waiting threads wait for: clues for the ledger, and under --waits the lines that wait for
 * the outside. A wait for a traced thread is not a finding, since that thread's work is the cause;
 * nor is a server's wait for requests.
 */
#pragma once

#include "causal/ledger.h"
#include "kernel/calls.h"
#include "symbols/symbols.h"

struct recorder;
struct thread;

/* A thread's present wait, or its last. */
struct wait {
	uint64_t serial;
	struct call_state state; /* this and `call` hold once the account is described */
	struct call_wait call;
	bool idle;               /* as of the last look, which a short wait may not get */
	bool unwatchable;        /* no debug register was free for its alarm */
	const struct site *site; /* innermost in scope, or NULL */
	const char *callee;
	bool walked, selected;
};

struct waits {
	struct descriptor_map *descriptors;
	int64_t surveyed_ns, next_survey_ns;
	int64_t outside_ns, unattributed_ns;
};

/* Whether every wait is of interest, and not only those of threads in debt. */
bool waits_need_a_look(const struct recorder *recorder);
/* Describes the thread's wait to the ledger, unless it is over already. */
void waits_look(struct recorder *recorder, struct thread *thread);

/* The stack of the wait with this serial has been walked. */
void waits_walked(struct recorder *recorder, struct thread *thread, uint64_t serial,
		  const struct walk *walk);
void waits_ended(struct recorder *recorder, struct thread *thread, struct ended_wait ended);
