/* What the user is told while the recording runs: early warnings, and the status line. */
#pragma once

#include "base/common.h"

struct recorder;

struct commentary {
	int64_t last_ns;
	uint64_t last_visits;
	bool told_scope;
};

void commentary_tick(struct recorder *recorder, struct commentary *commentary);
void commentary_end(void);
