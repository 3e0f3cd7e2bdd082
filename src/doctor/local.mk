libcoztrace_a_SOURCES += \
	src/doctor/probe_run.c \
	src/doctor/probes.c src/doctor/probes.h
