libcoztrace_a_SOURCES += \
	src/stats/random.h
