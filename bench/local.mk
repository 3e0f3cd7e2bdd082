EXTRA_DIST += bench/attach-redis bench/idle-threads bench/kills bench/report-scale \
	bench/accuracy/score.py bench/accuracy/harness.c bench/accuracy/harness.h \
	bench/accuracy/scenarios.c bench/accuracy/scenarios_outside.c \
	bench/fast-count/run.py bench/fast-count/visits.c

# Built on request: make bench/walk_cost
EXTRA_PROGRAMS = bench/walk_cost
CLEANFILES += bench/walk_cost

# For example: make accuracy ACCURACY_FLAGS='--unprivileged --markdown threads latency'
accuracy: coztrace
	$(srcdir)/bench/accuracy/score.py --coztrace ./coztrace --mean 2.5 --worst 8 $(ACCURACY_FLAGS)

# One recipe, so that no two measurements run at once.
bench: coztrace
	$(srcdir)/bench/report-scale ./coztrace
	$(srcdir)/bench/fast-count/run.py --coztrace ./coztrace

.PHONY: accuracy bench
