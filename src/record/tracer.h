/* The tracer thread: its loop, and letting the program go. */
#pragma once

#include "record/recorder.h"

/* The program is detached when the calling thread ends. */
void tracer_run(struct recorder *recorder);
