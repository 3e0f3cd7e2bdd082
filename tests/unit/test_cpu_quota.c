/* Finding a CPU quota in made-up trees of cgroups. */
#include <ftw.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "kernel/cpu_quota.h"
#include "unit.h"

static char root[] = "/tmp/coztrace-cgroups-XXXXXX";

static void put(const char *folder, const char *name, const char *text)
{
	AUTO_FREE char *parent = xasprintf("%s%s", root, folder);
	AUTO_FREE char *path = xasprintf("%s/%s", parent, name);
	mkdir(parent, 0700);
	AUTO_FCLOSE FILE *file = fopen(path, "w");
	assert_non_null(file);
	fputs(text, file);
}

static struct cpu_quota quota_of(const char *membership)
{
	AUTO_FREE char *folder = cpu_quota_find_in(root, membership);
	return folder ? cpu_quota_read(folder) : (struct cpu_quota){0};
}

TEST(the_tightest_quota_above_a_process_counts)
{
	put("/pod", "cpu.max", "150000 100000\n");
	put("/pod", "cpu.stat", "usage_usec 1\nnr_periods 40\nnr_throttled 10\n");
	put("/pod/app", "cpu.max", "400000 100000\n");
	put("/pod/app/free", "cpu.max", "max 100000\n");
	struct cpu_quota quota = quota_of("0::/pod/app/free\n");
	assert_true(quota.processors == 1.5);
	assert_int_equal(quota.periods, 40);
	assert_int_equal(quota.throttled_periods, 10);
	assert_true(quota_of("0::/other\n").processors == 0);
	assert_true(quota_of(NULL).processors == 0);
}

TEST(the_first_version_is_read_also_where_a_container_hides_the_path)
{
	put("/cpu", "cpu.cfs_quota_us", "-1\n");
	put("/cpu", "cpu.cfs_period_us", "100000\n");
	assert_true(quota_of("3:cpuset:/pod\n1:cpu:/\n0::/pod\n").processors == 0);
	put("/cpu", "cpu.cfs_quota_us", "50000\n");
	assert_true(quota_of("2:cpu,cpuacct:/docker/1f\n0::/\n").processors == 0.5);
}

static int remove_one(const char *path, __attribute__((unused)) const struct stat *about,
		      __attribute__((unused)) int type, __attribute__((unused)) struct FTW *place)
{
	return remove(path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_tightest_quota_above_a_process_counts),
		cmocka_unit_test(the_first_version_is_read_also_where_a_container_hides_the_path),
	};
	if (!mkdtemp(root))
		return 1;
	int failed = cmocka_run_group_tests(tests, NULL, NULL);
	return nftw(root, remove_one, 8, FTW_DEPTH) != 0 || failed;
}
