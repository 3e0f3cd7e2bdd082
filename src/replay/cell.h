#pragma once

#include "base/common.h"

enum cell_kind {
	CELL_WORK,
	CELL_WAIT, /* for the outside, on the program's behalf: a disk, a timer, a server */
	CELL_IDLE, /* for the outside to bring work */
};

/* The samples of one stack in one thread. Any line, function, path or process is a set of these. */
struct replay_cell {
	uint32_t stack, thread;
	uint32_t kept_samples;
	double time_ns;        /* on a processor in all of the run, scaled up for the gaps */
	double accompanied_ns; /* the part of it while another thread was at work */
	enum cell_kind kind;   /* of a wait, the time is that which it waited */
	double variance;       /* of a wait's time */
};

struct cell_set {
	const uint32_t *cells; /* indexes, none of them twice */
	size_t count;
};
