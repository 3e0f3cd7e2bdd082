libcoztrace_a_SOURCES += \
	src/arch/arch.h \
	src/arch/x86_64/constants.h \
	src/arch/x86_64/decode.h \
	src/arch/x86_64/detour.c \
	src/arch/x86_64/detour_proof.c \
	src/arch/x86_64/flow.c \
	src/arch/x86_64/registers.c \
	src/arch/x86_64/spin.c \
	src/arch/x86_64/stamp.c

check_PROGRAMS += \
	tests/unit/test_spin
