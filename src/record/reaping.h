/*
 * Collecting a thread that has ended. Only then does a process's parent get its SIGCHLD.
 *
 * The kernel wakes one of the parent's threads for that signal, but any that is on its way out of a
 * ptrace stop may take it first. The woken one then leaves its system call with EINTR and no stop
 * at which that could be repaired. So an ignored SIGCHLD is sent when no thread is on that way, and
 * none is set on it until the signal has been taken.
 */
#pragma once

#include "record/event_source.h"

/* Sets *reaped_ns if that lets a parent have its SIGCHLD. */
void reaping_collect(struct event_source *source, const struct thread *thread, int64_t *reaped_ns);
