libcoztrace_a_SOURCES += \
	src/arch/arch.h \
	src/arch/frames.h \
	src/arch/spin.c src/arch/spin.h \
	src/arch/stamp.c

if AARCH64
libcoztrace_a_SOURCES += \
	src/arch/aarch64/constants.h \
	src/arch/aarch64/decode.c src/arch/aarch64/decode.h \
	src/arch/aarch64/flow.c \
	src/arch/aarch64/frames.c \
	src/arch/aarch64/registers.c \
	src/arch/aarch64/spin.c \
	src/arch/aarch64/stamp.c
check_PROGRAMS += tests/unit/test_aarch64
else
libcoztrace_a_SOURCES += \
	src/arch/x86_64/constants.h \
	src/arch/x86_64/frames.c \
	src/arch/x86_64/patterns.c \
	src/arch/x86_64/registers.c \
	src/arch/x86_64/stamp.c
if !ZYDIS
libcoztrace_a_SOURCES += src/arch/x86_64/no_zydis.c
endif
endif

if ZYDIS
libcoztrace_a_SOURCES += \
	src/arch/x86_64/decode.h \
	src/arch/x86_64/detour.c \
	src/arch/x86_64/detour_proof.c \
	src/arch/x86_64/flow.c \
	src/arch/x86_64/spin.c
check_PROGRAMS += tests/unit/test_spin
else
libcoztrace_a_SOURCES += src/arch/no_detour.c
endif
