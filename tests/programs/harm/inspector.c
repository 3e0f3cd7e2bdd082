/* Threads that would find a signal that was left for them. */
#include <sys/signalfd.h>

#include "subject.h"

THREAD(reader)
{
	sigset_t all;
	sigfillset(&all);
	mask_all(SIG_BLOCK);
	int fd = signalfd(-1, &all, SFD_NONBLOCK);
	struct signalfd_siginfo infos[2];
	while (work()) {
		CHECK(read(fd, infos, sizeof infos) < 0 && errno == EAGAIN);
		raise(SIGURG);
		CHECK(read(fd, infos, sizeof infos) == sizeof *infos);
		CHECK(infos->ssi_signo == SIGURG && infos->ssi_code == SI_TKILL);
	}
	return NULL;
}

/* It blocks signals only for a moment, so that it is hardly ever seen to. */
THREAD(peeker)
{
	while (work()) {
		sigset_t pending;
		mask_all(SIG_BLOCK);
		for (volatile int i = 0; i < 20000; i++)
			continue;
		CHECK(sigpending(&pending) == 0 && sigisemptyset(&pending));
		mask_all(SIG_UNBLOCK);
	}
	return NULL;
}

/* An alarm waits for it for most of the time. */
THREAD(napper)
{
	while (running())
		CHECK(usleep(8000) == 0);
	return NULL;
}

int main(__attribute__((unused)) int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{"signalfd", reader}, {"sigpending", peeker}, {"nap", napper}};
	return play(argv + 1, scenarios, COUNT_OF(scenarios));
}
