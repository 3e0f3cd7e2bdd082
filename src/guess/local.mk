libcoztrace_a_SOURCES += \
	src/guess/census.c src/guess/census.h \
	src/guess/chooser.c src/guess/chooser.h \
	src/guess/guess.c src/guess/guess.h \
	src/guess/senders.c src/guess/senders.h

check_PROGRAMS += \
	tests/unit/test_guess
