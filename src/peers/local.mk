libcoztrace_a_SOURCES += \
	src/peers/descriptor_facts.h \
	src/peers/descriptors.c src/peers/descriptors.h \
	src/peers/descriptors_scan.c \
	src/peers/futexes.c src/peers/futexes.h \
	src/peers/holders.c src/peers/holders.h \
	src/peers/sockets.c src/peers/sockets.h \
	src/peers/sockets_read.c \
	src/peers/survey.c src/peers/survey.h \
	src/peers/verdict.h

check_PROGRAMS += \
	tests/unit/test_descriptors \
	tests/unit/test_futexes
