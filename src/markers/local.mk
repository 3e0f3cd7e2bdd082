libcoztrace_a_SOURCES += \
	src/markers/layout.h \
	src/markers/marker_points.c src/markers/marker_points.h \
	src/markers/markers.c src/markers/markers.h \
	src/markers/ring.c src/markers/ring.h \
	src/markers/section.c src/markers/section.h

check_PROGRAMS += \
	tests/unit/test_markers

include_HEADERS = include/coztrace.h
