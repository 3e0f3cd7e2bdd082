#include "base/worker.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/table.h"

static struct job *take_first(struct job **list)
{
	struct job *job = *list;
	if (job)
		DL_DELETE(*list, job);
	return job;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	pthread_mutex_lock(&worker->lock);
	while (worker->waiting || !worker->ending) {
		struct job *job = take_first(&worker->waiting);
		if (!job) {
			pthread_cond_wait(&worker->changed, &worker->lock);
			continue;
		}
		pthread_mutex_unlock(&worker->lock);
		job->run(job);
		pthread_mutex_lock(&worker->lock);
		DL_APPEND(worker->done, job);
		if (!worker->waiting && worker->doorbell >= 0)
			eventfd_write(worker->doorbell, 1);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

struct error *worker_start(struct worker *worker, int doorbell)
{
	*worker = (struct worker){.lock = PTHREAD_MUTEX_INITIALIZER,
				  .changed = PTHREAD_COND_INITIALIZER,
				  .doorbell = doorbell};
	errno = pthread_create(&worker->thread, NULL, work, worker);
	worker->started = errno == 0;
	return worker->started ? NULL : error_errno(ERROR_SYSTEM, "cannot start a thread");
}

void worker_stop(struct worker *worker)
{
	if (!worker->started)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->ending = true;
	pthread_cond_signal(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);
	worker->started = false;
	worker_collect(worker);
}

static void do_now(struct job *job)
{
	job->run(job);
	job->finish(job);
}

void worker_submit(struct worker *worker, struct job *job)
{
	if (!worker->started) {
		do_now(job);
		return;
	}
	worker->pending++;
	pthread_mutex_lock(&worker->lock);
	DL_APPEND(worker->waiting, job);
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->changed);
}

void worker_do(struct worker *worker, struct job *job)
{
	if (worker->pending == 0)
		do_now(job);
	else
		worker_submit(worker, job);
}

void worker_collect(struct worker *worker)
{
	if (worker->pending == 0)
		return;
	pthread_mutex_lock(&worker->lock);
	struct job *done = TAKE(worker->done);
	pthread_mutex_unlock(&worker->lock);
	for (struct job *job; (job = take_first(&done));) {
		job->finish(job);
		worker->pending--;
	}
}
