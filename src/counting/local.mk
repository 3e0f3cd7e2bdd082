libcoztrace_a_SOURCES += \
	src/counting/points.c src/counting/points.h \
	src/counting/trap_kit.c src/counting/trap_kit.h \
	src/counting/traps.c src/counting/traps.h
