#include <sys/mman.h>

#include "own_memory.h"
#include "unit.h"

enum {
	PAGE = 4096,
	DATA = PROT_READ | PROT_WRITE,
	CODE = PROT_READ | PROT_EXEC,
};

static int file_of_zeroes(void)
{
	int fd = memfd_create("plugin", MFD_CLOEXEC);
	assert_int_equal(ftruncate(fd, 2L * PAGE), 0);
	return fd;
}

static uint8_t *map_at(uint8_t *at, int protection, int flags, int fd, off_t offset)
{
	uint8_t *memory = mmap(at, 2L * PAGE, protection, flags | (at ? MAP_FIXED : 0), fd, offset);
	assert_ptr_not_equal(memory, MAP_FAILED);
	return memory;
}

/* Tries to change two bytes from 0, and checks that the result tells the truth. */
static bool writes(int protection, struct file_place anchor, const uint8_t *to)
{
	const uint8_t zeroes[2] = {0}, ones[2] = {1, 1}, before[2] = {to[0], to[1]};
	struct write_order change = {anchor, {(uint64_t)to}, zeroes, ones, sizeof ones};
	AUTO_FROZEN struct frozen frozen = own_memory();
	AUTO_ERROR struct error *error =
		protection == CODE ? write_code(&frozen, change) : write_data(&frozen, change);
	assert_memory_equal(to, error ? before : ones, sizeof ones);
	return !error;
}

static void check_kind(int protection)
{
	AUTO_CLOSE int file = file_of_zeroes();
	AUTO_CLOSE int other = file_of_zeroes();
	uint8_t *at = map_at(NULL, protection, MAP_PRIVATE, file, 0);
	struct file_place place = own_place(at);
	assert_true(writes(protection, place, at));
	assert_false(writes(protection, place, at)); /* the bytes are no longer the expected ones */
	assert_false(writes(protection, place, at + PAGE - 1));

	assert_false(writes(protection, place, map_at(at, protection, MAP_PRIVATE, other, 0)));
	assert_false(writes(protection, place, map_at(at, protection, MAP_PRIVATE, file, PAGE)));
	assert_false(writes(protection, place, map_at(at, protection, MAP_SHARED, file, 0)));
	assert_false(writes(protection, place, map_at(at, PROT_READ, MAP_PRIVATE, file, 0)));
	assert_false(writes(protection, place,
			    map_at(at, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));
	assert_true(writes(protection, place, map_at(at, protection, MAP_PRIVATE, file, 0)));
	munmap(at, 2L * PAGE);
}

TEST(data_is_written_only_in_a_private_mapping_of_the_same_part_of_the_same_file)
{
	check_kind(DATA);
}

TEST(so_is_code)
{
	check_kind(CODE);
}

TEST(bss_is_written_only_while_its_file_is_there)
{
	AUTO_CLOSE int file = file_of_zeroes();
	uint8_t *code = map_at(NULL, CODE, MAP_PRIVATE, file, 0);
	uint8_t *bss = map_at(NULL, DATA, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct file_place place = own_place(code);
	assert_true(writes(DATA, place, bss));
	munmap(code, 2L * PAGE);
	assert_false(writes(DATA, place, bss + 2));
	munmap(bss, 2L * PAGE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			data_is_written_only_in_a_private_mapping_of_the_same_part_of_the_same_file),
		cmocka_unit_test(so_is_code),
		cmocka_unit_test(bss_is_written_only_while_its_file_is_there),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
