libcoztrace_a_SOURCES += \
	src/record/commentary.c src/record/commentary.h \
	src/record/experiments.c src/record/experiments.h \
	src/record/freeze.c src/record/freeze.h \
	src/record/guess.c src/record/guess.h \
	src/record/guess_point.c src/record/guess_point.h \
	src/record/guess_trials.c src/record/guess_trials.h \
	src/record/guess_wording.c src/record/guess_wording.h \
	src/record/image.c src/record/image.h \
	src/record/output.c src/record/output.h \
	src/record/pauses.c src/record/pauses.h \
	src/record/placing.c src/record/placing.h \
	src/record/points.c src/record/points.h \
	src/record/polled.c src/record/polled.h \
	src/record/reaping.c src/record/reaping.h \
	src/record/record.c src/record/record.h \
	src/record/recorder.h \
	src/record/samples.c src/record/samples.h \
	src/record/scan.c src/record/scan.h \
	src/record/settings.h \
	src/record/stops.c src/record/stops.h \
	src/record/tasks.c src/record/tasks.h \
	src/record/timeline.c src/record/timeline.h \
	src/record/totals.c src/record/totals.h \
	src/record/tracer.c src/record/tracer.h \
	src/record/traps.c src/record/traps.h \
	src/record/waits.c src/record/waits.h \
	src/record/watching.c src/record/watching.h
