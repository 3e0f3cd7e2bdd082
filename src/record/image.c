#include "record/image.h"

#include "record/freeze.h"
#include "record/recorder.h"
#include "record/scan.h"

struct space_job {
	struct job job;
	struct symbols *symbols;
	struct image *image;
	const struct image *parent;
	pid_t pid;
	struct mapping mapping;
};

static void finish_space_job(struct job *job)
{
	AUTO_FREE struct space_job *space_job = (struct space_job *)job;
	free((char *)space_job->mapping.path);
}

static void change_space(struct recorder *recorder, struct space_job job)
{
	job.job.finish = job.job.finish ?: finish_space_job;
	job.symbols = recorder->symbols;
	worker_do(&recorder->reader, xmemdup(&job, sizeof job));
}

static void create_space(struct job *job)
{
	struct space_job *order = (struct space_job *)job;
	order->image->space = order->parent ? space_fork(order->parent->space, order->pid)
					    : space_create(order->symbols, order->pid);
}

static struct image *add_image(struct recorder *recorder, struct process *process,
			       const struct image *parent)
{
	struct image *image = process->image = NEW(struct image);
	image->process = process;
	image->lineage = parent ? parent->lineage : ++recorder->tasks.lineages;
	image->placed = xcalloc(recorder->settings->places.count, sizeof *image->placed);
	change_space(recorder, (struct space_job){.job.run = create_space,
						  .image = image,
						  .parent = parent,
						  .pid = process_live_thread(process)});
	return image;
}

void image_begin(struct recorder *recorder, struct process *process)
{
	add_image(recorder, process, NULL);
}

void image_fork(struct recorder *recorder, const struct image *parent, struct process *child)
{
	struct image *image = add_image(recorder, child, parent);
	image->facts = parent->facts;
	image->fresh = parent->fresh;
	memcpy(image->placed, parent->placed,
	       recorder->settings->places.count * sizeof *image->placed);
	traps_fork(parent, image);
	polled_fork(recorder, parent, image);
	if (parent->stale || parent->scanning)
		scan_later(recorder, image);
}

static void destroy_space(struct job *job)
{
	space_destroy(((struct space_job *)job)->image->space);
}

static void free_image(struct job *job)
{
	AUTO_FREE struct space_job *order = (struct space_job *)job;
	free(order->image->placed);
	free(order->image);
}

void image_end(struct recorder *recorder, struct process *process)
{
	struct image *image = process->image;
	if (!image)
		return;
	freeze_cancel(recorder, image);
	scan_forget(recorder, image);
	traps_release(image);
	polled_release(recorder, image);
	process->image = NULL;
	image->process = NULL;
	change_space(recorder,
		     (struct space_job){.job = {.run = destroy_space, .finish = free_image},
					.image = image});
}

static void map_in_space(struct job *job)
{
	struct space_job *order = (struct space_job *)job;
	space_map(order->image->space, &order->mapping);
}

void image_map(struct recorder *recorder, struct image *image, const struct mapping *mapping)
{
	struct space_job job = {.job.run = map_in_space, .image = image, .mapping = *mapping};
	job.mapping.path = xstrdup(mapping->path);
	change_space(recorder, job);
	if (mapping->inode != 0)
		scan_later(recorder, image);
}
