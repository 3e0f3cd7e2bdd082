/* Stands in at link time for the modules that are declared and not yet written. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#define ABSENT(name)                          \
	__attribute__((weak)) long name(void) \
	{                                     \
		return 0;                     \
	}
ABSENT(descriptor_map_scan)
ABSENT(descriptor_map_free)
ABSENT(descriptor_map_find)
ABSENT(markers_new)
ABSENT(markers_fork)
ABSENT(markers_close)
ABSENT(markers_free)
ABSENT(markers_open)
ABSENT(markers_use_thread)
ABSENT(markers_poll)
ABSENT(markers_count)
ABSENT(markers_at)
ABSENT(patch_prepare)
ABSENT(patch_fork)
ABSENT(patch_free)
ABSENT(patch_install)
ABSENT(patch_restore)
ABSENT(patch_read)
ABSENT(patch_use_thread)
ABSENT(patch_original_address)
