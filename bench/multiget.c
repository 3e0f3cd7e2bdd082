/*
 * A load for memcached on loopback: random multi-key gets, a few in flight at a time.
 *
 * Usage: multiget PORT SECONDS
 * Stores the keys, prints "ready", and after that time prints the gets a second.
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	KEYS = 100000,
	KEYS_IN_GET = 100,
	IN_FLIGHT = 4
};

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int connect_to(long port)
{
	struct sockaddr_in address = {.sin_family = AF_INET,
				      .sin_port = htons((uint16_t)port),
				      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;
	if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
		err(1, "cannot connect to port %ld", port);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
	return fd;
}

static void send_get(FILE *requests)
{
	fputs("get", requests);
	for (int i = 0; i < KEYS_IN_GET; i++)
		fprintf(requests, " key:%ld", random() % KEYS);
	fputs("\r\n", requests);
	fflush(requests);
}

static void receive_values(FILE *replies)
{
	char line[64];
	int values = 0;
	while (fgets(line, sizeof line, replies) && strcmp(line, "END\r\n") != 0)
		values += line[0] == 'V';
	if (values != KEYS_IN_GET)
		errx(1, "a reply had %d of its %d values", values, KEYS_IN_GET);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: multiget PORT SECONDS");
	int fd = connect_to(strtol(argv[1], NULL, 10));
	FILE *requests = fdopen(fd, "w"), *replies = fdopen(dup(fd), "r");
	for (int key = 0; key < KEYS; key++)
		fprintf(requests, "set key:%d 0 0 5 noreply\r\nvalue\r\n", key);
	for (int i = 0; i < IN_FLIGHT; i++)
		send_get(requests);
	receive_values(replies);
	puts("ready");
	fflush(stdout);

	double start = now(), seconds = strtod(argv[2], NULL);
	long gets = 0;
	for (; now() < start + seconds; gets++) {
		send_get(requests);
		receive_values(replies);
	}
	printf("%.0f\n", (double)gets / (now() - start));
	return 0;
}
