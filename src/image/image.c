#include "image/image.h"

struct space_job {
	struct job job;
	struct symbols *symbols;
	struct image *image;
	const struct image *parent;
	pid_t pid;
	struct mapping mapping;
};

void images_deinit(struct images *images)
{
	ARRAY_FREE(&images->stale);
	ARRAY_FREE(&images->polled);
}

static void finish_space_job(struct job *job)
{
	AUTO_FREE struct space_job *order = (struct space_job *)job;
	free((char *)order->mapping.path);
}

static void change_space(struct images *images, struct space_job job)
{
	job.job.finish = job.job.finish ?: finish_space_job;
	job.symbols = images->symbols;
	worker_do(images->reader, xmemdup(&job, sizeof job));
}

static void create_space(struct job *job)
{
	struct space_job *order = (struct space_job *)job;
	order->image->space = order->parent ? space_fork(order->parent->space, order->pid)
					    : space_create(order->symbols, order->pid);
}

static struct image *add_image(struct images *images, struct process *process,
			       const struct image *parent)
{
	struct image *image = process->image = NEW(struct image);
	*image = (struct image){
		.process = process,
		.lineage = parent ? parent->lineage : ++images->lineages,
		.traps = {.kit = images->trap_kit, .process = process},
		.fast_count = {.freezes = images->freezes,
			       .process = process,
			       .traps = &image->traps},
	};
	change_space(images, (struct space_job){.job.run = create_space,
						.image = image,
						.parent = parent,
						.pid = process_live_thread(process)});
	return image;
}

void images_begin(struct images *images, struct process *process)
{
	process->inspects_signals = false;
	add_image(images, process, NULL);
}

void images_fork(struct images *images, const struct image *parent, struct process *child)
{
	struct image *image = add_image(images, child, parent);
	image->facts = parent->facts;
	image->fresh = parent->fresh;
	ARRAY_EACH(placed, &parent->placed)
		ARRAY_PUSH(&image->placed, *placed);
	traps_fork(&parent->traps, &image->traps);
	images_set_stale(images, image, parent->stale || parent->scanning);

	/* A child of vfork has no counters of its own: it shares its parent's memory. */
	if (!parent->polled || proc_share_memory(process_live_thread(parent->process), child->pid))
		return;
	if (parent->markers)
		image->markers = markers_fork(parent->markers, child->pid);
	fast_count_fork(&parent->fast_count, &image->fast_count);
	images_start_polling(images, image);
}

static void destroy_space(struct job *job)
{
	space_destroy(((struct space_job *)job)->image->space);
}

static void free_image(struct job *job)
{
	AUTO_FREE struct space_job *order = (struct space_job *)job;
	ARRAY_FREE(&order->image->placed);
	free(order->image);
}

void images_end(struct images *images, struct process *process)
{
	struct image *image = TAKE(process->image);
	if (!image)
		return;
	fast_count_deinit(&image->fast_count);
	traps_deinit(&image->traps);
	markers_free(TAKE(image->markers));
	images_set_stale(images, image, false);
	ARRAY_REMOVE(&images->polled, image);
	image->process = NULL;
	change_space(images, (struct space_job){.job = {.run = destroy_space, .finish = free_image},
						.image = image});
}

static void map_in_space(struct job *job)
{
	struct space_job *order = (struct space_job *)job;
	space_map(order->image->space, &order->mapping);
}

void images_map(struct images *images, struct image *image, const struct mapping *mapping)
{
	struct space_job job = {.job.run = map_in_space, .image = image, .mapping = *mapping};
	job.mapping.path = xstrdup(mapping->path);
	change_space(images, job);
	if (mapping->inode != 0)
		images_set_stale(images, image, true);
}

static void tidy_symbols(struct job *job)
{
	symbols_tidy(((struct space_job *)job)->symbols);
}

void images_tidy(struct images *images, int64_t now_ns)
{
	if (now_ns < images->tidied_ns + SECOND)
		return;
	images->tidied_ns = now_ns;
	struct space_job job = {{.run = tidy_symbols, .finish = finish_space_job},
				.symbols = images->symbols};
	worker_submit(images->reader, xmemdup(&job, sizeof job));
}

void images_set_stale(struct images *images, struct image *image, bool stale)
{
	if (stale && !image->stale)
		ARRAY_PUSH(&images->stale, image);
	else if (!stale && image->stale)
		ARRAY_REMOVE(&images->stale, image);
	image->stale = stale;
}

void images_start_polling(struct images *images, struct image *image)
{
	if (!image->polled)
		ARRAY_PUSH(&images->polled, image);
	image->polled = true;
}

void images_poll(struct images *images)
{
	ARRAY_EACH(image, &images->polled) {
		if ((*image)->markers)
			marker_points_poll(images->marker_points, (*image)->markers);
		fast_count_poll(&(*image)->fast_count);
	}
}

bool images_need_every_tick(const struct images *images)
{
	ARRAY_EACH(image, &images->polled)
		if ((*image)->markers)
			return true;
	return images->stale.count > 0;
}

void image_use_thread(struct image *image, pid_t tid)
{
	if (image->markers)
		markers_use_thread(image->markers, tid);
	fast_count_use_thread(&image->fast_count, tid);
}

void image_withdraw(struct image *image)
{
	traps_withdraw(&image->traps);
	markers_close(TAKE(image->markers));
}
