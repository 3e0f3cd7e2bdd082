libcoztrace_a_SOURCES += \
	src/causal/account.h \
	src/causal/ledger.c src/causal/ledger.h \
	src/causal/wakers.c src/causal/wakers.h \
	src/causal/window.c src/causal/window.h
libcoztrace_a_SOURCES += src/causal/planner.c src/causal/planner.h
