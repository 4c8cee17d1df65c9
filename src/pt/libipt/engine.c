/*
 * The reference engine: libipt's instruction decoder follows the flow, with neither Zydis nor the
 * block graph. Zydis only names the kind of an edge. After an error it waits for the next PSB.
 */
#include <intel-pt.h>

#include "pt/libipt/plain_trace.h"
#include "pt/regions.h"

enum { MOST_SUMS = 1 << 19 };
/* libipt would follow a loop of direct jumps for ever. No real code runs this long without a
 * packet. */
enum { MOST_INSNS_WITHOUT_PACKET = 1 << 20 };

struct insn_sum {
	struct insn_key {
		const struct pdx_task *task;
		const struct pdx_binary *binary;
		uint64_t address;
		int32_t cpu;
		uint32_t bits;
	} key;
	uint64_t count;
};

struct edge_sum {
	struct edge_key {
		struct insn_key from;
		const struct pdx_binary *to_binary;
		uint64_t to, kind;
	} key;
	uint64_t count;
};

struct reference {
	struct pdx_pt_sink *sink;
	struct pdx_pt_damage *damage;
	struct pdx_map sums, edges;
	struct pdx_pt_regions regions;
	int32_t cpu;
	struct pdx_pt_mark mark;
	uint64_t mark_number;

	/* The code that was read last. */
	struct pdx_region region;
	const uint8_t *code;
	uint64_t code_ip;
	size_t code_size;
	bool withhold_code;

	enum pdx_status status;
	struct pdx_error *err;
};

static bool find_code(struct reference *reference, uint64_t ip)
{
	const struct pdx_region *region;

	if (ip - reference->code_ip < reference->code_size)
		return true;
	reference->code_size = 0;
	reference->region.binary = NULL;
	if (!reference->mark.task || reference->mark.guest || reference->status != PDX_OK)
		return false;
	reference->status = pdx_pt_regions_find(&reference->regions, ip, reference->mark.time,
						&region, reference->err);
	if (reference->status != PDX_OK)
		return false;
	reference->region = *region;

	struct pdx_image *image = region->binary ? region->binary->image : NULL;
	size_t size = 0;

	reference->code = image && pdx_image_bits(image)
				  ? pdx_image_code(image, ip - region->bias, &size)
				  : NULL;
	reference->code_ip = ip;
	reference->code_size = reference->code ? PDX_MIN(size, region->end - ip) : 0;
	return reference->code_size > 0;
}

static int read_code(uint8_t *buffer, size_t size, const struct pt_asid *space, uint64_t ip,
		     void *context)
{
	struct reference *reference = context;

	(void)space;
	if (reference->withhold_code || !find_code(reference, ip))
		return -pte_nomap;

	size_t offset = (size_t)(ip - reference->code_ip);

	size = PDX_MIN(size, reference->code_size - offset);
	memcpy(buffer, reference->code + offset, size);
	return (int)size;
}

/* Returns what it was counted as, which has no binary if it was not. */
static struct insn_key count_insn(struct reference *reference, const struct pt_insn *insn)
{
	if (insn->iclass == ptic_error || !find_code(reference, insn->ip))
		return (struct insn_key){ 0 };

	struct insn_key key = { reference->mark.task, reference->region.binary,
				insn->ip - reference->region.bias, reference->cpu,
				insn->mode == ptem_64bit   ? 64
				: insn->mode == ptem_32bit ? 32
							   : 16 };
	struct insn_sum *sum = pdx_map_insert(&reference->sums, &key, NULL);

	if (sum)
		sum->count++;
	else
		reference->status = pdx_fail_memory(reference->err);
	return key;
}

/* target is 0 if it is not known. */
static void count_edge(struct reference *reference, const struct pt_insn *insn,
		       struct insn_key from, uint64_t target, bool traced)
{
	struct pdx_branch_insn decoded;

	if (!pdx_branch_decode(insn->raw, insn->size, from.bits, &decoded) ||
	    decoded.branch == PDX_INSN_NO_BRANCH ||
	    (decoded.branch == PDX_INSN_CONDITIONAL && target == insn->ip + insn->size))
		return;

	bool reads_ip = decoded.branch == PDX_INSN_CALL && !decoded.displacement;
	struct edge_key key = { .from = from, .kind = reads_ip ? PDX_INSN_JUMP : decoded.branch };

	if (traced) {
		find_code(reference, target);
		key.to_binary = reference->region.binary;
		key.to = key.to_binary ? target - reference->region.bias : 0;
	}

	struct edge_sum *sum = pdx_map_insert(&reference->edges, &key, NULL);

	if (sum)
		sum->count++;
	else
		reference->status = pdx_fail_memory(reference->err);
}

/*
 * The address that libipt has got to, though no instruction may follow there. It tells that, and
 * stays put, when it cannot read the code.
 */
static uint64_t peek_ip(struct reference *reference, struct pt_insn_decoder *decoder)
{
	struct pt_insn insn = { .iclass = ptic_error };

	reference->withhold_code = true;
	pt_insn_next(decoder, &insn, sizeof(insn));
	reference->withhold_code = false;
	return insn.ip;
}

static void take_mark(struct reference *reference, const struct pdx_pt_plain_trace *piece,
		      uint64_t number)
{
	if (number <= reference->mark_number || number > piece->marks.count)
		return;
	reference->mark_number = number;
	reference->mark = piece->marks.items[number - 1];
	reference->code_size = 0;
	pdx_pt_regions_enter(&reference->regions, reference->mark.task, reference->mark.time);
}

static int take_event(struct reference *reference, struct pt_insn_decoder *decoder,
		      const struct pdx_pt_plain_trace *piece, struct pt_event *event)
{
	int status = pt_insn_event(decoder, event, sizeof(*event));

	if (status >= 0 && event->type == ptev_mnt)
		take_mark(reference, piece, event->variant.mnt.payload);
	return status;
}

/* Counts the edge of the branch just decoded. The event after it tells if tracing ended there. */
static int take_branch(struct reference *reference, struct pt_insn_decoder *decoder, int status,
		       const struct pdx_pt_plain_trace *piece, const struct pt_insn *insn,
		       struct insn_key from)
{
	uint64_t target = peek_ip(reference, decoder);
	struct pt_event event = { .type = ptev_tick };

	if (status & pts_event_pending)
		status = take_event(reference, decoder, piece, &event);
	if (event.type == ptev_disabled)
		target = event.ip_suppressed ? 0 : event.variant.disabled.ip;
	count_edge(reference, insn, from, target, event.type != ptev_disabled);
	return status;
}

/* Decodes from a PSB until libipt gives up, and returns its reason. */
static int follow(struct reference *reference, struct pt_insn_decoder *decoder, int status,
		  const struct pdx_pt_plain_trace *piece)
{
	uint64_t number = 0, offset = 0, offset_before = UINT64_MAX;

	for (uint64_t insns = 1; status >= 0 && reference->status == PDX_OK;) {
		struct pt_insn insn = { .iclass = ptic_error };
		struct pt_event event;

		if (status & pts_event_pending) {
			status = take_event(reference, decoder, piece, &event);
			continue;
		}
		/* libipt would go on to the next branch, but nothing shows that this ran. */
		if (status & pts_eos)
			return -pte_eos;
		status = pt_insn_next(decoder, &insn, sizeof(insn));

		struct insn_key counted = count_insn(reference, &insn);

		if (insn.iclass != ptic_other && pt_insn_time(decoder, &number, NULL, NULL) >= 0)
			take_mark(reference, piece, number);
		if (reference->sink->request->add_edge && insn.iclass != ptic_other &&
		    counted.binary && status >= 0)
			status = take_branch(reference, decoder, status, piece, &insn, counted);
		if (insns++ % MOST_INSNS_WITHOUT_PACKET == 0) {
			if (pt_insn_get_offset(decoder, &offset) < 0 || offset == offset_before)
				return -pte_bad_query;
			offset_before = offset;
		}
	}
	return status;
}

static enum pdx_status decode_piece(void *context, const struct pdx_pt_plain_trace *piece,
				    struct pdx_error *err)
{
	struct reference *reference = context;
	struct pt_config config = { .size = sizeof(config),
				    .begin = (uint8_t *)piece->bytes.bytes,
				    .end = (uint8_t *)piece->bytes.bytes + piece->bytes.used };
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);

	if (!decoder)
		return pdx_fail_memory(err);
	pt_image_set_callback(pt_insn_get_image(decoder), read_code, reference);
	reference->err = err;
	reference->mark = (struct pdx_pt_mark){ 0 };
	reference->mark_number = 0;
	reference->code_size = 0;
	for (size_t syncs = 0; syncs < piece->bytes.used && reference->status == PDX_OK; syncs++) {
		int end = follow(reference, decoder, pt_insn_sync_forward(decoder), piece);

		if (end == -pte_eos || end >= 0)
			break;
		if (end == -pte_nomem)
			reference->status = pdx_fail_memory(err);
		else if (end == -pte_nomap)
			pdx_pt_damage_missing_code(reference->damage, reference->region.binary);
		else
			pdx_pt_damage_error(reference->damage, pt_errstr(pt_errcode(end)),
					    reference->mark.offset, reference->region.binary);
	}
	pt_insn_free_decoder(decoder);
	return reference->status;
}

static enum pdx_status deliver(void *worker, struct pdx_error *err)
{
	struct reference *reference = worker;
	const struct pdx_pt_count_request *request = reference->sink->request;
	enum pdx_status status = PDX_OK;

	pthread_mutex_lock(&reference->sink->lock);
	pdx_map_each (struct insn_sum, sum, &reference->sums) {
		const struct insn_key *key = &sum->key;
		struct pdx_pt_count count = { key->task,    key->cpu,	key->bits, key->binary,
					      key->address, sum->count, 1,	   NULL };

		if (status == PDX_OK)
			status = request->add(request->context, &count, err);
	}
	pdx_map_each (struct edge_sum, sum, &reference->edges) {
		const struct insn_key *from = &sum->key.from;
		struct pdx_pt_edge edge = { from->task,		from->cpu,
					    from->bits,		from->binary,
					    sum->key.to_binary, from->address,
					    sum->key.to,	(enum pdx_branch_kind)sum->key.kind,
					    sum->count };

		if (status == PDX_OK)
			status = request->add_edge(request->context, &edge, err);
	}
	pthread_mutex_unlock(&reference->sink->lock);
	pdx_map_clear(&reference->edges);
	pdx_map_clear(&reference->sums);
	return status;
}

static enum pdx_status count_segment(void *worker, const struct pdx_pt_segment *segment,
				     struct pdx_error *err)
{
	struct reference *reference = worker;

	reference->cpu = segment->stream->cpu;
	PDX_TRY(pdx_pt_each_plain_piece(reference->sink->request, segment, reference->damage,
					decode_piece, reference, err));
	return reference->sums.count > MOST_SUMS ? deliver(reference, err) : PDX_OK;
}

static void *start_reference(struct pdx_pt_sink *sink, struct pdx_pt_damage *damage)
{
	struct reference *reference = calloc(1, sizeof(*reference));

	if (reference) {
		reference->sink = sink;
		reference->damage = damage;
		reference->sums = PDX_MAP(struct insn_sum);
		reference->edges = PDX_MAP(struct edge_sum);
		reference->regions.resolver = sink->request->resolver;
	}
	return reference;
}

static void free_reference(void *worker)
{
	struct reference *reference = worker;

	pdx_map_fini(&reference->sums);
	pdx_map_fini(&reference->edges);
	free(reference);
}

const struct pdx_pt_engine_ops pdx_pt_libipt_engine = { start_reference, count_segment, deliver,
							free_reference };
