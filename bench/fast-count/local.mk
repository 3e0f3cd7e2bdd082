EXTRA_DIST += bench/fast-count/run.py bench/fast-count/visits.c

bench: bench-fast-count

bench-fast-count: coztrace
	$(srcdir)/bench/fast-count/run.py --coztrace ./coztrace

.PHONY: bench bench-fast-count
