libcoztrace_a_SOURCES += \
	src/target/alarm.c src/target/alarm.h \
	src/target/attach.c src/target/attach.h \
	src/target/calibrate.c src/target/calibrate.h \
	src/target/guardian.c src/target/guardian.h \
	src/target/launch.c src/target/launch.h \
	src/target/lifeline.c src/target/lifeline.h \
	src/target/marker_layout.h \
	src/target/marker_ring.c src/target/marker_ring.h \
	src/target/marker_section.c src/target/marker_section.h \
	src/target/markers.c src/target/markers.h \
	src/target/patch.c src/target/patch.h \
	src/target/patch_slot.c src/target/patch_slot.h \
	src/target/probe_run.c \
	src/target/probes.c src/target/probes.h \
	src/target/restart.c src/target/restart.h \
	src/target/watch.c src/target/watch.h \
	src/target/witness.c src/target/witness.h

check_PROGRAMS += \
	tests/unit/test_alarm \
	tests/unit/test_markers \
	tests/unit/test_patch

include_HEADERS = include/coztrace.h
tests_unit_test_patch_SOURCES = tests/unit/test_patch.c tests/unit/patch_cases.h
