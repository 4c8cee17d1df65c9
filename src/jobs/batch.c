#include "jobs/batch.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/draft.h"
#include "jobs/batch_binaries.h"
#include "profile/input.h"
#include "profile/query/gaps.h"
#include "profile/query/quantities.h"
#include "profile/store/saved.h"

struct job {
	size_t index; /* among the inputs */
	uint64_t stamp, size;
};

struct run {
	const struct pdx_batch *batch;
	struct job *jobs;
	uint64_t size; /* of all inputs */
	struct timespec start;
	pthread_mutex_t reporting;
};

/* The saved profile that an earlier run made of the same capture, with the same options. */
struct earlier {
	bool exists, current;
	struct pdx_profile profile;
	struct pdx_diagnostics diags;
};

static void earlier_fini(struct earlier *earlier)
{
	pdx_profile_fini(&earlier->profile);
	pdx_diagnostics_fini(&earlier->diags);
}

/* A capture gets its share of the threads, so that one large one does not finish alone. */
static unsigned threads_for(const struct run *run, const struct job *job)
{
	double share = run->size ? (double)job->size / (double)run->size : 0;

	return PDX_MIN((unsigned)(share * run->batch->threads) + 1, run->batch->threads);
}

static enum pdx_status count(const struct run *run, const struct job *job, struct pdx_query *query,
			     struct pdx_diagnostics *diags, struct pdx_error *err)
{
	const struct pdx_batch *batch = run->batch;
	const struct pdx_batch_input *found = &batch->inputs->list.items[job->index];
	/* It has no images of its own, since the whole batch shares them. */
	PDX_CLEANUP(pdx_input_fini)
	struct pdx_input input = { .path = found->name, .diags = diags };

	/* CPUs are kept all the same. Asking for them would only warn of captures without any. */
	*query = (struct pdx_query){ .filter = *batch->filter,
				     .details = PDX_SAVED_DETAILS & ~(unsigned)PDX_DETAIL_CPU,
				     .to_be_saved = true,
				     .all_events = true,
				     .without_gaps = true,
				     .engine = batch->engine,
				     .threads = threads_for(run, job) };
	if (found->error) {
		errno = found->error;
		return pdx_fail_errno(err, found->name, "search");
	}
	PDX_TRY(pdx_recording_open(&input.recording, found->archive ? found->archive : found->name,
				   batch->images, diags, err));
	/* Most bundles were packed from a file called perf.data, and they must stay apart. */
	input.recording->name = found->name;
	PDX_TRY(pdx_input_query(&input, query, err));
	return pdx_batch_list_jitdumps(&query->profile, input.recording, err);
}

static enum pdx_status judge(const struct pdx_batch *batch, struct pdx_profile *profile,
			     struct pdx_diagnostics *diags, struct pdx_error *err)
{
	PDX_TRY(pdx_profile_separate_quantities(profile, err));
	PDX_TRY(pdx_profile_diagnose_gaps(profile, PDX_SAVED_DETAILS, diags, err));
	PDX_TRY(pdx_diagnostics_status(diags, err));
	if (batch->strict && diags->partial)
		return pdx_fail(err, PDX_UNSUPPORTED, "the result is partial, and --strict is set");
	return PDX_OK;
}

/* One half of a saved stamp is for the capture and the options, and the other for the binaries. */
static uint64_t whole_stamp(const struct job *job, uint32_t of_binaries)
{
	return job->stamp << 32 | of_binaries;
}

static enum pdx_status recall(const struct run *run, const struct job *job, const char *path,
			      struct earlier *earlier, struct pdx_error *err)
{
	uint64_t stamp;
	uint32_t now;

	if (run->batch->force || !pdx_is_saved_profile(path))
		return PDX_OK;

	enum pdx_status status =
		pdx_saved_recall(path, &stamp, &earlier->profile, &earlier->diags, err);

	earlier->exists = status == PDX_OK && stamp == whole_stamp(job, (uint32_t)stamp);
	if (!earlier->exists)
		return status == PDX_NO_MEMORY ? status : PDX_OK;
	PDX_TRY(pdx_batch_binaries_stamp(&earlier->profile, run->batch->images, NULL, &now, err));
	earlier->current = !now || now == (uint32_t)stamp;
	return pdx_diagnostics_status(&earlier->diags, err);
}

/* An earlier profile stays current if the new one would know less of some binary. */
static enum pdx_status analyse(const struct run *run, const struct job *job, const char *path,
			       struct earlier *earlier, struct pdx_diagnostics *diags,
			       struct pdx_error *err)
{
	PDX_CLEANUP(pdx_query_fini) struct pdx_query query = { 0 };
	struct pdx_draft draft;
	uint32_t stamp;

	PDX_TRY(count(run, job, &query, diags, err));

	const char *lost =
		earlier->exists ? pdx_batch_lost_binary(&earlier->profile, &query.profile) : NULL;

	if (lost) {
		earlier->current = true;
		pdx_diagnose(&earlier->diags, PDX_SEVERITY_WARNING, PROFILE_KEPT, .subject = lost);
		return pdx_diagnostics_status(&earlier->diags, err);
	}
	PDX_TRY(pdx_batch_binaries_stamp(&query.profile, run->batch->images, &run->start, &stamp,
					 err));
	PDX_TRY(pdx_draft_open(&draft, path, err));

	/* Saved before it is judged: a view judges the part of the profile that it shows. */
	enum pdx_status status =
		pdx_saved_write(&query.profile, diags, whole_stamp(job, stamp), &draft.out, err);

	if (status == PDX_OK)
		status = judge(run->batch, &query.profile, diags, err);
	if (status == PDX_OK)
		status = pdx_draft_publish(&draft, err);
	pdx_draft_discard(&draft);
	return status;
}

/* The cache is never to blame for a failure: it is emptied for a second attempt, and for others. */
static enum pdx_status update(const struct run *run, const struct job *job, const char *path,
			      struct earlier *earlier, struct pdx_diagnostics *diags,
			      struct pdx_error *err)
{
	PDX_TRY(recall(run, job, path, earlier, err));
	if (earlier->current)
		return PDX_OK;

	enum pdx_status status = analyse(run, job, path, earlier, diags, err);

	if (status != PDX_NO_MEMORY || earlier->current ||
	    !pdx_images_drop_unused(run->batch->images))
		return status;
	pdx_diagnostics_fini(diags);
	*diags = (struct pdx_diagnostics){ 0 };
	status = analyse(run, job, path, earlier, diags, err);
	if (status == PDX_NO_MEMORY)
		pdx_images_drop_unused(run->batch->images);
	return status;
}

static enum pdx_status run_job(void *context, unsigned worker, size_t number, struct pdx_error *err)
{
	struct run *run = context;
	const struct pdx_batch *batch = run->batch;
	const struct job *job = &run->jobs[number];
	const struct pdx_batch_input *input = &batch->inputs->list.items[job->index];
	PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics diags = { 0 };
	PDX_CLEANUP(earlier_fini) struct earlier earlier = { 0 };
	struct pdx_batch_result result = { .index = job->index, .diags = &diags };
	struct pdx_error failure;
	char *path;

	(void)worker;
	if (asprintf(&path, "%s%s%s", batch->directory,
		     pdx_ends_with(batch->directory, "/") ? "" : "/", input->profile) < 0)
		return pdx_fail_memory(err);
	result.path = path;
	if (pdx_error_in_file(update(run, job, path, &earlier, &diags, &failure), input->name,
			      &failure) != PDX_OK) {
		result.outcome = PDX_BATCH_FAILED;
		result.error = &failure;
		if (access(path, F_OK) == 0)
			pdx_diagnose(&diags, PDX_SEVERITY_WARNING, STALE_PROFILE, .subject = path);
	} else if (earlier.current) {
		result.outcome = PDX_BATCH_CURRENT;
		result.diags = &earlier.diags;
	}
	pthread_mutex_lock(&run->reporting);
	batch->finished(batch->context, &result);
	pthread_mutex_unlock(&run->reporting);
	free(path);
	return PDX_OK;
}

/* Other shards may be creating the same directories. */
static enum pdx_status make_directory(const char *directory, struct pdx_error *err)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/", directory);
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(path, 0777) && errno != EEXIST && access(path, F_OK))
			return pdx_fail_errno(err, path, "create");
		*slash = '/';
	}
	return access(path, W_OK) ? pdx_fail_errno(err, directory, "write into it") : PDX_OK;
}

static int largest_first(const void *left, const void *right)
{
	const struct job *a = left, *b = right;

	return a->size != b->size ? PDX_COMPARE(b->size, a->size) : PDX_COMPARE(a->index, b->index);
}

enum pdx_status pdx_batch_run(const struct pdx_batch *batch, struct pdx_error *err)
{
	size_t count = batch->inputs->list.count;
	struct run run = { .batch = batch, .reporting = PTHREAD_MUTEX_INITIALIZER };

	clock_gettime(CLOCK_REALTIME, &run.start);
	PDX_TRY(make_directory(batch->directory, err));
	run.jobs = calloc(count + 1, sizeof(*run.jobs));
	if (!run.jobs)
		return pdx_fail_memory(err);

	enum pdx_status status = PDX_OK;

	/* Stamped before it is read, a capture that changes meanwhile is read again next time. */
	for (size_t i = 0; i < count && status == PDX_OK; i++) {
		struct job *job = &run.jobs[i];

		job->index = i;
		job->stamp = batch->stamp;
		status = pdx_batch_input_stamp(&batch->inputs->list.items[i], &job->stamp,
					       &job->size, err);
		run.size += job->size;
	}
	qsort(run.jobs, count, sizeof(*run.jobs), largest_first);
	if (status == PDX_OK)
		status = pdx_pool_run(batch->threads, count, run_job, &run, err);
	free(run.jobs);
	return status;
}
