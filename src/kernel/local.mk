libcoztrace_a_SOURCES += \
	src/kernel/address.h src/kernel/arch.h \
	src/kernel/remote.c src/kernel/remote.h
