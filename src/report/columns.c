#include "report/columns.h"

#include <locale.h>
#include <string.h>
#include <wchar.h>

#include "base/memory.h"
#include "base/text.h"

/* wcwidth knows nothing of Unicode in the C locale, which is the one that we run in. */
static int width_of_code(uint32_t code)
{
	static locale_t unicode;
	if (code < 0x80)
		return 1;
	if (!unicode)
		unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	locale_t before = uselocale(unicode);
	int width = wcwidth((wchar_t)code);
	uselocale(before);
	return width < 0 ? 2 : width;
}

struct span {
	int bytes, width;
};

/* The longest start of printable text that is within both limits. */
static struct span span_within(const char *text, size_t bytes, int width)
{
	struct span span = {0, 0};
	while ((size_t)span.bytes < bytes) {
		uint32_t code;
		int length = (int)utf8_decode(text + span.bytes, &code), next = width_of_code(code);
		if (span.width + next > width)
			break;
		span = (struct span){span.bytes + length, span.width + next};
	}
	return span;
}

int print_cut(FILE *out, const char *text, int width, enum cut cut)
{
	AUTO_FREE char *safe = text_printable(text);
	size_t length = strlen(safe);
	struct span all = span_within(safe, length, INT32_MAX / 2);
	if (all.width <= width) {
		fputs(safe, out);
		return all.width;
	}
	if (width < 4)
		return 0;
	if (cut == CUT_END) {
		struct span kept = span_within(safe, length, width - 3);
		fprintf(out, "%.*s...", kept.bytes, safe);
		return kept.width + 3;
	}
	/* One more column goes, in case a wide character straddles the cut. */
	struct span gone = span_within(safe, length, all.width - width + 4);
	fprintf(out, "...%s", safe + gone.bytes);
	return all.width - gone.width + 3;
}

void print_wrapped(FILE *out, const char *text, int column, int indent)
{
	AUTO_FREE char *safe = text_printable(text);
	for (const char *rest = safe; *rest; column = indent) {
		int bytes = span_within(rest, strlen(rest), PAGE_WIDTH - column).bytes;
		const char *space = rest[bytes] ? memrchr(rest, ' ', (size_t)bytes + 1) : NULL;
		if (space && space > rest)
			bytes = (int)(space - rest);
		fprintf(out, "%.*s", bytes, rest);
		rest += bytes;
		rest += strspn(rest, " ");
		if (*rest)
			fprintf(out, "\n%*s", indent, "");
	}
}
