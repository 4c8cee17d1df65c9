#include "analysis/comm/traffic.h"

enum { FIRST_TIDY = 1 << 16 };

struct pair {
	struct pair_key {
		uint32_t writer, reader;
	} key;
	uint64_t bytes;
};

/* What one unsettled endpoint has read. */
struct reader {
	uint32_t key;
	struct pdx_map sources;
};

struct source {
	uint32_t key; /* the writer */
	uint64_t bytes;
};

void pdx_traffic_init(struct pdx_traffic *traffic, bool by_reader)
{
	*traffic = (struct pdx_traffic){ .endpoints = PDX_MAP(struct pdx_endpoint),
					 .pairs = PDX_MAP(struct pair),
					 .readers = PDX_MAP(struct reader),
					 .compact_at = FIRST_TIDY,
					 .by_reader = by_reader };
}

void pdx_traffic_fini(struct pdx_traffic *traffic)
{
	pdx_map_each (struct reader, reader, &traffic->readers)
		pdx_map_fini(&reader->sources);
	pdx_map_fini(&traffic->readers);
	pdx_map_fini(&traffic->pairs);
	pdx_map_fini(&traffic->endpoints);
}

enum pdx_status pdx_traffic_endpoint(struct pdx_traffic *traffic, struct pdx_endpoint_key key,
				     uint32_t *endpoint, struct pdx_error *err)
{
	bool added;
	struct pdx_endpoint *entry = pdx_map_insert(&traffic->endpoints, &key, &added);

	if (!entry)
		return pdx_fail_memory(err);
	*endpoint = (uint32_t)(entry - pdx_endpoint_at(traffic, 0));
	if (added)
		entry->into = *endpoint;
	return PDX_OK;
}

/* The endpoint that gets this one's traffic. Halves the path on the way. */
static uint32_t follow(struct pdx_traffic *traffic, uint32_t endpoint)
{
	struct pdx_endpoint *all = pdx_endpoint_at(traffic, 0);

	while (all[endpoint].into != endpoint) {
		all[endpoint].into = all[all[endpoint].into].into;
		endpoint = all[endpoint].into;
	}
	return endpoint;
}

static bool add_pair(struct pdx_map *pairs, struct pair_key key, uint64_t bytes)
{
	struct pair *pair = pdx_map_insert(pairs, &key, NULL);

	if (pair)
		pair->bytes += bytes;
	return pair;
}

/* Joins the pairs that folds have made equal, so that folded calls cost no pairs for long. */
static bool compact(struct pdx_traffic *traffic)
{
	struct pdx_map *pairs = &traffic->pairs;

	/* Backwards, since a removal moves the last entry, and an insertion appends. */
	for (size_t i = traffic->folds ? pairs->count : 0; i--;) {
		struct pair old = *(struct pair *)pdx_map_at(pairs, i);
		struct pair_key key = { follow(traffic, old.key.writer),
					follow(traffic, old.key.reader) };

		if (key.writer == old.key.writer && key.reader == old.key.reader)
			continue;
		pdx_map_remove(pairs, &old.key);
		if (key.writer != key.reader && !add_pair(pairs, key, old.bytes))
			return false;
	}
	traffic->folds = 0;
	traffic->compact_at = PDX_MAX((size_t)FIRST_TIDY, 2 * pairs->count);
	return true;
}

static struct pdx_map *sources_of(struct pdx_traffic *traffic, uint32_t endpoint)
{
	bool added;
	struct reader *reader = pdx_map_insert(&traffic->readers, &endpoint, &added);

	if (reader && added)
		reader->sources = PDX_MAP(struct source);
	return reader ? &reader->sources : NULL;
}

static bool add_source(struct pdx_map *sources, uint32_t writer, uint64_t bytes)
{
	struct source *source = sources ? pdx_map_insert(sources, &writer, NULL) : NULL;

	if (source)
		source->bytes += bytes;
	return source;
}

enum pdx_status pdx_traffic_add(struct pdx_traffic *traffic, uint32_t writer, uint32_t reader,
				uint64_t bytes, struct pdx_error *err)
{
	struct pair_key key = { follow(traffic, writer), follow(traffic, reader) };

	if (key.writer == key.reader)
		return PDX_OK;
	if (!add_pair(&traffic->pairs, key, bytes) ||
	    (traffic->pairs.count >= traffic->compact_at && !compact(traffic)))
		return pdx_fail_memory(err);
	if (traffic->by_reader && bytes && !pdx_endpoint_at(traffic, key.reader)->settled &&
	    !add_source(sources_of(traffic, key.reader), key.writer, bytes))
		return pdx_fail_memory(err);
	return PDX_OK;
}

/* The caller frees the result. */
static struct pdx_map take_sources(struct pdx_traffic *traffic, uint32_t endpoint)
{
	const struct reader *reader = pdx_map_find(&traffic->readers, &endpoint);
	struct pdx_map sources = reader ? reader->sources : PDX_MAP(struct source);

	if (reader)
		pdx_map_remove(&traffic->readers, &endpoint);
	return sources;
}

/* Copies the smaller set into the larger, which keeps deep recursion from being quadratic. */
static bool pass_sources(struct pdx_traffic *traffic, struct pdx_map *given, uint32_t heir)
{
	if (!given->count || pdx_endpoint_at(traffic, heir)->settled)
		return true;

	struct pdx_map *kept = sources_of(traffic, heir);

	if (!kept)
		return false;
	if (kept->count < given->count) {
		struct pdx_map smaller = *kept;

		*kept = *given;
		*given = smaller;
	}
	pdx_map_each (struct source, source, given)
		if (!add_source(kept, follow(traffic, source->key), source->bytes))
			return false;
	return true;
}

enum pdx_status pdx_traffic_fold(struct pdx_traffic *traffic, uint32_t endpoint, uint32_t into,
				 struct pdx_error *err)
{
	uint32_t heir = follow(traffic, into);

	if (pdx_endpoint_at(traffic, endpoint)->into != endpoint || heir == endpoint)
		return PDX_OK;
	pdx_endpoint_at(traffic, endpoint)->into = heir;
	traffic->folds++;
	if (!traffic->by_reader)
		return PDX_OK;

	struct pdx_map sources = take_sources(traffic, endpoint);
	bool passed = pass_sources(traffic, &sources, heir);

	pdx_map_fini(&sources);
	return passed ? PDX_OK : pdx_fail_memory(err);
}

bool pdx_traffic_reads_less(struct pdx_traffic *traffic, uint32_t endpoint, uint32_t caller,
			    uint64_t limit)
{
	struct reader *reader = pdx_map_find(&traffic->readers, &endpoint);
	uint64_t bytes = 0;

	caller = follow(traffic, caller);
	for (size_t i = reader ? reader->sources.count : 0; bytes < limit && i--;) {
		struct source source = *(struct source *)pdx_map_at(&reader->sources, i);
		uint32_t writer = follow(traffic, source.key);

		if (writer == endpoint)
			pdx_map_remove(&reader->sources, &source.key);
		else if (writer != caller)
			bytes += source.bytes;
	}
	return bytes < limit;
}

void pdx_traffic_settle(struct pdx_traffic *traffic, uint32_t endpoint)
{
	struct pdx_map sources = take_sources(traffic, endpoint);

	pdx_map_fini(&sources);
	pdx_endpoint_at(traffic, endpoint)->settled = true;
}

static int compare_endpoints(const void *left, const void *right, void *context)
{
	const struct pdx_endpoint_key *a = &pdx_endpoint_at(context, *(const uint32_t *)left)->key;
	const struct pdx_endpoint_key *b = &pdx_endpoint_at(context, *(const uint32_t *)right)->key;

	if (a->thread != b->thread)
		return PDX_COMPARE(a->thread, b->thread);
	return a->kind != b->kind ? PDX_COMPARE(a->kind, b->kind)
				  : PDX_COMPARE(a->number, b->number);
}

static int compare_flows(const void *left, const void *right)
{
	const struct pdx_comm_flow *a = left, *b = right;

	return a->writer != b->writer ? PDX_COMPARE(a->writer, b->writer)
				      : PDX_COMPARE(a->reader, b->reader);
}

static struct pdx_comm_group group_of(const struct pdx_endpoint *endpoint, unsigned by)
{
	bool numbered = by & (PDX_BY_CALL | PDX_BY_REGION | PDX_BY_SLICE) &&
			endpoint->key.kind != PDX_ENDPOINT_FRAME;

	return (struct pdx_comm_group){ .number = numbered ? endpoint->key.number : 0,
					.function = endpoint->function,
					.thread = endpoint->key.thread & 0xffffff,
					.by = by & 0xff };
}

/* Makes a group of each endpoint that has a flow, in order, and leaves its index in `into`. */
static bool list_groups(struct pdx_traffic *traffic, struct pdx_comm_report *comm)
{
	PDX_VEC(uint32_t) used = { 0 };
	bool enough = true;

	pdx_vec_each (flow, &comm->flows) {
		pdx_endpoint_at(traffic, flow->writer)->into = PDX_NO_ENDPOINT;
		pdx_endpoint_at(traffic, flow->reader)->into = PDX_NO_ENDPOINT;
	}
	for (uint32_t i = 0; enough && i < traffic->endpoints.count; i++)
		enough = pdx_endpoint_at(traffic, i)->into != PDX_NO_ENDPOINT ||
			 pdx_vec_push(&used, i);
	enough = enough && pdx_vec_reserve(&comm->groups, used.count);
	if (enough && used.count) {
		qsort_r(used.items, used.count, sizeof(*used.items), compare_endpoints, traffic);
		pdx_vec_each (index, &used) {
			struct pdx_endpoint *endpoint = pdx_endpoint_at(traffic, *index);

			endpoint->into = (uint32_t)comm->groups.count;
			comm->groups.items[comm->groups.count++] = group_of(endpoint, comm->by);
		}
	}
	pdx_vec_fini(&used);
	return enough;
}

enum pdx_status pdx_traffic_finish(struct pdx_traffic *traffic, struct pdx_comm_report *comm,
				   struct pdx_error *err)
{
	if (!compact(traffic) || !pdx_vec_reserve(&comm->flows, traffic->pairs.count))
		return pdx_fail_memory(err);
	pdx_map_each (struct pair, pair, &traffic->pairs) {
		comm->flows.items[comm->flows.count++] =
			(struct pdx_comm_flow){ pair->key.writer, pair->key.reader, pair->bytes };
		comm->bytes_between += pair->bytes;
	}
	pdx_map_fini(&traffic->pairs);
	if (!list_groups(traffic, comm))
		return pdx_fail_memory(err);
	pdx_vec_each (flow, &comm->flows) {
		flow->writer = pdx_endpoint_at(traffic, flow->writer)->into;
		flow->reader = pdx_endpoint_at(traffic, flow->reader)->into;
	}
	pdx_map_fini(&traffic->endpoints);
	pdx_vec_sort(&comm->flows, compare_flows);
	return PDX_OK;
}

static int compare_sizes(const void *left, const void *right)
{
	const struct pdx_comm_flow *a = left, *b = right;

	return a->bytes != b->bytes ? PDX_COMPARE(b->bytes, a->bytes) : compare_flows(a, b);
}

void pdx_comm_sort_by_size(struct pdx_comm_report *comm)
{
	pdx_vec_sort(&comm->flows, compare_sizes);
}
