libcoztrace_a_SOURCES += \
	src/report/columns.c src/report/columns.h \
	src/report/document.c src/report/document.h \
	src/report/csv.c src/report/html.c src/report/runs.c src/report/terminal.c \
	src/report/page.h src/report/report.h \
	src/report/source.c src/report/source.h \
	src/report/wording.c src/report/wording.h

page_parts = $(srcdir)/src/report/page.html $(srcdir)/src/report/page.css $(srcdir)/src/report/page.js
EXTRA_DIST += $(page_parts)
nodist_libcoztrace_a_SOURCES = report_page.c
CLEANFILES += report_page.c

report_page.c: $(page_parts)
	$(AM_V_GEN){ \
		echo '#include "report/page.h"'; \
		echo 'const unsigned char report_page[] = {'; \
		sed -e '/\* page.css \*/r $(srcdir)/src/report/page.css' \
			-e '/\* page.js \*/r $(srcdir)/src/report/page.js' \
			$(srcdir)/src/report/page.html | od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'; \
		echo '0};'; \
	} >$@.tmp && mv $@.tmp $@
