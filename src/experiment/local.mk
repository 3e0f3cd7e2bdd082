libcoztrace_a_SOURCES += \
	src/experiment/experiments.c src/experiment/experiments.h \
	src/experiment/outside_waits.c src/experiment/outside_waits.h \
	src/experiment/planner.c src/experiment/planner.h \
	src/experiment/subjects.c src/experiment/subjects.h \
	src/experiment/window.c src/experiment/window.h

check_PROGRAMS += \
	tests/unit/test_planner \
	tests/unit/test_window
