EXTRA_DIST += bench/accuracy.py bench/attach-redis bench/counting.py bench/guesses \
	bench/idle-threads bench/kills bench/measure.py bench/memcached.py bench/multiget.c \
	bench/report_scale.py bench/scenarios bench/speed.py bench/visits.c

# Built on request: make bench/walk_cost
EXTRA_PROGRAMS = bench/walk_cost
CLEANFILES += bench/walk_cost

# For example: make accuracy ACCURACY_FLAGS='--unprivileged --markdown threads latency'
accuracy: coztrace
	$(srcdir)/bench/accuracy.py --coztrace ./coztrace --mean 2.5 --worst 8 $(ACCURACY_FLAGS)

# One recipe, so that no two measurements run at once. A missed target does not stop the rest.
bench: coztrace
	@status=0; for name in speed report_scale counting; do \
		$(srcdir)/bench/$$name.py --coztrace ./coztrace || status=1; \
	done; exit $$status

.PHONY: accuracy bench
