/* What the ledger and the waker inference know of a thread and of a processor. */
#pragma once

#include "causal/event.h"

enum activity {
	ACTIVITY_RUNNING,
	ACTIVITY_PREEMPTED,
	ACTIVITY_WAITING, /* asleep, stopped, or woken and not yet running */
};

/* A moment at which a thread may have woken another. */
struct departure {
	int64_t time_ns, credit_ns;
};

enum {
	ACCOUNT_PARTNERS = 8,
	PROCESSOR_HISTORY = 4
};

/* What the inference has learnt from a thread's earlier waits. */
struct habits {
	struct wait_clue usual; /* of the last wait that was not a plain sleep */
	int64_t sleep_ns;       /* the length of the last timeout that expired */
	int64_t guessed_at_ns;  /* when its waker was last guessed */
	struct partner {
		uint64_t serial;
		double share; /* of the evidence about its recent wake-ups */
	} partners[ACCOUNT_PARTNERS];
};

struct account {
	uint64_t serial;
	int64_t credit_ns;      /* read it with ledger_credit_of() */
	int64_t resumed_ns;     /* the virtual time at which a peer last woke it */
	int64_t burst_ns;       /* processor time since its last wait, but for the present turn */
	int64_t usual_burst_ns; /* a moving average */
	int64_t since_ns;
	enum activity activity;
	bool catching_up;
	bool crowded;          /* when it left its processor, that owed more than it did */
	size_t processor;      /* the last that it ran on */
	int64_t saved_mark_ns; /* that processor's savings when it left */

	/* Of the present wait. */
	struct wait_clue clue;
	int64_t released_ns; /* or 0 */
	int64_t woken_ns;    /* or 0 */
	int64_t waker_credit_ns;
	bool described;
	bool woken_by_peer;

	uint8_t outside_history; /* a bit for each recent wait that the outside ended */
	int64_t last_wait_start_ns, last_wait_end_ns;
	struct departure pre_block; /* its time is 0 outside a hinted wait */
	struct habits habits;
};

/* A thread's last moment on a processor. */
struct stint {
	struct account *account; /* or NULL */
	int64_t end_ns;
	bool blocked; /* rather than preempted */
};

struct processor {
	struct account *holder;                  /* or NULL */
	struct stint history[PROCESSOR_HISTORY]; /* latest first */
	struct departure freed;                  /* by the last traced thread */
	int64_t supervisor_in_ns, supervisor_out_ns;
	int64_t busy_ns;   /* with traced threads */
	int64_t saved_ns;  /* time on it that the faster program would not have spent */
	int64_t credit_ns; /* from savings and idleness, up to the last switch-in */
	uint64_t switches;
};
