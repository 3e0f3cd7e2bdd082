/* The tracer thread: its loop, and taking hold of the program and letting it go. */
#pragma once

struct recorder;

/* `doorbell` is the reader's eventfd. The program is detached when the calling thread ends. */
void tracer_run(struct recorder *recorder, int doorbell);
