/* Processes and threads that come and go. The first argument says how. */
#include <spawn.h>
#include <sys/mman.h>

#include "subject.h"

static char *self;
/* The ticks of this process's children. */
static atomic_long *shared_ticks;

static void await_file(const char *name)
{
	while (access(name, F_OK) != 0 && running())
		usleep(1000);
}

static void prefork(void)
{
	pid_t children[3];
	for (size_t i = 0; i < COUNT_OF(children); i++) {
		if ((children[i] = fork()) == 0) {
			(i == 0 ? spin : worker)(NULL);
			*shared_ticks += ticks;
			_exit(0);
		}
	}
	for (size_t i = 0; i < COUNT_OF(children); i++)
		reap(children[i]);
}

static pid_t spawn(long kind)
{
	char *arguments[] = {self, "once", NULL};
	pid_t child;
	if (kind == 0) {
		CHECK(posix_spawn(&child, self, NULL, NULL, arguments, environ) == 0);
		return child;
	}
	// NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
	if ((child = kind == 1 ? vfork() : fork()) == 0) {
		execv(self, arguments);
		_exit(1);
	}
	return child;
}

THREAD(spawner)
{
	for (long round = 0; work(); round++) {
		reap(spawn(round % 3));
		++*shared_ticks;
		note("rounds", 1);
	}
	return NULL;
}

static void spawning(void)
{
	pthread_t threads[] = {start(spawner, NULL), start(worker, NULL)};
	spin(NULL);
	join(threads[0]);
	join(threads[1]);
}

/* Each program is replaced, by a thread that is not the leader, until the file "settle" exists. */
THREAD(replace)
{
	for (int i = 0; i < 20; i++)
		work();
	note("rounds", 1);
	execl(self, self, access("settle", F_OK) == 0 || !running() ? "plain" : "exec", NULL);
	CHECK(!"exec failed");
	return NULL;
}

static void plain(void)
{
	pthread_t other = start(worker, NULL);
	spin(NULL);
	join(other);
}

/* The kernel refuses to create a thread while another is in exec, so that one comes last. */
static void exec_from_thread(void)
{
	start(worker, NULL);
	start(replace, NULL);
	spin(NULL);
	pause();
}

THREAD(outlive_leader)
{
	join(*(pthread_t *)argument);
	pthread_t threads[] = {start(spin, NULL), start(worker, NULL)};
	await_file("settle");
	if (running())
		execl(self, self, "plain", NULL);
	join(threads[0]);
	join(threads[1]);
	end_unharmed();
	return NULL;
}

static void leader_exits(void)
{
	static pthread_t leader;
	leader = pthread_self();
	start(outlive_leader, &leader);
	pthread_exit(NULL);
}

/* The child carries on when this process has ended. */
static void orphan(void)
{
	if (fork() == 0) {
		mask_all(SIG_BLOCK);
		plain();
		return note("ended", end_unharmed());
	}
	await_file("settle");
	_exit(7);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {{"prefork", prefork},     {"spawn", spawning}, {"exec", exec_from_thread},
		    {"leader", leader_exits}, {"plain", plain},    {"orphan", orphan}};
	CHECK(argc == 2);
	self = argv[0];
	if (strcmp(argv[1], "once") == 0) {
		tick();
		return 0;
	}
	if (strcmp(argv[1], "worker") == 0)
		return worker(NULL) != NULL;
	shared_ticks = mmap(NULL, sizeof *shared_ticks, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (size_t i = 0; i < COUNT_OF(ways); i++)
		if (strcmp(argv[1], ways[i].name) == 0)
			ways[i].run();
	ticks += *shared_ticks;
	return end_unharmed();
}
