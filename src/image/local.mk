libcoztrace_a_SOURCES += \
	src/image/findings.c src/image/findings.h \
	src/image/image.c src/image/image.h \
	src/image/placing.c src/image/placing.h \
	src/image/scan.c src/image/scan.h
