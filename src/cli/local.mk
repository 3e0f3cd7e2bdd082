libcoztrace_a_SOURCES += \
	src/cli/option_table.c src/cli/option_table.h
