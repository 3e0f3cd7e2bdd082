libcoztrace_a_SOURCES += \
	src/stats/estimate.c src/stats/estimate.h \
	src/stats/random.h

check_PROGRAMS += \
	tests/unit/test_estimate
