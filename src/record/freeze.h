/*
 * Changing a running program's code, for --fast-count. No thread may execute while the bytes
 * change, so the process is frozen: each thread is in a ptrace stop, or asleep with an alarm at
 * the instruction to which it will return. No system call is interrupted for this.
 */
#pragma once

#include "record/image.h"

struct prepared_patch {
	struct patch *patch; /* or NULL, and then `refusal` says why */
	struct error *refusal;
};

/* Slow, so it is for the reader. */
struct prepared_patch prepare_patch(pid_t tid, const struct spot *spot);
void prepared_patch_deinit(struct prepared_patch *prepared);

/* Each does its work now or in a later tick. A patch that cannot go in gives way to a trap. */
void freeze_install(struct recorder *recorder, struct image *image, struct patch *patch,
		    const struct spot *spot, struct point *point);
void freeze_restore(struct recorder *recorder, struct image *image);
void freeze_tick(struct recorder *recorder);

/* Holds a thread that has stopped, if its process is being frozen. */
bool freeze_takes(struct recorder *recorder, struct thread *thread);
void freeze_cancel(struct recorder *recorder, struct image *image);
