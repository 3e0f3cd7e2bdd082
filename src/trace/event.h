/*
 * What happens in a recorded program. Events are made at the edge, from perf records, ptrace stops
 * and markers, and all that reasons about the program sees only them: the same stream always gives
 * the same result, whether it is live, stored or simulated.
 *
 * Threads, points and stacks are numbers, whose names are in a catalog. Events come in the order of
 * their times, except that a sample or a wait's stack whose debug data had to be read comes late.
 * So does the wake-up of a task by its socket, which shows only when the task runs.
 * Any event may be missing, since the kernel drops records when a ring is full.
 */
#pragma once

#include "base/common.h"

/* Threads are numbered from 1 as they appear, and no number is used twice. */
enum {
	NO_THREAD = 0
};

enum event_kind {
	EVENT_START, /* a thread is known from now on, and is off the processor */
	EVENT_EXIT,  /* its end wakes whoever waits for it; maybe again when its parent is told */
	EVENT_GONE,  /* no later event names it, other than a late sample */
	EVENT_SWITCH_IN,
	EVENT_BLOCK,   /* it leaves its processor to wait, or for a ptrace stop */
	EVENT_PREEMPT, /* it leaves its processor, and could have run on */
	EVENT_WAKE,    /* only where wake-ups are recorded */
	EVENT_WAIT,    /* what a blocked thread waits for; short waits are over unseen */
	EVENT_WAIT_STACK,
	EVENT_SAMPLE, /* the thread has run for one more period, or for several */
	EVENT_VISIT,
	EVENT_OVERHEAD, /* time that the running thread has lost, and would not have alone */
	EVENT_ALARM,    /* its present stop is for a pause */
	EVENT_RELEASE,  /* the time since it blocked was a ptrace stop, which ends now */
	EVENT_SUPERVISOR_IN,
	EVENT_SUPERVISOR_OUT,
	EVENT_PRE_BLOCK, /* these three are the hints of coztrace.h */
	EVENT_CATCH_UP,
	EVENT_POST_BLOCK,
	EVENT_LOSS,        /* events are missing before this one */
	EVENT_IN_FLIGHT,   /* so many are within a scope now, whatever earlier visits say */
	EVENT_DISTURBANCE, /* job control has stopped a thread, or one could not be paused */
	EVENT_WAIT_OBJECT, /* the call in which it has blocked, and on what; with BPF, of each wait
			    */
	EVENT_SOCKET,      /* only with BPF */
};

enum wait_cause {
	WAIT_UNKNOWN, /* also a wait that either could end */
	WAIT_FOR_OUTSIDE,
	WAIT_FOR_PEER, /* unless its deadline passes */
};

struct wait_clue {
	enum wait_cause cause;
	uint64_t channel;    /* the same for threads that use one lock, pipe or connection; or 0 */
	int64_t deadline_ns; /* or NEVER */
	bool idle;           /* for work to come, so that a shorter wait would mean nothing */
	uint8_t word;        /* of a futex: 1 + its place within the channel; otherwise 0 */
};

/* Profiles hold these numbers. */
enum object_kind {
	OBJECT_UNKNOWN,
	OBJECT_FUTEX, /* a word, or a set of System V semaphores */
	OBJECT_PIPE,
	OBJECT_SOCKET,
	OBJECT_DESCRIPTOR,  /* any other, such as an epoll, an eventfd or a file */
	OBJECT_DESCRIPTORS, /* several, in a poll or a select */
	OBJECT_RING,        /* of io_uring */
	OBJECT_CHILD,
	OBJECT_TIMER,
	OBJECT_SIGNAL,
	OBJECT_DEVICE, /* also a page fault */
	OBJECT_KINDS,
};

enum {
	NO_CALL = -1
};

/* These are facts, where a `struct wait_clue` is a judgement. */
struct wait_object {
	enum object_kind kind;
	int32_t call;        /* its number on the machine's architecture, or NO_CALL */
	uint64_t id;         /* the same for all uses of one object; 0 if it has none */
	int64_t deadline_ns; /* or NEVER */
	bool is_output;      /* the call waits for room to write */
	bool expects_two; /* of a futex, as the usual mutex does whose word says "has sleepers" */
};

enum socket_action {
	SOCKET_ARRIVAL, /* data or a connection has come; the thread is its sender, if that is known
			 */
	SOCKET_READ,
	SOCKET_SEND,
};

struct socket_use {
	enum socket_action action;
	uint32_t bytes;      /* 0 if unknown */
	uint64_t id;         /* as in a wait for that socket */
	uint64_t connection; /* the same at both of its ends; 0 if the socket has none, or it is
				unknown */
	uint32_t address;    /* of that connection's server, in the catalog */
	bool is_server;      /* this end was accepted */
};

enum visit_role {
	VISIT_PROGRESS,
	VISIT_BEGIN,
	VISIT_END,
};

enum overhead_cause {
	OVERHEAD_TRAP,  /* counting a visit */
	OVERHEAD_STEAL, /* a hypervisor kept the processor */
};

struct event {
	int64_t time_ns;
	enum event_kind kind;
	/* NO_THREAD for the supervisor's switches, a loss, and visits that the program counts. */
	uint32_t thread;
	union {
		uint32_t creator;   /* START: NO_THREAD for one that was there before */
		uint32_t processor; /* SWITCH_IN, SUPERVISOR_IN and SUPERVISOR_OUT */
		bool by_clock;      /* ALARM: while it ran, and not as it woke */
		bool by_peer;       /* POST_BLOCK: another thread ended the wait */
		struct wait_clue wait;
		struct wait_object object;
		struct socket_use socket;
		struct {
			uint32_t stack; /* SAMPLE and WAIT_STACK: the frames that are in scope */
			uint32_t node;  /* the whole stack, which is not packed */
			uint32_t
				actor; /* the task that the thread ran, if any; not packed either */
			/* Of a sample's period: all, and those that the kernel's timer had too. */
			uint8_t doublings, kernel_doublings;
		};
		struct {
			uint32_t waker; /* NO_THREAD for a timer, a device or an untraced process */
		} wake;
		struct {
			uint32_t point;
			enum visit_role role;
			uint64_t count;
			bool keyed; /* a beginning and its end then have the same key */
			uint64_t key;
		} visit; /* also IN_FLIGHT */
		struct {
			enum overhead_cause cause;
			int64_t length_ns;
		} overhead;
	};
};

enum {
	MOST_PERIOD_DOUBLINGS = 15
};

/* The periods that a sample stands for. */
static inline uint32_t sample_periods(const struct event *sample)
{
	return 1U << sample->doublings;
}

/* How often the thread was interrupted in those periods. */
static inline uint32_t sample_interrupts(const struct event *sample)
{
	return 1U << (sample->doublings - sample->kernel_doublings);
}

/* Whether it only says what was used, which the ledger does not ask. */
static inline bool event_is_about_object(const struct event *event)
{
	return event->kind == EVENT_WAIT_OBJECT || event->kind == EVENT_SOCKET;
}

/* Where a source of events sends them. */
struct event_sink {
	void (*take)(void *context, const struct event *event);
	void *context;
};

static inline void event_emit(const struct event_sink *sink, struct event event)
{
	sink->take(sink->context, &event);
}

enum waker_tier {
	WAKERS_EXACT,    /* there is an EVENT_WAKE for each wake-up by a traced thread */
	WAKERS_INFERRED, /* there is none */
};

/* What holds for all events of one recording. */
struct stream_facts {
	enum waker_tier tier;
	size_t processor_count;
	int64_t period_ns;    /* of the samples, before it is doubled */
	int64_t interrupt_ns; /* what one interrupt takes from a thread */
	int64_t switch_ns; /* what being watched adds to a turn on a processor, half at each end */
	bool kernel_sampled;
	int64_t socket_ns; /* what an EVENT_SOCKET takes from its thread */
};
