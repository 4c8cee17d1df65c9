/*
 * What lies at a recorded address: the binary and the symbol, looked up once for each address of
 * each process. Not thread-safe.
 */
#ifndef PDX_RECORDING_ADDRESSES_H
#define PDX_RECORDING_ADDRESSES_H

#include "base/arena.h"
#include "base/map.h"
#include "locate/resolver.h"

struct pdx_spot {
	uint64_t ip;
	const void *space;
	uint64_t since, last; /* the times for which this holds, both included */
	void *memo;	      /* for the user: NULL at first; may point into the spots' arena */

	const struct pdx_binary *binary; /* NULL if nothing was mapped */
	uint64_t address;		 /* in the binary's image */
	const char *symbol;		 /* or NULL */
	uint64_t offset;		 /* from the symbol's start */
	enum { PDX_SPOT_UNJUDGED, PDX_SPOT_SELECTED, PDX_SPOT_REJECTED } verdict; /* of a filter */
};

enum { PDX_RECENT_SPOTS = 1 << 18, PDX_MOST_SPOT_BYTES = 64 << 20 };

/* Zeroed but for its resolver, it is empty. */
struct pdx_spots {
	struct pdx_resolver *resolver;
	struct pdx_arena arena;
	struct pdx_map all;
	struct pdx_spot *recent[PDX_RECENT_SPOTS];
};

/* Nothing is mapped for this task, not even the kernel. It stands for a guest's. */
extern const struct pdx_task pdx_unmapped_task;

struct pdx_spot *pdx_spots_look_up(struct pdx_spots *spots, const struct pdx_task *task,
				   uint64_t ip, uint64_t time);

static inline size_t pdx_spots_slot(uint64_t ip)
{
	return (ip ^ ip >> 18) % PDX_RECENT_SPOTS;
}

static inline const void *pdx_spots_space(const struct pdx_task *task)
{
	return task == &pdx_unmapped_task ? (const void *)task : task->space;
}

static inline bool pdx_spot_holds(const struct pdx_spot *spot, const struct pdx_task *task,
				  uint64_t ip, uint64_t time)
{
	return spot && spot->ip == ip && spot->space == pdx_spots_space(task) &&
	       time >= spot->since && time <= spot->last;
}

/* Lasts until the spots are trimmed. NULL only if memory ran out. */
static inline struct pdx_spot *pdx_spots_find(struct pdx_spots *spots, const struct pdx_task *task,
					      uint64_t ip, uint64_t time)
{
	struct pdx_spot *spot = spots->recent[pdx_spots_slot(ip)];

	if (PDX_LIKELY(pdx_spot_holds(spot, task, ip, time)))
		return spot;
	return pdx_spots_look_up(spots, task, ip, time);
}

/* Frees every spot, and leaves the set empty. */
void pdx_spots_fini(struct pdx_spots *spots);

/* Starts afresh if the spots have outgrown their limit. */
static inline void pdx_spots_trim(struct pdx_spots *spots)
{
	if (PDX_UNLIKELY(spots->arena.reserved > PDX_MOST_SPOT_BYTES))
		pdx_spots_fini(spots);
}

/* Whether both are in one function. A part that the compiler moved to NAME.cold counts. */
bool pdx_spots_share_function(const struct pdx_spot *a, const struct pdx_spot *b);

/* Whether a function starts here. */
bool pdx_spot_is_entry(const struct pdx_spot *spot);

#endif
