/*
 * A contended lock. Each thread prepares an order on its own, and then books it while it holds the
 * lock. The threads queue for the lock, so only the work inside it matters.
 *
 * Usage: lock SECONDS
 */
#include <pthread.h>
#include <string.h>

#include "example.h"

enum {
	BOOK_BYTES = 16 << 20,
	FIELDS = 1000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *book;
static struct run run;

static size_t prepare(char *order, size_t size)
{
	int length = 0;
	for (int field = 1; field <= FIELDS; field++)
		length = snprintf(order, size, "%.9f", 1.0 / field); /* OUTSIDE */
	return (size_t)length;
}

static __attribute__((noinline)) void book_order(const char *order, size_t length)
{
	memmove(book + length, book, BOOK_BYTES - length); /* INSIDE */
	memcpy(book, order, length);
}

static void *trade(void *unused)
{
	for (int going = 1; going;) {
		char order[32];
		size_t length = prepare(order, sizeof order);
		pthread_mutex_lock(&lock);
		book_order(order, length);
		going = run_continues(&run);
		pthread_mutex_unlock(&lock);
	}
	return unused;
}

int main(int argc, char **argv)
{
	run = run_start(argc, argv);
	book = calloc(1, BOOK_BYTES);
	pthread_t other;
	pthread_create(&other, NULL, trade, NULL);
	trade(NULL);
	pthread_join(other, NULL);
	return run_report(&run, "orders");
}
