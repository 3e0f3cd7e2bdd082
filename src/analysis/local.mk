libcoztrace_a_SOURCES += \
	src/analysis/analyse.c src/analysis/analyse.h \
	src/analysis/analysis.c src/analysis/analysis.h \
	src/analysis/callers.c src/analysis/callers.h \
	src/analysis/compare.c src/analysis/compare.h \
	src/analysis/cut_stacks.c src/analysis/cut_stacks.h \
	src/analysis/emptiness.c src/analysis/emptiness.h \
	src/analysis/grouping.c src/analysis/grouping.h \
	src/analysis/limits.c src/analysis/limits.h \
	src/analysis/lock_places.c src/analysis/lock_places.h \
	src/analysis/measured.c src/analysis/measured.h \
	src/analysis/measured_curve.c src/analysis/measured_curve.h \
	src/analysis/mixtures.c src/analysis/mixtures.h \
	src/analysis/narrowing.c src/analysis/narrowing.h \
	src/analysis/offsets.c src/analysis/offsets.h \
	src/analysis/pace.c src/analysis/pace.h \
	src/analysis/paired.c src/analysis/paired.h \
	src/analysis/path_parts.c src/analysis/path_parts.h \
	src/analysis/phase.c src/analysis/phase.h \
	src/analysis/points.c src/analysis/points.h \
	src/analysis/pooled.c src/analysis/pooled.h \
	src/analysis/predicted.c src/analysis/predicted.h \
	src/analysis/ranking.c src/analysis/ranking.h \
	src/analysis/replays.c src/analysis/replays.h \
	src/analysis/result.c src/analysis/result.h \
	src/analysis/sample_totals.c src/analysis/sample_totals.h \
	src/analysis/series.c src/analysis/series.h \
	src/analysis/surroundings.c src/analysis/surroundings.h \
	src/analysis/thread_names.c src/analysis/thread_names.h \
	src/analysis/verify.c src/analysis/verify.h \
	src/analysis/views.c src/analysis/views.h \
	src/analysis/warnings.c src/analysis/warnings.h \
	src/analysis/what_if.c src/analysis/what_if.h

check_PROGRAMS += \
	tests/unit/test_inference

tests_unit_test_inference_SOURCES = tests/unit/test_inference.c \
	tests/unit/model_run.c tests/unit/model_run.h
