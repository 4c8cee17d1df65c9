#include "pt/count/sink.h"

struct owner {
	uint32_t key; /* the request's class */
	int32_t cpu;  /* with `task`, it stands for the whole class */
	const struct pdx_task *task;
};

struct sum {
	struct sum_key {
		const struct pdx_binary *binary;
		uint64_t address;
		uint32_t owner;
		uint16_t bits, insn_count;
	} key;
	const uint8_t *lengths;
	uint64_t count;
};

struct edge_sum {
	struct edge_sum_key {
		const struct pdx_binary *from_binary, *to_binary;
		uint64_t from, to;
		uint32_t owner;
		uint16_t bits, kind;
	} key;
	uint64_t count;
};

static struct pdx_pt_totals no_totals(void)
{
	return (struct pdx_pt_totals){ PDX_MAP(struct sum), PDX_MAP(struct edge_sum), false };
}

static bool is_empty(const struct pdx_pt_totals *totals)
{
	return !totals->blocks.count && !totals->edges.count;
}

static void totals_fini(struct pdx_pt_totals *totals)
{
	pdx_map_fini(&totals->blocks);
	pdx_map_fini(&totals->edges);
}

static void add_sum(struct pdx_pt_totals *totals, const struct sum *more)
{
	struct sum *sum = pdx_map_insert(&totals->blocks, &more->key, NULL);

	totals->out_of_memory |= !sum;
	if (sum) {
		sum->lengths = more->lengths;
		sum->count += more->count;
	}
}

static void add_edge_sum(struct pdx_pt_totals *totals, const struct edge_sum *more)
{
	struct edge_sum *sum = pdx_map_insert(&totals->edges, &more->key, NULL);

	totals->out_of_memory |= !sum;
	if (sum)
		sum->count += more->count;
}

void pdx_pt_totals_add_block(struct pdx_pt_totals *totals, uint32_t owner,
			     const struct pdx_block *block, uint32_t insn_count, uint64_t count)
{
	struct sum_key key = { block->code->binary, block->address, owner,
			       (uint16_t)block->code->bits, (uint16_t)insn_count };

	add_sum(totals, &(struct sum){ key, block->lengths, count });
}

void pdx_pt_totals_add_edge(struct pdx_pt_totals *totals, uint32_t owner, struct pdx_code_edge edge,
			    uint64_t count)
{
	struct edge_sum_key key = { .from_binary = edge.from_binary,
				    .to_binary = edge.to_binary,
				    .from = edge.from,
				    .to = edge.to,
				    .owner = owner,
				    .bits = (uint16_t)edge.bits,
				    .kind = (uint16_t)edge.kind };

	add_edge_sum(totals, &(struct edge_sum){ key, count });
}

void pdx_pt_sink_init(struct pdx_pt_sink *sink, const struct pdx_pt_count_request *request)
{
	*sink = (struct pdx_pt_sink){ .request = request,
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .owners = PDX_MAP(struct owner),
				      .totals = no_totals() };
}

void pdx_pt_sink_fini(struct pdx_pt_sink *sink)
{
	free(sink->shared_blocks);
	pdx_map_fini(&sink->owners);
	totals_fini(&sink->totals);
}

static enum pdx_status find_owner(struct pdx_pt_sink *sink, const struct pdx_task *task,
				  int32_t cpu, uint32_t *owner, struct pdx_error *err)
{
	const struct pdx_pt_count_request *request = sink->request;
	uint32_t class = (uint32_t)sink->owners.count;

	if (request->classify)
		PDX_TRY(request->classify(request->context, task, cpu, &class, err));

	struct owner *entry = pdx_map_insert(&sink->owners, &class, NULL);

	if (!entry)
		return pdx_fail_memory(err);
	*entry = (struct owner){ class, cpu, task };
	*owner = pdx_map_index(&sink->owners, entry);
	return PDX_OK;
}

enum pdx_status pdx_pt_sink_owner(struct pdx_pt_sink *sink, const struct pdx_task *task,
				  int32_t cpu, uint32_t *owner, struct pdx_error *err)
{
	pthread_mutex_lock(&sink->lock);

	enum pdx_status status = find_owner(sink, task, cpu, owner, err);

	pthread_mutex_unlock(&sink->lock);
	return status;
}

static enum pdx_status hand_over(const struct pdx_pt_sink *sink, const struct pdx_pt_totals *totals,
				 struct pdx_error *err)
{
	const struct pdx_pt_count_request *request = sink->request;

	if (request->expect)
		PDX_TRY(request->expect(request->context, totals->blocks.count, err));
	pdx_map_each (struct sum, sum, &totals->blocks) {
		const struct owner *owner = pdx_map_at(&sink->owners, sum->key.owner);
		struct pdx_pt_count count = { .task = owner->task,
					      .cpu = owner->cpu,
					      .bits = sum->key.bits,
					      .binary = sum->key.binary,
					      .address = sum->key.address,
					      .count = sum->count,
					      .insn_count = sum->key.insn_count,
					      .lengths = sum->lengths };

		PDX_TRY(request->add(request->context, &count, err));
	}
	pdx_map_each (struct edge_sum, sum, &totals->edges) {
		const struct owner *owner = pdx_map_at(&sink->owners, sum->key.owner);
		struct pdx_pt_edge edge = { .task = owner->task,
					    .cpu = owner->cpu,
					    .bits = sum->key.bits,
					    .from_binary = sum->key.from_binary,
					    .to_binary = sum->key.to_binary,
					    .from = sum->key.from,
					    .to = sum->key.to,
					    .kind = (enum pdx_branch_kind)sum->key.kind,
					    .count = sum->count };

		PDX_TRY(request->add_edge(request->context, &edge, err));
	}
	return PDX_OK;
}

static enum pdx_status flush(struct pdx_pt_sink *sink, struct pdx_pt_totals totals,
			     struct pdx_error *err)
{
	pthread_mutex_lock(&sink->lock);

	enum pdx_status status =
		totals.out_of_memory ? pdx_fail_memory(err) : hand_over(sink, &totals, err);

	pthread_mutex_unlock(&sink->lock);
	totals_fini(&totals);
	return status;
}

struct pdx_pt_totals pdx_pt_sink_take(struct pdx_pt_sink *sink)
{
	pthread_mutex_lock(&sink->lock);

	struct pdx_pt_totals totals = sink->totals;

	sink->totals = no_totals();
	pthread_mutex_unlock(&sink->lock);
	return totals;
}

/* Puts the totals in the sink if it has none, and else takes its own. Returns those. */
static struct pdx_pt_totals put_or_take(struct pdx_pt_sink *sink,
					const struct pdx_pt_totals *totals)
{
	pthread_mutex_lock(&sink->lock);

	struct pdx_pt_totals found = sink->totals;

	sink->totals = is_empty(&found) ? *totals : no_totals();
	pthread_mutex_unlock(&sink->lock);
	return found;
}

enum pdx_status pdx_pt_sink_put(struct pdx_pt_sink *sink, struct pdx_pt_totals totals,
				struct pdx_error *err)
{
	while (!totals.out_of_memory &&
	       totals.blocks.count + totals.edges.count <= PDX_PT_MOST_SUMS) {
		struct pdx_pt_totals other = put_or_take(sink, &totals);

		if (is_empty(&other))
			return PDX_OK;
		pdx_map_each (struct sum, sum, &other.blocks)
			add_sum(&totals, sum);
		pdx_map_each (struct edge_sum, sum, &other.edges)
			add_edge_sum(&totals, sum);
		totals_fini(&other);
	}
	return flush(sink, totals, err);
}

enum pdx_status pdx_pt_sink_flush(struct pdx_pt_sink *sink, struct pdx_error *err)
{
	return flush(sink, pdx_pt_sink_take(sink), err);
}
