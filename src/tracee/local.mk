libcoztrace_a_SOURCES += \
	src/tracee/alarm.c src/tracee/alarm.h \
	src/tracee/restart.c src/tracee/restart.h

check_PROGRAMS += \
	tests/unit/test_alarm
