/* The cumulative records of a run, which are written at widening intervals and at its end. */
#pragma once

struct recorder;

void totals_tick(struct recorder *recorder);
void totals_write(struct recorder *recorder);
