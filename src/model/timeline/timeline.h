/*
 * What each thread did and when, as far as a trace shows it. Pure.
 *
 * A thread's life is cut into segments. A segment is a wait, then processor time, and it ends where
 * the thread did something that matters to others or to an objective. What the profiler and a
 * hypervisor took is left out. Segments are numbered in the order of their ends, so the one that
 * woke another has the lower number.
 *
 * A timeline says nothing of what a wait means for a faster program; `model/model.h` does. Nothing
 * changes a timeline once it is built.
 */
#pragma once

#include <math.h>

#include "model/timeline/cell.h"
#include "trace/catalog.h"
#include "trace/trace.h"

#define NO_SEGMENT UINT32_MAX

/* What ended the wait with which a segment opens. */
enum __attribute__((packed)) opening {
	OPENING_NONE,     /* there was no wait */
	OPENING_OUTSIDE,  /* a timer, a device, or a process that was not watched */
	OPENING_CREATION, /* the thread was created by `waker` */
	OPENING_WAKE,     /* the thread was woken by `waker` */
};

enum __attribute__((packed)) ending {
	ENDING_CUT, /* nothing happened */
	ENDING_WAIT,
	ENDING_SIGNAL, /* it woke or created a thread */
	ENDING_PROGRESS,
	ENDING_SCOPE_BEGIN,
	ENDING_SCOPE_END,
	ENDING_EXIT,
	ENDING_TRANSFER, /* it read from a connection, or sent on one */
};

struct timeline_segment {
	int64_t end_ns;
	float wait_ns;
	float timeout_ns;   /* after which the wait was to end at the latest; 0 if none is known */
	float latency_ns;   /* from the wake-up to a free processor */
	float work_ns;      /* on a processor */
	float displaced_ns; /* kept from it by untraced processes, in proportion to the work */
	float yielded_ns;   /* lost to their brief turns, which do not shrink with the work */
	float queued_ns;    /* behind traced threads */
	float sample_ns;    /* the work that one sample stood for at that time */
	uint32_t track;
	uint32_t next, waker; /* segments, or NO_SEGMENT */
	uint32_t object;      /* that it waited for; 0 if that was not seen */
	uint32_t group;       /* whose samples tell what its work was */
	uint32_t wait_group;  /* whose looks tell where it waited; 0 for a creation, a client or no
				 wait */
	uint16_t processor;
	enum opening opening;
	enum ending ending;
	bool guessed : 1;     /* the waker is not certain */
	bool spun : 1;        /* the wait began as a busy one; with no object, it stayed one */
	bool expects_two : 1; /* in its futex word, as the usual mutex does */
	bool late : 1;        /* once woken, it waited for a time slice of an untraced process */
	bool in_turn : 1; /* after its wait, it got a processor as another traced thread left it */
};

/*
 * A thread within one stretch. One track of a stretch may have NO_THREAD, and stand for the
 * network: its segments have no work, and each ends as data comes from a sender that was not
 * recorded.
 */
struct track {
	uint32_t thread;
	uint32_t first, last; /* segments */
	bool outside;         /* a client's, which has no samples */
};

/* The segments and tracks of one stretch of the trace. */
struct timeline_stretch {
	struct time_range time;
	double scale; /* the time that it stands for, over its own */
	uint32_t first_segment, end_segment, first_track, end_track;
	uint32_t processor_count; /* that the program used, or that all of its threads could have */
	bool confined; /* threads are pinned, or queued for one processor while another idled */
	uint32_t carrier_count; /* if tasks queued for those while processors idled; otherwise 0 */
	uint32_t loss_count;
	double priced_ns; /* what its switches, sockets and traps are reckoned to have cost */
};

/* Something that threads wait for. One with no identity, such as a timer, is its thread's own. */
struct awaited_object {
	enum object_kind kind;
	uint64_t id;
	bool is_output; /* the thread waited for room to write */
};

struct timeline_sample {
	uint32_t cell;
	uint32_t segment; /* NO_SEGMENT if that was never closed */
	int64_t time_ns;
};

struct timeline_visit {
	int64_t time_ns;
	uint32_t segment; /* which it ends; NO_SEGMENT if its thread is unknown */
	uint32_t begin;   /* of a scope's end: the segment of its beginning, or NO_SEGMENT */
	uint32_t point;
	float count;
};

/* Segments that are too short to be told apart by their own samples, and share them. */
struct sample_group {
	float sample_share; /* of the time of its segments, for each of its samples */
	uint32_t sample_count;
	float certainty; /* of waits: the share of the usual sampling variance that it lacks */
};

/* The stack of a thread while it waited. */
struct look {
	uint32_t segment, stack;
	int64_t time_ns;
	bool saw_call;     /* and not only the stack */
	bool idle;         /* the call waited for work to come */
	double stands_for; /* so many nanoseconds of all the run's waits */
};

/* A place where a thread did not block, because what it needed had already happened. */
struct implied_wait {
	uint32_t segment, awaited;
	bool is_join; /* for an exit; otherwise for the beginning of the request that it ends */
};

#define NO_TURN UINT32_MAX

/* A request and its answer, as one end of a connection saw them. What was not seen is NO_SEGMENT.
 */
struct turn {
	uint32_t address;
	uint32_t end; /* the same for all turns at this end of the connection, in one stretch */
	uint32_t previous; /* at this end, or NO_TURN */
	uint32_t arrival;  /* the segment at whose end the other side's first data came */
	uint32_t first_read, last_read, first_send, last_send; /* segments */
	bool is_server : 1;
	bool is_last : 1;    /* at this end, in its stretch */
	bool is_tangled : 1; /* it overlaps another, or consists of several */
	bool is_front : 1; /* a request of one of the program's clients, and not of another tier */
};

/* A read or a send, on a connection that takes turns. */
struct transfer {
	uint32_t segment; /* which it ends */
	uint32_t turn;
	uint32_t message; /* of a read: the segment at whose end its data came, or NO_SEGMENT */
	bool is_send;
};

/* Of the turns at one address, at either end. */
struct traffic {
	double turns, tangled_turns, transfers; /* the first two count only whole turns */
	double front_turns;
};

/* The point of the visits that stand for the clients' requests. No catalog has it. */
#define REQUESTS_POINT (UINT32_MAX - 1)

struct timeline {
	struct stream_facts facts;
	ARRAY(struct timeline_stretch) stretches;
	ARRAY(struct track) tracks;
	ARRAY(struct timeline_segment) segments;
	ARRAY(struct awaited_object) objects; /* the first stands for one that was not seen */
	ARRAY(struct implied_wait) implied_waits;
	ARRAY(struct sample_group) groups;     /* the first is empty */
	ARRAY(struct timeline_sample) samples; /* of work, and then of waits for the outside */
	ARRAY(struct timeline_visit) visits; /* in the order of time, without scopes' beginnings */
	ARRAY(struct replay_cell) cells;
	ARRAY(uint32_t) endless; /* by point: the beginnings that had no end */
	ARRAY(struct look) looks;
	ARRAY(struct turn) turns;
	ARRAY(struct transfer) transfers; /* each thread's are in order */
	ARRAY(struct traffic) traffic;    /* by address */
	double sampled_ns; /* the work that the samples stand for, without that of spins */
	float sample_ns;   /* as for a segment, by the latest sample */
};

static inline const struct track *timeline_track_of(const struct timeline *timeline,
						    uint32_t segment)
{
	return &timeline->tracks.items[timeline->segments.items[segment].track];
}

static inline uint32_t timeline_thread_of(const struct timeline *timeline, uint32_t segment)
{
	return timeline_track_of(timeline, segment)->thread;
}

static inline bool timeline_is_network(const struct timeline *timeline, uint32_t segment)
{
	return segment != NO_SEGMENT && timeline_thread_of(timeline, segment) == NO_THREAD;
}

static inline int64_t timeline_end_ns(const struct timeline *timeline, uint32_t segment)
{
	return timeline->segments.items[segment].end_ns;
}

/* Requests that overlap on a connection, as in HTTP/2, cannot be told apart without their payload.
 */
static inline bool traffic_is_tangled(const struct traffic *traffic)
{
	return 4 * traffic->tangled_turns > traffic->turns;
}

static inline uint32_t timeline_group_of(const struct timeline *timeline,
					 const struct timeline_sample *sample)
{
	const struct timeline_segment *segment = &timeline->segments.items[sample->segment];
	return timeline->cells.items[sample->cell].kind == CELL_WORK ? segment->group
								     : segment->wait_group;
}

/* Whether one thread of the program waited for another, and not for a client. */
static inline bool segment_awaits_program(const struct timeline *timeline,
					  const struct timeline_segment *segment)
{
	return segment->opening == OPENING_WAKE &&
	       !timeline->tracks.items[segment->track].outside &&
	       !timeline_track_of(timeline, segment->waker)->outside;
}

/* The program's own, which a client's is not. */
static inline double segment_own_work_ns(const struct timeline *timeline,
					 const struct timeline_segment *segment)
{
	return timeline->tracks.items[segment->track].outside ? 0 : segment->work_ns;
}

/* How often the period of its samples had been doubled. */
static inline uint32_t segment_doublings(const struct timeline *timeline,
					 const struct timeline_segment *segment)
{
	return (uint32_t)ilogbf(segment->sample_ns / (float)timeline->facts.period_ns);
}

/* The time for which a segment needs a processor. */
static inline double segment_demand_ns(const struct timeline_segment *segment)
{
	return (double)segment->work_ns + segment->displaced_ns + segment->yielded_ns;
}

static inline int64_t segment_ready_ns(const struct timeline_segment *segment)
{
	return segment->end_ns - (int64_t)(segment_demand_ns(segment) + segment->queued_ns);
}

static inline int64_t segment_start_ns(const struct timeline_segment *segment)
{
	return segment_ready_ns(segment) -
	       (int64_t)((double)segment->wait_ns + segment->latency_ns);
}
