/*
 * Counting visits by a trap: an execute breakpoint, or a uprobe where the debug registers do not
 * suffice. Each visit leaves a record with its thread and time. A trap is shared by the processes
 * that are forked from the one in which it was set.
 */
#pragma once

#include "counting/points.h"
#include "counting/trap_kit.h"
#include "tracee/threads.h"

/* The share of the samples in a breakpoint's cache line from which its slowing them matters. */
#define HOT_LINE_SHARE 0.03

struct trap {
	struct point *point; /* NULL for one that only calls `on_visit` */
	enum visit_role role;
	void (*on_visit)(void *context, const struct trap *trap, const struct thread *thread,
			 int64_t time_ns);
	void *context;
	struct watch *watch;
	struct live_addr address;
	struct live_addr semaphore; /* of a USDT probe, if we raised it ourselves */
	bool is_breakpoint;
	int64_t cost_ns;
	uint64_t seen;                    /* in the rings */
	uint64_t samples, samples_beside; /* of its processes; in its cache line */
	size_t users;
};

/* Those of one process. */
struct traps {
	ARRAY_FIELDS(struct trap *);
	struct trap_kit *kit;
	const struct process *process;
};

/* How many more the process can take. */
size_t traps_room(const struct traps *traps);
/* `address` is where the spot's instruction runs, which a patch may have changed. */
MUST_USE struct error *traps_set(struct traps *traps, const struct spot *spot,
				 struct live_addr address, struct point *point,
				 enum visit_role role, struct trap **made);
/* The trap goes on counting in all that share it, until the last has removed it. */
void traps_remove(struct traps *traps, struct trap *trap);
void traps_fork(const struct traps *parent, struct traps *child);
bool traps_cover(const struct traps *traps, struct live_addr ip);
/* Undoes what the traps changed in a program that goes on without us. */
void traps_withdraw(const struct traps *traps);
void traps_deinit(struct traps *traps);

/* Makes the events of a visit. `thread` may be NULL. */
void trap_visited(struct trap *trap, const struct event_sink *events, struct thread *thread,
		  int64_t time_ns);
/* Warns of a breakpoint that slows the code beside it. */
void traps_see_sample(const struct traps *traps, struct run_status *status, struct live_addr ip);
