/*
 * "idle_server serve" answers one client on ./socket until it goes. "idle_server ask" is a client
 * that leaves the server idle most of the time.
 */
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static __attribute__((noinline)) void serve(int client)
{
	for (volatile long i = 0; i < 300000; i++)
		continue;
	if (send(client, "", 1, MSG_NOSIGNAL) != 1)
		_exit(0);
}

int main(int argc, char **argv)
{
	const struct sockaddr_un address = {AF_UNIX, "socket"};
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	char byte;
	if (argc > 1 && strcmp(argv[1], "ask") == 0) {
		while (connect(fd, (const struct sockaddr *)&address, sizeof address) != 0)
			usleep(1000);
		while (write(fd, "", 1) == 1 && read(fd, &byte, 1) == 1)
			usleep(3000);
		return 0;
	}
	if (bind(fd, (const struct sockaddr *)&address, sizeof address) != 0 || listen(fd, 1) != 0)
		return 1;
	for (int client = accept(fd, NULL, NULL); read(client, &byte, 1) == 1;)
		serve(client);
	return 0;
}
