libcoztrace_a_SOURCES += \
	src/kernel/address.h src/kernel/arch.h \
	src/kernel/remote.c src/kernel/remote.h

libcoztrace_a_SOURCES += \
	src/kernel/descriptors.h \
	src/kernel/diagnose.c src/kernel/diagnose.h src/kernel/diagnose_facts.c
