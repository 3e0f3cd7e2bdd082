libcoztrace_a_SOURCES += \
	src/record/causes.c src/record/causes.h src/record/clients.c src/record/clients.h \
	src/record/connections.c src/record/connections.h \
	src/record/event_source.c src/record/event_source.h \
	src/record/lineage.c src/record/lineage.h \
	src/record/members.c src/record/members.h \
	src/record/output.c src/record/output.h \
	src/record/perf_setup.c src/record/perf_setup.h \
	src/record/precedence.c src/record/precedence.h \
	src/record/record.c src/record/record.h \
	src/record/recorder.c src/record/recorder.h \
	src/record/sampling.c src/record/sampling.h \
	src/record/settings.h \
	src/record/shortlist_maker.c src/record/shortlist_maker.h \
	src/record/stacks.c src/record/stacks.h \
	src/record/status_line.c src/record/status_line.h \
	src/record/stops.c src/record/stops.h \
	src/record/target.c src/record/target.h \
	src/record/target_attached.c \
	src/record/target_launched.c \
	src/record/tasks.c src/record/tasks.h \
	src/record/tiers.c src/record/tiers.h \
	src/record/totals.c src/record/totals.h \
	src/record/trace_output.c src/record/trace_output.h \
	src/record/tracer.c src/record/tracer.h \
	src/record/wait_objects.c src/record/wait_objects.h \
	src/record/waits.c src/record/waits.h \
	src/record/watching.c src/record/watching.h

check_PROGRAMS += tests/unit/test_causes tests/unit/test_precedence
