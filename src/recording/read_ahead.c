#include "recording/read_ahead.h"

#include <stdatomic.h>

#include "base/thread.h"

/* A parcel is worth a lock, and half a ring lasts longer than it takes to wake a thread. */
enum { PARCEL_EVENTS = 2048, RING_PARCELS = 8 };
/* A walker that yields fewer at once has had to search for them. */
enum { FEW_EVENTS = 8 };

/* An empty one ends its stream. */
struct parcel {
	size_t count;
	struct pdx_pt_event_data data; /* of its one CFE */
	struct pdx_pt_event events[PARCEL_EVENTS + PDX_PT_MOST_BATCH_EVENTS];
};

struct ring {
	struct pdx_pt_flow *flow;
	size_t filled, taken; /* the last one taken is still in use */
	bool ended;
	struct parcel parcels[RING_PARCELS];
};

struct pdx_read_ahead {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t has_parcel, has_room;
	atomic_bool awaited; /* the taker has nothing to do */
	bool stopped, exhausted;
	size_t count;
	struct ring rings[];
};

static size_t ready(const struct ring *ring)
{
	return ring->filled - ring->taken;
}

/* The ring with the least in hand; NULL if none has room. */
static struct ring *neediest(struct pdx_read_ahead *ahead)
{
	struct ring *found = NULL;

	for (struct ring *ring = ahead->rings; ring < ahead->rings + ahead->count; ring++)
		if (!ring->ended && ready(ring) < (found ? ready(found) : RING_PARCELS - 1))
			found = ring;
	return found;
}

/* Returns whether the batch had a CFE, whose data would not outlast it. */
static bool keep_data(struct parcel *parcel, size_t first)
{
	bool kept = false;

	for (size_t i = first; i < parcel->count; i++) {
		if (parcel->events[i].kind == PDX_PT_EVENT_CFE) {
			parcel->data = *parcel->events[i].data;
			parcel->events[i].data = &parcel->data;
			kept = true;
		}
	}
	return kept;
}

/* False if memory ran out. */
static bool fill(struct pdx_read_ahead *ahead, struct pdx_pt_flow *flow, struct parcel *parcel)
{
	struct pdx_pt_batch batch;
	struct pdx_error ignored;

	for (parcel->count = 0; parcel->count < PARCEL_EVENTS;) {
		if (pdx_pt_flow_next(flow, &batch, &ignored) != PDX_OK)
			return false;

		size_t first = parcel->count, count = (size_t)(batch.end - batch.next);

		memcpy(&parcel->events[first], batch.next, count * sizeof(*batch.next));
		parcel->count += count;
		if (!count || keep_data(parcel, first) ||
		    (count < FEW_EVENTS && atomic_load(&ahead->awaited)))
			break;
	}
	return true;
}

static void *walk(void *argument)
{
	struct pdx_read_ahead *ahead = argument;

	pthread_mutex_lock(&ahead->lock);
	while (!ahead->stopped && !ahead->exhausted) {
		struct ring *ring = neediest(ahead);

		if (!ring) {
			pthread_cond_wait(&ahead->has_room, &ahead->lock);
			continue;
		}

		struct parcel *parcel = &ring->parcels[ring->filled % RING_PARCELS];

		pthread_mutex_unlock(&ahead->lock);

		bool filled = fill(ahead, ring->flow, parcel);

		pthread_mutex_lock(&ahead->lock);
		ahead->exhausted = !filled;
		ring->ended = !parcel->count;
		ring->filled++;
		pthread_cond_signal(&ahead->has_parcel);
	}
	pthread_mutex_unlock(&ahead->lock);
	return NULL;
}

enum pdx_status pdx_read_ahead_next(struct pdx_read_ahead *ahead, size_t index,
				    struct pdx_pt_batch *batch, struct pdx_error *err)
{
	struct ring *ring = &ahead->rings[index];

	pthread_mutex_lock(&ahead->lock);
	while (!ready(ring) && !ahead->exhausted) {
		atomic_store(&ahead->awaited, true);
		pthread_cond_wait(&ahead->has_parcel, &ahead->lock);
	}
	atomic_store(&ahead->awaited, false);

	bool exhausted = ahead->exhausted;

	if (!exhausted) {
		const struct parcel *parcel = &ring->parcels[ring->taken++ % RING_PARCELS];

		*batch = (struct pdx_pt_batch){ parcel->events, parcel->events + parcel->count };
	}

	bool hungry = ready(ring) <= RING_PARCELS / 2;

	pthread_mutex_unlock(&ahead->lock);
	if (hungry)
		pthread_cond_signal(&ahead->has_room);
	return exhausted ? pdx_fail_memory(err) : PDX_OK;
}

static void free_ahead(struct pdx_read_ahead *ahead)
{
	for (size_t i = 0; i < ahead->count; i++)
		pdx_pt_flow_free(ahead->rings[i].flow);
	free(ahead);
}

struct pdx_read_ahead *pdx_read_ahead_start(const struct pdx_pt_flow_request *request,
					    const struct pdx_pt_stream *const *streams,
					    size_t count)
{
	struct pdx_read_ahead *ahead = calloc(1, sizeof(*ahead) + count * sizeof(ahead->rings[0]));
	struct pdx_error ignored;

	if (!ahead)
		return NULL;
	ahead->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	ahead->has_parcel = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	ahead->has_room = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	while (ahead->count < count && pdx_pt_flow_new(&ahead->rings[ahead->count].flow, request,
						       streams[ahead->count], &ignored) == PDX_OK)
		ahead->count++;
	if (ahead->count == count && pdx_thread_start(&ahead->thread, walk, ahead))
		return ahead;
	free_ahead(ahead);
	return NULL;
}

void pdx_read_ahead_stop(struct pdx_read_ahead *ahead)
{
	if (!ahead)
		return;
	pthread_mutex_lock(&ahead->lock);
	ahead->stopped = true;
	pthread_cond_signal(&ahead->has_room);
	pthread_mutex_unlock(&ahead->lock);
	pthread_join(ahead->thread, NULL);
	free_ahead(ahead);
}
