#include "symbols/cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"

#define IDLE_LIFE_NS (5 * SECOND)

enum {
	MOST_IDLE = 32
};

static bool is_current(const struct binary *binary)
{
	return !binary->is_overwritten && image_is_intact(&binary->image);
}

static struct binary *add_binary(struct symbols *symbols, const struct file_identity *identity,
				 const char *path)
{
	struct binary *binary = NEW(struct binary);
	binary->symbols = symbols;
	binary->identity = *identity;
	binary->path = pool_add(&symbols->pool, path);
	binary->name = pool_add(&symbols->pool, base_name(path));
	binary->origin.owner = OWNER_SYSTEM;
	binary->runtime = runtime_of_file(path);
	binary->has_pins = pool_has(&symbols->pinned_paths, path);
	binary->mapped_ns = clock_now_ns();
	HASH_ADD(hh, symbols->binaries, identity, sizeof *identity, binary);
	return binary;
}

struct binary *cache_find_file(struct symbols *symbols, int fd, const char *path)
{
	struct stat status = {0};
	fstat(fd, &status);
	AUTO_FREE struct file_identity *identity = NEW(struct file_identity);
	*identity = (struct file_identity){status.st_dev, status.st_ino, (uint64_t)status.st_size,
					   (uint64_t)status.st_ctim.tv_sec * SECOND +
						   (uint64_t)status.st_ctim.tv_nsec};
	struct binary *binary;
	HASH_FIND(hh, symbols->binaries, identity, sizeof *identity, binary);
	if (!binary || !is_current(binary)) {
		binary = add_binary(symbols, identity, path);
		binary->failure = image_init(&binary->image, fd, path);
		image_detach(&binary->image);
	}
	return binary;
}

static struct binary *newest_binary(struct symbols *symbols, const char *path, ino_t inode)
{
	struct binary *newest = NULL;
	for (struct binary *binary = symbols->binaries; binary; binary = binary->hh.next)
		if (binary->identity.inode == inode && strcmp(binary->path, path) == 0 &&
		    is_current(binary))
			newest = binary;
	return newest;
}

static struct binary *binary_without_file(struct symbols *symbols, pid_t pid,
					  const struct mapping *mapping, const char *path)
{
	struct binary *binary = newest_binary(symbols, path, mapping->inode);
	if (binary)
		return binary;
	binary = add_binary(symbols, &(struct file_identity){.inode = mapping->inode}, path);
	if (path[0] == '[' && image_init_vdso(&binary->image))
		return binary;
	AUTO_MAPPINGS struct mappings maps = maps_read(pid);
	bool copied =
		image_init_from_process(&binary->image, maps_live_thread(pid), &maps, mapping);
	binary->failure = error_remedy(
		error_new(ERROR_INPUT,
			  "cannot open %s: it was deleted or replaced, or is not readable", path),
		"%srun coztrace as root, or start the program again",
		copied ? "its time goes to its callers; to see inside it, " : "");
	return binary;
}

struct binary *cache_find_mapped(struct symbols *symbols, pid_t pid, const struct mapping *mapping)
{
	AUTO_FREE char *path = maps_plain_path(mapping->path);
	char *open_path = NULL;
	AUTO_CLOSE int fd = path[0] == '/' ? maps_open(pid, mapping, &open_path) : -1;
	if (fd < 0)
		return binary_without_file(symbols, pid, mapping, path);
	struct binary *binary = cache_find_file(symbols, fd, path);
	free(binary->open_path);
	binary->open_path = open_path;
	binary->pid = maps_live_thread(pid);
	return binary;
}

/* Cached attributes will do, and a network file system is then not asked. */
bool cache_is_deleted(const struct binary *binary)
{
	struct statx file;
	return statx(AT_FDCWD, binary->path, AT_STATX_DONT_SYNC, STATX_INO, &file) != 0 ||
	       file.stx_ino != binary->identity.inode;
}

static void close_binary(struct symbols *symbols, struct binary *binary)
{
	HASH_DEL(symbols->binaries, binary); // NOLINT(clang-analyzer-*): it cannot follow uthash
	binary_destroy(binary);
}

void cache_trim(struct symbols *symbols, int64_t now_ns)
{
	struct binary *binary, *next, *oldest = NULL;
	size_t idle = 0;
	HASH_ITER(hh, symbols->binaries, binary, next) {
		if (binary->mapped_ns == now_ns)
			continue;
		if (now_ns - binary->mapped_ns > IDLE_LIFE_NS || cache_is_deleted(binary))
			close_binary(symbols, binary);
		else if (idle++ == 0 || binary->mapped_ns < oldest->mapped_ns)
			oldest = binary;
	}
	if (idle > MOST_IDLE)
		close_binary(symbols, oldest);
}

void cache_clear(struct symbols *symbols)
{
	while (symbols->binaries)
		close_binary(symbols, symbols->binaries);
}
