/*
 * Counting visits by a trap: an execute breakpoint, or a uprobe where the debug registers do not
 * suffice. Each visit leaves a record with its thread and time, and the trap's cost is credited.
 * A trap is shared by the images that forks make of the one in which it was set.
 */
#pragma once

#include "causal/window.h"
#include "symbols/symbols.h"

struct recorder;
struct image;
struct thread;

/* The share of the samples in a breakpoint's cache line from which its slowing them matters. */
#define HOT_LINE_SHARE 0.03

struct trap {
	struct point *point; /* NULL while it is only on trial */
	enum visit_role role;
	struct watch *watch;
	struct live_addr address;
	struct live_addr semaphore; /* of a USDT probe, if we raised it ourselves */
	bool is_breakpoint;
	int64_t cost_ns;
	uint64_t seen;                    /* in the rings */
	uint64_t samples, samples_beside; /* of its images; in its cache line */
	void (*on_trial)(struct recorder *recorder, struct trap *trap, const struct thread *thread,
			 int64_t time_ns);
	size_t users;
};

/* A kind of trap, tried when it is first needed. */
struct trap_means {
	bool tried, works;
	int64_t cost_ns;
};

struct uprobe {
	dev_t device;
	ino_t inode;
	uint64_t offset, tracepoint;
	int keeper; /* closing a uprobe's last event takes long, and this one stays to the end */
};

struct trap_kit {
	struct trap_means breakpoints, uprobes;
	bool drag_tried, breakpoints_drag;
	ARRAY(struct uprobe) defined;
};

void trap_kit_deinit(struct trap_kit *kit);

/* How many more traps the image can take. */
size_t traps_room(struct recorder *recorder, const struct image *image);
MUST_USE struct error *trap_set(struct recorder *recorder, struct image *image,
				const struct spot *spot, struct point *point, enum visit_role role,
				struct trap **made);
/* Takes it from all images. */
void trap_remove(struct recorder *recorder, struct trap *trap);
/* `thread` may be NULL. */
void trap_visited(struct recorder *recorder, struct trap *trap, struct thread *thread,
		  int64_t time_ns);

/* Warns of a breakpoint that slows the code beside it. */
void traps_see_sample(struct recorder *recorder, const struct image *image, struct live_addr ip);
/* Whether a trap at the spot would have to be such a breakpoint. */
bool traps_would_drag(struct recorder *recorder, const struct spot *spot);

void traps_fork(const struct image *parent, struct image *child);
bool traps_cover(const struct image *image, struct live_addr ip);
/* Undoes what the traps changed in a program that goes on without us. */
void traps_withdraw(const struct image *image);
void traps_release(struct image *image);
