
libcoztrace_a_SOURCES += \
	src/target/markers.h \
	src/target/patch.h
