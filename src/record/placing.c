#include "record/placing.h"

#include "base/message.h"
#include "markers/markers.h"
#include "record/freeze.h"
#include "record/recorder.h"

void findings_init(struct findings *findings, const struct recorder *recorder,
		   const struct image *image)
{
	const struct record_settings *settings = recorder->settings;
	*findings = (struct findings){
		.tid = process_live_thread(image->process),
		.fixed.place = recorder->points.fixed_site ? NULL : settings->fixed_line,
		.by_function = settings->by == BY_FUNCTION,
		.wants_coz_points = settings->places.count == 0 && !settings->end_to_end,
	};
	/* The ends of a scope need the time of each visit, which a counter does not give. */
	for (size_t i = 0; i < settings->places.count; i++) {
		const struct place_setting *place = &settings->places.items[i];
		ARRAY_PUSH(&findings->places,
			   (struct finding){.place = image->placed[i] ? NULL : place->place,
					    .wants_patches = settings->fast_count &&
							     place->role == VISIT_PROGRESS});
	}
}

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
				   prepare_patch(findings->tid, &finding->spots.items[i]));
	}
	if (findings->fixed.place)
		findings->fixed.error = space_find_site(
			space, findings->fixed.place, findings->by_function, &findings->fixed_site);
	space_find_sections(space, MARKERS_SECTION, &findings->marker_sections);
	if (findings->wants_coz_points)
		space_find_coz_points(space, &findings->coz_points);
}

/* A program with line tables knows best why it lacks a place; a shell on the way does not. */
static struct error *note_failure(struct search *search, struct finding *finding,
				  const struct image *image)
{
	if (finding->error->kind != ERROR_NOT_FOUND) {
		bool told = search->reported;
		search->reported = true;
		return told ? NULL : TAKE(finding->error);
	}
	if (!search->error || image->facts.has_lines || image->facts.has_symbols) {
		error_free(search->error);
		search->error = TAKE(finding->error);
	}
	return NULL;
}

static size_t traps_needed(const struct finding *finding)
{
	size_t count = finding->place && !finding->error ? finding->spots.count : 0;
	ARRAY_EACH(prepared, &finding->patches)
		count -= prepared->patch != NULL;
	return count;
}

static struct error *check_room(struct recorder *recorder, const struct image *image,
				const struct findings *findings)
{
	size_t needed = 0;
	const struct finding *widest = findings->places.items;
	ARRAY_EACH(finding, &findings->places) {
		needed += traps_needed(finding);
		if (traps_needed(finding) >= traps_needed(widest))
			widest = finding;
	}
	size_t room = needed ? traps_room(recorder, image) : 0;
	if (needed <= room)
		return NULL;
	return error_remedy(
		error_new(ERROR_LIMIT,
			  "the places take %zu addresses, and there are breakpoints for %zu",
			  needed, room),
		"drop %s, which takes %zu; or use --fast-count, or run as root for uprobes",
		widest->place, traps_needed(widest));
}

static const char *role_name(enum visit_role role)
{
	return role == VISIT_PROGRESS ? "progress point"
	       : role == VISIT_BEGIN  ? "begin of"
				      : "end of";
}

static struct error *count_place(struct recorder *recorder, struct image *image,
				 const struct place_setting *place, struct finding *finding,
				 bool announce)
{
	struct point *point = points_find(recorder, place->name, place->role != VISIT_PROGRESS);
	for (size_t i = 0; i < finding->spots.count; i++) {
		const struct spot *spot = &finding->spots.items[i];
		struct prepared_patch *prepared =
			finding->wants_patches ? &finding->patches.items[i] : NULL;
		bool patched = prepared && prepared->patch;
		if (patched)
			freeze_install(recorder, image, TAKE(prepared->patch), spot, point);
		else
			TRY(trap_set(recorder, image, spot, point, place->role, NULL));
		if (!announce)
			continue;
		/* Only now: the first trap takes a while to set, and a script may act on this line.
		 */
		say("%s %s: %s", role_name(place->role), point->name, spot->description);
		if (!patched && recorder->settings->fast_count)
			say_warning("--fast-count cannot take %s, so it gets a breakpoint: %s",
				    spot->description,
				    prepared ? prepared->refusal->cause
					     : "a scope needs the time of each visit");
	}
	points_armed(recorder, point, image);
	return NULL;
}

static struct error *apply_place(struct recorder *recorder, struct image *image, size_t index,
				 struct finding *finding)
{
	struct search *search = &recorder->points.searches[index];
	if (!finding->place || image->placed[index])
		return NULL;
	image->placed[index] = !finding->error || finding->error->kind != ERROR_NOT_FOUND;
	if (finding->error)
		return note_failure(search, finding, image);
	bool announce = !search->found;
	search->found = true;
	return count_place(recorder, image, &recorder->settings->places.items[index], finding,
			   announce);
}

static struct error *apply_fixed_line(struct recorder *recorder, const struct image *image,
				      struct findings *findings)
{
	struct search *search = &recorder->points.searches[findings->places.count];
	if (findings->fixed.error)
		return note_failure(search, &findings->fixed, image);
	if (findings->fixed.place) {
		recorder->points.fixed_site = findings->fixed_site;
		search->found = true;
	}
	return NULL;
}

static struct error *apply_coz_points(struct recorder *recorder, struct image *image,
				      const struct coz_points *found)
{
	static const enum visit_role roles[] = {[COZ_POINT_THROUGHPUT] = VISIT_PROGRESS,
						[COZ_POINT_BEGIN] = VISIT_BEGIN,
						[COZ_POINT_END] = VISIT_END};
	ARRAY_EACH(coz, found) {
		if (traps_cover(image, coz->spot.address))
			continue;
		enum visit_role role = roles[coz->kind];
		struct point *point = points_find(recorder, coz->name, role != VISIT_PROGRESS);
		if (traps_room(recorder, image) == 0) {
			output_notice(
				recorder, "uncounted-point",
				"there is no breakpoint left for coz.h's point %s; choose among "
				"them with --progress, or run as root",
				coz->name);
			break;
		}
		TRY(trap_set(recorder, image, &coz->spot, point, role, NULL));
		if (!point->armed_ns || role == VISIT_END)
			say("%s %s, from coz.h: %s", role_name(role), point->name,
			    coz->spot.description);
		points_armed(recorder, point, image);
	}
	return NULL;
}

struct error *placing_apply(struct recorder *recorder, struct image *image,
			    struct findings *findings)
{
	if (findings->facts_error)
		return image->retries++ ? NULL : TAKE(findings->facts_error);
	image->facts = findings->facts;
	recorder->samples.saw_line_tables |= image->facts.has_lines;
	output_note_build(recorder, image->facts.build_id);

	struct error *error = check_room(recorder, image, findings);
	for (size_t i = 0; i < findings->places.count; i++) {
		if (error)
			image->placed[i] = true;
		else
			error = apply_place(recorder, image, i, &findings->places.items[i]);
	}
	ARRAY_EACH(section, &findings->marker_sections)
		findings->try_again |= !polled_add_markers(recorder, image, *section);
	return error ?: apply_fixed_line(recorder, image, findings)
			?: apply_coz_points(recorder, image, &findings->coz_points);
}

bool placing_is_incomplete(const struct recorder *recorder, const struct image *image)
{
	for (size_t i = 0; i < recorder->settings->places.count; i++)
		if (!image->placed[i])
			return true;
	/* With no place given, the libraries may hold markers, or the only line tables. */
	return (recorder->settings->fixed_line && !recorder->points.fixed_site) ||
	       (recorder->settings->places.count == 0 && !recorder->points.has_begun);
}

struct error *placing_check(struct recorder *recorder, bool may_come_later)
{
	for (size_t i = 0; i <= recorder->settings->places.count; i++) {
		struct search *search = &recorder->points.searches[i];
		if (search->found || !search->error)
			continue;
		if (!may_come_later)
			return TAKE(search->error);
		say("%s\nstill looking for it, in the programs and libraries that come later",
		    search->error->cause);
	}
	return NULL;
}

void placing_report_missing(struct recorder *recorder)
{
	for (size_t i = 0; i <= recorder->settings->places.count; i++) {
		struct search *search = &recorder->points.searches[i];
		AUTO_ERROR struct error *error = TAKE(search->error);
		if (error && !search->found && !recorder->failure)
			say_error_as_warning(error);
	}
}
