/* Notes each signal that it handles in "heard". A real-time one is queued, so a repeat shows. */
#include "subject.h"

static void hear(int signo, __attribute__((unused)) siginfo_t *info,
		 __attribute__((unused)) void *context)
{
	char text[] = {(char)('0' + signo / 10), (char)('0' + signo % 10), '\n'};
	int fd = open("heard", O_WRONLY | O_CREAT | O_APPEND, 0666);
	CHECK(write(fd, text, sizeof text) == sizeof text);
	close(fd);
	if (signo == SIGTSTP)
		raise(SIGSTOP);
}

int main(int argc, char **argv)
{
	const char *habit = argc > 1 ? argv[1] : "";
	if (strcmp(habit, "own-group") == 0)
		setpgid(0, 0);
	if (strcmp(habit, "handles-tstp") == 0)
		handle(SIGTSTP, hear, SA_RESTART);
	handle(SIGINT, hear, SA_RESTART);
	handle(SIGRTMIN, hear, SA_RESTART);
	handle(SIGRTMIN + 1, hear, SA_RESTART);
	mask_all(SIG_BLOCK);
	pthread_t other = start(worker, NULL);
	mask_all(SIG_UNBLOCK);
	spin(NULL);
	join(other);
	return end_unharmed();
}
