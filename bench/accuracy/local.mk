EXTRA_DIST += bench/accuracy/score.py bench/accuracy/harness.c bench/accuracy/harness.h \
	bench/accuracy/scenarios.c bench/accuracy/scenarios_outside.c

# For example: make accuracy ACCURACY_FLAGS='--unprivileged --markdown threads latency'
accuracy: coztrace
	$(srcdir)/bench/accuracy/score.py --coztrace ./coztrace --mean 2.5 --worst 8 $(ACCURACY_FLAGS)

.PHONY: accuracy
