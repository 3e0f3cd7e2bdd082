libcoztrace_a_SOURCES += \
	src/kernel/address.h \
	src/kernel/arch.h \
	src/kernel/arch_decode.h \
	src/kernel/arch_detour.c src/kernel/arch_detour.h \
	src/kernel/arch_detour_proof.c \
	src/kernel/arch_flow.c src/kernel/arch_flow.h \
	src/kernel/arch_registers.c src/kernel/arch_registers.h \
	src/kernel/arch_stamp.c src/kernel/arch_stamp.h \
	src/kernel/calls.c src/kernel/calls.h \
	src/kernel/clock.c src/kernel/clock.h \
	src/kernel/descriptor_facts.h \
	src/kernel/descriptors.c src/kernel/descriptors.h \
	src/kernel/descriptors_scan.c \
	src/kernel/diagnose.c src/kernel/diagnose.h \
	src/kernel/diagnose_facts.c \
	src/kernel/elf_image.c src/kernel/elf_image.h \
	src/kernel/io_totals.c src/kernel/io_totals.h \
	src/kernel/landing_pads.c src/kernel/landing_pads.h \
	src/kernel/machine_times.c src/kernel/machine_times.h \
	src/kernel/maps.c src/kernel/maps.h \
	src/kernel/perf.c src/kernel/perf.h \
	src/kernel/perf_record.c src/kernel/perf_record.h \
	src/kernel/proc.c src/kernel/proc.h \
	src/kernel/remote.c src/kernel/remote.h \
	src/kernel/remote_batch.c src/kernel/remote_batch.h \
	src/kernel/ring.c src/kernel/ring.h \
	src/kernel/sockets.c src/kernel/sockets.h \
	src/kernel/sockets_read.c \
	src/kernel/trace.c src/kernel/trace.h \
	src/kernel/tracefs.c src/kernel/tracefs.h

check_PROGRAMS += \
	tests/unit/test_calls \
	tests/unit/test_descriptors \
	tests/unit/test_diagnose \
	tests/unit/test_machine_times \
	tests/unit/test_ring
