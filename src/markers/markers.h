/*
 * The markers of coztrace.h in one address space, read from outside while the program runs.
 *
 * Progress, begin and end markers are counted exactly. Begin, end and the hints also leave timed
 * events in a ring in the program, which may overflow. Sites of one kind and name are one marker.
 * Nothing here stops or waits for the program, and all that is read from it is untrusted.
 * One thread at a time may use a set. After an exec, free it and start another.
 */
#pragma once

#include "base/address.h"
#include "base/error.h"
#include "markers/layout.h"

/* Keeps its address until the set is freed. */
struct marker {
	enum marker_kind kind;
	const char *name; /* printable; "file.c:12" if it was given none, and "" for a hint */
	uint64_t earlier; /* visits before we looked: begin's less end's is the work in flight */
	uint64_t visits;  /* since then, up to the last poll; hints are not counted */
	void *user;       /* the caller's; NULL at first, and copied by a fork */
};

struct marker_listener {
	void *context;
	/* At most once a poll for each site of a progress, begin or end marker. */
	void (*counted)(void *context, struct marker *marker, uint64_t new_visits);
	/* Every kind but progress, each thread's in order, within one loaded file. */
	void (*happened)(void *context, struct marker *marker, int64_t monotonic_ns, uint32_t cpu);
	/* Events were overwritten before they were read. The counts are still exact. */
	void (*lost)(void *context, uint64_t events);
};

struct markers;

MUST_USE struct markers *markers_new(pid_t pid);
/*
 * The copy in a child that has not yet run, and has memory of its own, unlike one from vfork. Its
 * counts start from their present values.
 */
MUST_USE struct markers *markers_fork(const struct markers *parent, pid_t child);
/* Switches the program's events off, if it is still there. Poll first, for the last counts. */
void markers_close(struct markers *markers);
/* Leaves the program's memory alone: for one that has ended or called exec. */
void markers_free(struct markers *markers);

/*
 * Adds one file's section and switches its events on; a section that is known already is ignored.
 * It needs no relocation, so it works at the exec stop. With `from_start`, for a file that was
 * loaded while we watched, visits that came before this call count too.
 * ERROR_NOT_FOUND means that the loader has not mapped all of the file yet: try again later.
 */
MUST_USE struct error *markers_open(struct markers *markers, struct live_addr section, size_t size,
				    bool from_start);

/* Reads through this thread from now on. A leader that has exited has no memory to read. */
void markers_use_thread(struct markers *markers, pid_t tid);

/*
 * One system call, and one more for each file that has new events. Any callback may be NULL.
 * False if the memory is gone: poll for the last time at the exit stop, where it is still there.
 */
bool markers_poll(struct markers *markers, const struct marker_listener *listener);

/* The list only grows, and a fork keeps its order. */
size_t markers_count(const struct markers *markers);
struct marker *markers_at(const struct markers *markers, size_t index);

/*
 * Where an execute breakpoint stops a thread at any catch-up hint of the `index`th file that has
 * some, before the hint's event is written. False if there are not so many.
 */
bool markers_catch_up_address(const struct markers *markers, size_t index, struct live_addr *at);
