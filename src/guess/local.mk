libcoztrace_a_SOURCES += \
	src/guess/candidates.c src/guess/candidates.h \
	src/guess/census.c src/guess/census.h \
	src/guess/examination.c src/guess/examination.h \
	src/guess/guess.c src/guess/guess.h \
	src/guess/guess_point.c src/guess/guess_point.h \
	src/guess/guess_trials.c src/guess/guess_trials.h \
	src/guess/guess_wording.c src/guess/guess_wording.h \
	src/guess/io_totals.c src/guess/io_totals.h \
	src/guess/trial.c src/guess/trial.h

check_PROGRAMS += \
	tests/unit/test_guess
