#include "export/html/activity.h"

enum { MOST_BINS = 4096 }; /* over the whole span */

static enum pdx_status add_to_bin(struct pdx_activity *activity, struct pdx_activity_key key,
				  uint64_t amount, struct pdx_error *err)
{
	if (!activity->latest || memcmp(&activity->latest->key, &key, sizeof(key)) != 0)
		activity->latest = pdx_map_insert(&activity->bins, &key, NULL);
	if (!activity->latest)
		return pdx_fail_memory(err);
	activity->latest->amount += amount;
	return PDX_OK;
}

/* Widens the span to hold these times, and the bins if need be. */
static enum pdx_status cover(struct pdx_activity *activity, uint64_t first, uint64_t last,
			     struct pdx_error *err)
{
	struct pdx_range *span = &activity->span;
	unsigned more = 0;

	if (!activity->bins.entry_size) {
		activity->bins = PDX_MAP(struct pdx_activity_bin);
		*span = (struct pdx_range){ first, last };
	}
	*span = (struct pdx_range){ PDX_MIN(span->first, first), PDX_MAX(span->last, last) };
	while ((span->last - span->first) >> (activity->shift + more) >= MOST_BINS)
		more++;
	if (!more)
		return PDX_OK;

	PDX_CLEANUP(pdx_map_fini) struct pdx_map narrow = activity->bins;

	activity->bins = PDX_MAP(struct pdx_activity_bin);
	activity->latest = NULL;
	activity->shift += more;
	pdx_map_each (struct pdx_activity_bin, bin, &narrow) {
		bin->key.number >>= more;
		PDX_TRY(add_to_bin(activity, bin->key, bin->amount, err));
	}
	return PDX_OK;
}

static enum pdx_status add_moment(struct pdx_activity *activity, int32_t source, int32_t tid,
				  uint64_t time, uint64_t amount, struct pdx_error *err)
{
	if (time == PDX_NO_TIME)
		return PDX_OK;
	PDX_TRY(cover(activity, time, time, err));
	return add_to_bin(activity,
			  (struct pdx_activity_key){ source, tid, time >> activity->shift }, amount,
			  err);
}

static enum pdx_status take_samples(void *activity, const struct pdx_samples *samples,
				    struct pdx_error *err)
{
	for (size_t i = 0; i < samples->count; i++)
		PDX_TRY(add_moment(activity, (int32_t)samples->record->event->index,
				   samples->task->tid, samples->items[i].time, 1, err));
	return PDX_OK;
}

static enum pdx_status take_instructions(void *activity, const struct pdx_task *task, uint64_t time,
					 uint64_t count, struct pdx_error *err)
{
	return add_moment(activity, PDX_ACTIVITY_TRACED, task->tid, time, count, err);
}

static enum pdx_status take_interval(void *context, const struct pdx_run_interval *interval,
				     struct pdx_error *err)
{
	struct pdx_activity *activity = context;

	PDX_TRY(cover(activity, interval->start, interval->end, err));

	int32_t source = interval->unknown ? PDX_ACTIVITY_UNKNOWN : PDX_ACTIVITY_ON_CPU;
	uint64_t width = UINT64_C(1) << activity->shift;

	for (uint64_t time = interval->start, length; time < interval->end; time += length) {
		length = PDX_MIN(width - time % width, interval->end - time);
		PDX_TRY(add_moment(activity, source, interval->tid, time, length, err));
	}
	return PDX_OK;
}

struct pdx_consumer pdx_activity_of_records(struct pdx_activity *activity)
{
	return (struct pdx_consumer){ .context = activity,
				      .take_samples = take_samples,
				      .take_interval = take_interval };
}

struct pdx_consumer pdx_activity_of_trace(struct pdx_activity *activity)
{
	return (struct pdx_consumer){ .context = activity, .take_instructions = take_instructions };
}

void pdx_activity_fini(struct pdx_activity *activity)
{
	pdx_map_fini(&activity->bins);
}
