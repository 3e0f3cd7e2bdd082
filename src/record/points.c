#include "record/points.h"

#include "record/image.h"
#include "record/recorder.h"

void points_init(struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	recorder->points.searches = xcalloc(settings->places.count + 1, sizeof(struct search));
	ARRAY_EACH(place, &settings->places)
		points_find(recorder, place->name, place->role != VISIT_PROGRESS);
}

void points_deinit(struct points *points)
{
	ARRAY_EACH(point, &points->all) {
		free((*point)->name);
		free(*point);
	}
	ARRAY_FREE(&points->all);
	ARRAY_FREE(&points->stale);
	ARRAY_FREE(&points->polled);
	ARRAY_FREE(&points->frozen);
	free(points->searches);
	trap_kit_deinit(&points->kit);
}

struct point *points_find(struct recorder *recorder, const char *name, bool is_scope)
{
	ARRAY_EACH(known, &recorder->points.all)
		if ((*known)->is_scope == is_scope && strcmp((*known)->name, name) == 0)
			return *known;
	struct point *point = NEW(struct point);
	*point = (struct point){.name = xstrdup(name),
				.is_scope = is_scope,
				.index = window_add_point(&recorder->experiments.window)};
	ARRAY_PUSH(&recorder->points.all, point);
	return point;
}

void points_armed(struct recorder *recorder, struct point *point, const struct image *image)
{
	point->armed_ns = point->armed_ns ?: recorder->now_ns;
	output_begin(recorder, image->facts.build_id);
}
