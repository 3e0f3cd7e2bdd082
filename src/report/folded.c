/* Stacks in the form that flame graph tools read. A weight is a self slope in millionths. */
#include "base/text.h"
#include "report/report.h"

void report_folded(FILE *out, const struct analysis *analysis)
{
	ARRAY_EACH(result, &analysis->results) {
		double weight = round(1e6 * result->self_slope);
		if (result->point != analysis->results.items[0].point || !(weight > 0))
			continue;
		AUTO_FREE char *path = result_location(result), *safe = text_printable(path);
		fprintf(out, "%s %.0f\n", safe, weight);
	}
}
