#include "record/target.h"

struct error *target_begin(struct target *target, bool places_may_come_later)
{
	struct placing *placing = target->scans->placing;
	TRY(placing_check(placing, places_may_come_later));
	target->output->startup.fixed_site =
		placing->fixed_site ? placing->fixed_site->location : NULL;
	if (placing->points->build_id)
		output_begin(target->output, placing->points->build_id);
	return output_flush_start(target->output);
}
