libcoztrace_a_SOURCES += \
	src/analysis/analysis.c src/analysis/analysis.h \
	src/analysis/emptiness.c \
	src/analysis/pace.c src/analysis/pace.h \
	src/analysis/paired.c src/analysis/paired.h \
	src/analysis/phase.c src/analysis/phase.h \
	src/analysis/pooled.c src/analysis/pooled.h \
	src/analysis/ranking.c src/analysis/ranking.h \
	src/analysis/series.c src/analysis/series.h \
	src/analysis/warnings.c src/analysis/warnings.h

check_PROGRAMS += \
	tests/unit/test_inference

tests_unit_test_inference_SOURCES = tests/unit/test_inference.c \
	tests/unit/model_run.c tests/unit/model_run.h
