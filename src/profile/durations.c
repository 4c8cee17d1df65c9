#include "profile/durations.h"

#include <string.h>

static bool is_slower(const struct pdx_timed_call *a, const struct pdx_timed_call *b)
{
	return a->duration != b->duration ? a->duration > b->duration : a->time < b->time;
}

static bool rank(struct pdx_durations *durations, const struct pdx_timed_call *call)
{
	size_t count = durations->slowest.count, at = count;

	while (at && is_slower(call, &durations->slowest.items[at - 1]))
		at--;
	if (at == PDX_MOST_SLOWEST_CALLS)
		return true;
	if (count < PDX_MOST_SLOWEST_CALLS && !pdx_vec_push(&durations->slowest, *call))
		return false;

	struct pdx_timed_call *place = &durations->slowest.items[at];

	memmove(place + 1, place, (durations->slowest.count - 1 - at) * sizeof(*place));
	*place = *call;
	return true;
}

/* A thread's calls do not overlap, so a second has room for at most 45,000 different lengths. */
bool pdx_durations_add(struct pdx_durations *durations, const struct pdx_timed_call *call)
{
	uint64_t on_cpu = call->duration - call->off_cpu;

	if (!durations->lengths.entry_size)
		durations->lengths = PDX_MAP(struct pdx_duration);

	struct pdx_duration *length = pdx_map_insert(&durations->lengths, &call->duration, NULL);

	if (!length)
		return false;
	length->calls++;
	if (call->off_cpu && !(length = pdx_map_insert(&durations->lengths, &on_cpu, NULL)))
		return false;
	length->calls_on_cpu++;
	durations->calls++;
	durations->total += call->duration;
	durations->off_cpu += call->off_cpu;
	return rank(durations, call);
}

static int compare_lengths(const void *left, const void *right)
{
	return PDX_COMPARE(((const struct pdx_duration *)left)->key,
			   ((const struct pdx_duration *)right)->key);
}

void pdx_durations_finish(struct pdx_durations *durations)
{
	if (durations->lengths.count)
		qsort(durations->lengths.entries, durations->lengths.count,
		      sizeof(struct pdx_duration), compare_lengths);
}

uint64_t pdx_durations_percentile(const struct pdx_durations *durations, unsigned percent,
				  bool on_cpu)
{
	uint64_t wanted = PDX_MAX((durations->calls * percent + 99) / 100, 1), passed = 0;

	pdx_map_each (struct pdx_duration, length, &durations->lengths) {
		passed += on_cpu ? length->calls_on_cpu : length->calls;
		if (passed >= wanted)
			return length->key;
	}
	return 0;
}

void pdx_durations_fini(struct pdx_durations *durations)
{
	pdx_map_fini(&durations->lengths);
	pdx_vec_fini(&durations->slowest);
}
