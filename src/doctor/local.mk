libcoztrace_a_SOURCES += \
	src/doctor/doctor.c src/doctor/doctor.h \
	src/doctor/probe_run.c \
	src/doctor/probes.c src/doctor/probes.h
