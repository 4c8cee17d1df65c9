#include "profile/journal/absences.h"

#include "profile/query/waits.h"

static enum pdx_status take_wait(void *context, const struct pdx_wait_interval *wait,
				 struct pdx_error *err)
{
	struct pdx_absences *absences = context;

	return pdx_vec_push(&absences->waits, *wait) ? PDX_OK : pdx_fail_memory(err);
}

static int compare_waits(const void *left, const void *right)
{
	const struct pdx_wait_interval *a = left, *b = right;
	int order = PDX_COMPARE(a->tid, b->tid);

	order = order ? order : PDX_COMPARE(a->start, b->start);
	return order ? order : PDX_COMPARE(a->end, b->end);
}

enum pdx_status pdx_absences_read(struct pdx_absences *absences, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_schedule_fini)
	struct pdx_schedule schedule = { .watcher = { take_wait, absences } };
	struct pdx_recording *recording = absences->drain->states->counter->recording;
	struct pdx_filter everything = { 0 };
	struct pdx_stream *stream;

	PDX_TRY(pdx_stream_open(&stream, recording, &everything, err));

	enum pdx_status status =
		pdx_stream_run(stream, &(struct pdx_consumer){ .schedule = &schedule }, err);

	pdx_stream_close(stream);
	absences->has_switches = schedule.by_records || schedule.by_tracepoint;
	pdx_vec_sort(&absences->waits, compare_waits);
	return status;
}

static size_t first_wait(const struct pdx_absences *absences, int32_t tid)
{
	size_t low = 0, high = absences->waits.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (absences->waits.items[middle].tid < tid)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The thread's next wait, if it starts before a time. */
static const struct pdx_wait_interval *next_wait(const struct pdx_absences *absences,
						 struct pdx_absence *absence, uint64_t time)
{
	if (absence->next_wait == absences->waits.count)
		return NULL;

	const struct pdx_wait_interval *wait = &absences->waits.items[absence->next_wait];

	if (wait->tid != absence->tid || wait->start >= time)
		return NULL;
	absence->next_wait++;
	return wait;
}

/* A wait counts whole, though a trace of the kernel overlaps its ends. */
static enum pdx_status count_wait(struct pdx_absences *absences, const struct pdx_absence *absence,
				  const struct pdx_wait_interval *wait, struct pdx_error *err)
{
	struct pdx_position position =
		absence->placed ? absence->position
				: (struct pdx_position){ .context = absence->position.context };
	struct pdx_amount amount;

	if (position.context == PDX_FILTERED_OUT ||
	    !pdx_wait_is_counted(&absences->gaps, wait, absences->times, &amount))
		return PDX_OK;
	if (!absence->placed)
		pdx_amount_add(&absences->unplaced, amount);
	return pdx_drain_charge(absences->drain, position, PDX_QUANTITY_WAITS, wait->wait, amount,
				err);
}

enum pdx_status pdx_absence_end(struct pdx_absences *absences, struct pdx_absence *absence,
				uint32_t context, uint64_t time, struct pdx_error *err)
{
	uint64_t start = absence->placed ? PDX_MIN(absence->time, time) : time;
	uint64_t on_cpu = pdx_selected_time(absences->times, start, time);

	if (!absence->seen) {
		absence->next_wait = first_wait(absences, absence->tid);
		absence->position.context = context;
	}
	absence->seen = true;
	absence->doubtful = false;
	for (const struct pdx_wait_interval *wait; (wait = next_wait(absences, absence, time));) {
		uint64_t from = PDX_MAX(wait->start, start),
			 to = PDX_MAX(PDX_MIN(wait->end, time), from);

		on_cpu -= PDX_MIN(on_cpu, pdx_selected_time(absences->times, from, to));
		absence->off_cpu += to - from;
		absence->doubtful |=
			wait->bounds == PDX_WAIT_NO_RETURN || wait->bounds == PDX_WAIT_OVER_LOSS;
		PDX_TRY(count_wait(absences, absence, wait, err));
	}
	/* The idle task, and a thread that is not known, have no waits to take away. */
	if (!on_cpu || absence->tid <= 0 || absence->position.context == PDX_FILTERED_OUT)
		return PDX_OK;
	if (absences->has_switches)
		return pdx_drain_charge(absences->drain, absence->position, PDX_QUANTITY_TIME,
					PDX_WAIT_UNTOLD, (struct pdx_amount){ 0, on_cpu }, err);
	absences->untold = pdx_saturating_add(absences->untold, on_cpu);
	return PDX_OK;
}

enum pdx_status pdx_absence_finish(struct pdx_absences *absences, struct pdx_absence *absence,
				   struct pdx_error *err)
{
	for (const struct pdx_wait_interval *wait;
	     absence->seen && (wait = next_wait(absences, absence, UINT64_MAX));)
		PDX_TRY(count_wait(absences, absence, wait, err));
	return PDX_OK;
}
