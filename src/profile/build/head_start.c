#include "profile/build/head_start.h"

#include <stdatomic.h>

/* The first samples decide, and a binary is hot if it has a sixty-fourth of them. */
enum { DECIDING_SAMPLES = 1 << 11, HOT_SAMPLES = DECIDING_SAMPLES / 64 };
enum { LEAST_BYTES = 16 << 20 }; /* a shorter pass gains less than a further thread costs */

struct tally {
	uint32_t key; /* the binary */
	size_t samples;
	struct pdx_image *image;
};

struct pdx_head_start {
	struct pdx_consumer consumer;
	struct pdx_resolver *resolver;
	struct pdx_pool *pool;
	struct pdx_map tallies;
	size_t samples;
	PDX_VEC(struct tally) hot;
	atomic_bool pass_ended; /* naming opens what is left */
};

static enum pdx_status open_image(void *context, unsigned worker, size_t job, struct pdx_error *err)
{
	struct pdx_head_start *start = context;

	(void)worker, (void)err;
	if (!start->pass_ended)
		pdx_image_debug_problem(start->hot.items[job].image);
	return PDX_OK;
}

static int compare_tallies(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	return PDX_COMPARE(b->samples, a->samples);
}

static enum pdx_status open_hot_images(struct pdx_head_start *start, struct pdx_error *err)
{
	enum pdx_status status = PDX_OK;

	pdx_map_each (struct tally, tally, &start->tallies) {
		const struct pdx_binary *binary =
			pdx_resolver_binary_at(start->resolver, tally->key);

		tally->image = binary ? binary->image : NULL;
		if (tally->image && tally->samples >= HOT_SAMPLES &&
		    !pdx_vec_push(&start->hot, *tally))
			status = pdx_fail_memory(err);
	}
	pdx_vec_sort(&start->hot, compare_tallies);
	pdx_pool_start(start->pool, start->hot.count, open_image, start);
	return status;
}

static enum pdx_status take_samples(void *context, const struct pdx_samples *samples,
				    struct pdx_error *err)
{
	struct pdx_head_start *start = context;

	if (PDX_LIKELY(start->samples >= DECIDING_SAMPLES))
		return PDX_OK;
	for (size_t i = 0; i < samples->count; i++) {
		struct tally *tally =
			pdx_map_insert(&start->tallies, &samples->items[i].at.binary, NULL);

		if (!tally)
			return pdx_fail_memory(err);
		tally->samples++;
	}
	start->samples += samples->count;
	return start->samples >= DECIDING_SAMPLES ? open_hot_images(start, err) : PDX_OK;
}

static enum pdx_status end_pass(void *context, struct pdx_error *err)
{
	struct pdx_head_start *start = context;

	(void)err;
	start->pass_ended = true;
	return PDX_OK;
}

/* A filter on code could leave out the very binaries that were opened. */
static bool gains(const struct pdx_query *query, const struct pdx_recording *recording,
		  const struct pdx_consumer *consumers)
{
	for (const struct pdx_consumer *each = consumers; each; each = each->next)
		if (each->forks)
			return false;
	return query->threads > 1 && query->details & PDX_DETAIL_FRAMES &&
	       !pdx_filter_has_code(&query->filter) &&
	       pdx_capture_info(recording->capture)->size >= LEAST_BYTES;
}

enum pdx_status pdx_head_start_new(struct pdx_head_start **made, const struct pdx_query *query,
				   const struct pdx_recording *recording,
				   const struct pdx_consumer **consumers, struct pdx_error *err)
{
	if (!gains(query, recording, *consumers))
		return PDX_OK;

	struct pdx_head_start *start = *made = calloc(1, sizeof(*start));

	if (!start || !(start->pool = pdx_pool_new(query->threads)))
		return pdx_fail_memory(err);
	start->resolver = recording->resolver;
	start->tallies = PDX_MAP(struct tally);
	start->consumer = (struct pdx_consumer){ .next = *consumers,
						 .context = start,
						 .take_samples = take_samples,
						 .finish = end_pass };
	*consumers = &start->consumer;
	return PDX_OK;
}

void pdx_head_start_free(struct pdx_head_start *start)
{
	struct pdx_error none;

	if (!start)
		return;
	start->pass_ended = true;
	if (start->hot.count)
		pdx_pool_finish(start->pool, &none);
	pdx_pool_free(start->pool);
	pdx_map_fini(&start->tallies);
	pdx_vec_fini(&start->hot);
	free(start);
}
