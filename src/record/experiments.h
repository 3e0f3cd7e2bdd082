/* Running one experiment after another: the planner chooses, the window measures. */
#pragma once

#include "causal/planner.h"
#include "causal/window.h"
#include "profile/records.h"
#include "symbols/symbols.h"

struct recorder;
struct thread;
struct point;
struct account;

/* In rising order of importance. */
enum spoilage {
	UNSPOILT,
	SPOILT_QUIETLY, /* by job control, or while debug data was read */
	SPOILT_BY_LOSS,
};

struct experiments {
	struct planner *planner;
	struct window window;
	struct plan plan;
	bool planned; /* `plan` applies; a first whole run may be under way with none */
	bool suspended;
	enum spoilage spoilage;
	int64_t selected_ns; /* spent in the subject while the window was open */
	int64_t charged_until_ns;
	struct point *run_point; /* under --end-to-end */
	uint64_t finished, dropped;
	int64_t delay_at_start_ns, abandoned_delay_ns;
};

void experiments_init(struct recorder *recorder);
void experiments_deinit(struct experiments *experiments);
/* The delay in experiments that were not written, the present one included. */
int64_t experiments_abandoned_delay_ns(const struct recorder *recorder);

void experiments_tick(struct recorder *recorder);
/* Gives up the experiment under way, and leaves the ledger's debts to the caller meanwhile. */
void experiments_suspend(struct recorder *recorder, bool suspended);

void experiments_observe(struct recorder *recorder, uint32_t subject, int64_t time_ns);
bool experiments_selects(const struct recorder *recorder, const struct walk *walk,
			 enum experiment_kind kind);
/* The thread has spent this long in the selected subject. */
void experiments_hit(struct recorder *recorder, struct thread *thread, int64_t time_ns);
/* With no account, the visit is stamped with the global delay. */
void experiments_visit(struct recorder *recorder, struct point *point, enum visit_role role,
		       uint64_t count, const struct account *account, int64_t time_ns);
void experiments_spoil(struct recorder *recorder, enum spoilage spoilage);

/* The launched program starts and ends. These matter only under --end-to-end. */
void experiments_begin_run(struct recorder *recorder, const struct thread *thread);
void experiments_end_run(struct recorder *recorder, const struct thread *thread);
