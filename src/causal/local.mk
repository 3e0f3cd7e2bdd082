libcoztrace_a_SOURCES += \
	src/causal/account.h \
	src/causal/catalog.c src/causal/catalog.h \
	src/causal/event.h \
	src/causal/ledger.c src/causal/ledger.h \
	src/causal/packing.c src/causal/packing.h \
	src/causal/planner.c src/causal/planner.h \
	src/causal/steal.c src/causal/steal.h \
	src/causal/trace.c src/causal/trace.h \
	src/causal/wakers.c src/causal/wakers.h \
	src/causal/window.c src/causal/window.h

check_PROGRAMS += \
	tests/unit/test_ledger \
	tests/unit/test_planner \
	tests/unit/test_simulation \
	tests/unit/test_steal \
	tests/unit/test_wakers \
	tests/unit/test_window

EXTRA_DIST += tests/unit/ledger_scene.h
tests_unit_test_simulation_SOURCES = tests/unit/test_simulation.c \
	tests/unit/simulator.c tests/unit/simulator.h tests/unit/simulator_machine.h \
	tests/unit/simulator_scheduler.c tests/unit/simulator_shapes.c \
	tests/unit/simulator_steps.c tests/unit/simulator_supervisor.c
