/*
 * Usage: echo_pair serve | ask
 * A server on the unix socket "socket", and its client. Each works for a moment on every request,
 * and the server calls served(). Both end when the other does.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define OPAQUE __attribute__((noinline, noclone, aligned(128)))

OPAQUE static void served(void)
{
	__asm__ volatile("");
}

OPAQUE static void make_reply(void)
{
	for (volatile long left = 100000; left > 0; left--)
		continue;
}

OPAQUE static void make_request(void)
{
	for (volatile long left = 150000; left > 0; left--)
		continue;
}

int main(int argc, char **argv)
{
	struct sockaddr_un address = {AF_UNIX, "socket"};
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	char byte = 0;
	if (argc == 2 && strcmp(argv[1], "ask") == 0) {
		if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
			abort();
		while (write(fd, &byte, 1) == 1 && read(fd, &byte, 1) == 1)
			make_request();
		return 0;
	}
	address = (struct sockaddr_un){AF_UNIX, "unready"};
	if (bind(fd, (struct sockaddr *)&address, sizeof address) != 0 || listen(fd, 1) != 0 ||
	    link("unready", "socket") != 0)
		abort();
	for (fd = accept(fd, NULL, NULL); read(fd, &byte, 1) == 1 && write(fd, &byte, 1) == 1;
	     served())
		make_reply();
	return 0;
}
