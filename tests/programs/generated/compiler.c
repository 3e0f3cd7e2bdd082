/*
 * Usage: compiler map|dump|none
 * Runs a copy of one of its functions from memory, and lists that in a perf map or a jitdump file.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
	CODE_BYTES = 128
};

static __attribute__((noinline)) void template(void)
{
	for (long i = 0; i < 1000000; i++)
		__asm__ volatile("" : "+r"(i));
}

static void write_map(const void *code)
{
	char path[64];
	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	FILE *file = fopen(path, "w");
	fprintf(file, "%lx %x stale\n%lx %x made_to_order\n", (long)code, CODE_BYTES, (long)code,
		CODE_BYTES);
	fclose(file);
}

static void write_dump(const void *code)
{
	uint32_t header[10] = {0x4a695444, 1, sizeof header};
	struct {
		uint32_t kind, size;
		uint64_t time, code, count, address;
		uint32_t line, column;
		char source[16];
	} rows = {2, sizeof rows, 0, (uintptr_t)code, 1, (uintptr_t)code, 7, 0, "/srv/rules.dsl"};
	struct {
		uint32_t kind, size;
		uint64_t time, thread, address, code, code_size, serial;
		char name[16];
	} load = {0, sizeof load,    0, 0, (uintptr_t)code, (uintptr_t)code, CODE_BYTES,
		  1, "made_to_order"};
	char path[64];
	snprintf(path, sizeof path, "jit-%d.dump", getpid());
	FILE *file = fopen(path, "w+");
	fwrite(header, sizeof header, 1, file);
	fwrite(&rows, sizeof rows, 1, file);
	fwrite(&load, sizeof load, 1, file);
	fflush(file);
	if (mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) == MAP_FAILED)
		_exit(1);
}

int main(__attribute__((unused)) int argc, char **argv)
{
	char *code = mmap(NULL, CODE_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(memcpy(code, (void *)template, CODE_BYTES), CODE_BYTES, PROT_READ | PROT_EXEC);
	__builtin___clear_cache(code, code + CODE_BYTES);
	printf("%d\n", getpid());
	if (strcmp(argv[1], "map") == 0)
		write_map(code);
	if (strcmp(argv[1], "dump") == 0)
		write_dump(code);
	while (clock() < CLOCKS_PER_SEC / 2)
		((void (*)(void))code)(); /* caller */
}
