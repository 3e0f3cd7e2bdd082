libcoztrace_a_SOURCES += \
	src/patch/fast_count.c src/patch/fast_count.h \
	src/patch/landing_pads.c src/patch/landing_pads.h \
	src/patch/loaded_file.c src/patch/loaded_file.h \
	src/patch/patch.c src/patch/patch.h \
	src/patch/slot.c src/patch/slot.h

if ZYDIS
check_PROGRAMS += tests/unit/test_patch
endif
tests_unit_test_patch_SOURCES = tests/unit/test_patch.c tests/unit/patch_cases.h
