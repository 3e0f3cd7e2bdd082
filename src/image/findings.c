#include "image/findings.h"

#include "markers/markers.h"

void findings_deinit(struct findings *findings)
{
	ARRAY_EACH(finding, &findings->places) {
		ARRAY_EACH(prepared, &finding->patches)
			prepared_patch_deinit(prepared);
		ARRAY_FREE(&finding->patches);
		ARRAY_FREE(&finding->spots);
		error_free(finding->error);
	}
	ARRAY_FREE(&findings->places);
	ARRAY_FREE(&findings->marker_sections);
	ARRAY_FREE(&findings->coz_points);
	error_free(findings->fixed.error);
	error_free(findings->facts_error);
}

void findings_search(struct findings *findings, struct space *space)
{
	findings->facts_error = space_program(space, &findings->facts);
	if (findings->facts_error)
		return;
	ARRAY_EACH(finding, &findings->places) {
		if (finding->place)
			finding->error = space_find_place(space, finding->place, &finding->spots);
		for (size_t i = 0;
		     finding->wants_patches && !finding->error && i < finding->spots.count; i++)
			ARRAY_PUSH(&finding->patches,
				   fast_count_prepare(findings->tid, &finding->spots.items[i]));
	}
	if (findings->fixed.place)
		findings->fixed.error = space_find_site(
			space, findings->fixed.place, findings->by_function, &findings->fixed_site);
	space_find_sections(space, MARKERS_SECTION, &findings->marker_sections);
	if (findings->wants_coz_points)
		space_find_coz_points(space, &findings->coz_points);
}
