#include "pt/libipt/plain_trace.h"

#include "pt/packet/attribution.h"

enum { FULL_IP = 6 << 5 };

struct rewriter {
	struct pdx_pt_segment_reader reader;
	struct pdx_pt_attribution attribution;
	struct pdx_pt_plain_trace piece;
	bool out_of_memory;
	uint8_t told_bits; /* the mode that libipt knows */
	uint64_t last_ip;  /* of the last mark */
};

static void put(struct rewriter *rewriter, const char *opcode, uint64_t payload, size_t size)
{
	pdx_out_string(&rewriter->piece.bytes, opcode);
	for (; size; size--, payload >>= 8)
		pdx_out_char(&rewriter->piece.bytes, (char)payload);
}

/* Whole addresses, since a dropped FUP would otherwise change what later ones mean. */
static void put_ip(struct rewriter *rewriter, unsigned opcode, uint64_t ip)
{
	put(rewriter, "", opcode | (ip ? FULL_IP : 0), 1);
	put(rewriter, "", ip, ip ? 8 : 0);
}

static void put_new_mode(struct rewriter *rewriter)
{
	uint8_t bits = rewriter->reader.rules.mode.bits;

	if (bits != rewriter->told_bits)
		put(rewriter, "\x99", bits == 64 ? 1 : bits == 32 ? 2 : 0, 1);
	rewriter->told_bits = bits;
}

static void put_tnt(struct rewriter *rewriter, const struct pdx_pt_packet *packet)
{
	uint64_t with_stop_bit = UINT64_C(1) << packet->detail | packet->payload;

	if (packet->size == 1)
		put(rewriter, "", with_stop_bit << 1, 1);
	else
		put(rewriter, "\x02\xa3", with_stop_bit, 6);
}

/* Returns its number, or 0 if nothing has changed. */
static size_t add_mark(struct rewriter *rewriter, uint64_t ip, bool new_thread)
{
	struct pdx_pt_attribution *attribution = &rewriter->attribution;
	struct pdx_pt_plain_trace *piece = &rewriter->piece;

	if (new_thread || !attribution->task ||
	    pdx_pt_thread_may_change(attribution->overdue, rewriter->last_ip, ip))
		pdx_pt_attribution_find_task(attribution, rewriter->reader.scanner.chunk, ip);
	rewriter->last_ip = ip;

	struct pdx_pt_mark mark = { attribution->task, pdx_pt_attribution_time(attribution),
				    pdx_pt_scanner_offset(&rewriter->reader.scanner),
				    rewriter->reader.rules.mode.guest };
	const struct pdx_pt_mark *last = piece->marks.count ? pdx_vec_last(&piece->marks) : NULL;

	if (!new_thread && last && last->task == mark.task && last->time == mark.time &&
	    last->guest == mark.guest)
		return 0;
	rewriter->out_of_memory |= !pdx_vec_push(&piece->marks, mark);
	return piece->marks.count;
}

static void put_mark(struct rewriter *rewriter, uint64_t ip, bool new_thread)
{
	size_t number = ip ? add_mark(rewriter, ip, new_thread) : 0;

	if (number)
		put(rewriter, "\x02\xc3\x88", number, 8);
}

static void put_tip(struct rewriter *rewriter, const struct pdx_pt_meaning *meaning)
{
	size_t number = meaning->ip && !meaning->async ? add_mark(rewriter, meaning->ip, false) : 0;

	put_new_mode(rewriter);
	if (number)
		put(rewriter, "\x19", number, 7);
	put_ip(rewriter, PDX_PT_OPCODE_TIP, meaning->ip);
	if (meaning->async)
		put_mark(rewriter, meaning->ip, false);
}

/* libipt may start at any PSB, so each tells the mode. */
static void end_psb(struct rewriter *rewriter, uint64_t ip)
{
	rewriter->told_bits = 0;
	put_new_mode(rewriter);
	if (ip)
		put_ip(rewriter, PDX_PT_OPCODE_FUP, ip);
	put(rewriter, "\x02\x23", 0, 0);
	put_mark(rewriter, ip, true);
}

/* Transactions and ptwrite stay, because their FUPs show that the flow got so far. */
static void rewrite(struct rewriter *rewriter, const struct pdx_pt_packet *packet,
		    const struct pdx_pt_meaning *meaning)
{
	const uint64_t kept = PDX_PT_KIND_BIT(PDX_PT_MODE_TSX) | PDX_PT_KIND_BIT(PDX_PT_PTW);
	bool on = rewriter->reader.rules.tracing != PDX_PT_TRACING_OFF;

	if (meaning->overflowed)
		put(rewriter, "\x02\xf3", 0, 0);
	if (meaning->ends_psb)
		end_psb(rewriter, meaning->psb_ip);
	switch (meaning->action) {
	case PDX_PT_DO_OUTCOMES:
		if (pdx_pt_thread_may_change_at_tnt(rewriter->attribution.overdue,
						    rewriter->last_ip))
			put_mark(rewriter, rewriter->last_ip, false);
		put_tnt(rewriter, packet);
		break;
	case PDX_PT_DO_BRANCH:
		put_tip(rewriter, meaning);
		break;
	case PDX_PT_DO_ENABLE:
	case PDX_PT_DO_RESUME: /* libipt takes no mode between an OVF and its FUP */
		put_new_mode(rewriter);
		put_ip(rewriter, PDX_PT_OPCODE_TIP_PGE, meaning->ip);
		put_mark(rewriter, meaning->ip, true);
		break;
	case PDX_PT_DO_DISABLE:
		/* Without them, libipt would end tracing at the first MOV CR3. */
		for (unsigned i = 0; i < meaning->pips && !meaning->async && !meaning->ip; i++)
			put(rewriter, "\x02\x43", 0, 6);
		put_ip(rewriter, PDX_PT_OPCODE_TIP_PGD, meaning->ip);
		break;
	case PDX_PT_DO_INTERRUPT:
	case PDX_PT_DO_EVENT:
		if (on && (!meaning->owners || meaning->owners & kept))
			put_ip(rewriter, PDX_PT_OPCODE_FUP, meaning->ip);
		break;
	case PDX_PT_DO_PSB:
		put(rewriter, "\x02\x82\x02\x82\x02\x82\x02\x82", 0x8202820282028202, 8);
		break;
	case PDX_PT_DO_OVERFLOW:
		put(rewriter, "\x02\xf3", 0, 0);
		break;
	case PDX_PT_DO_NOTHING:
		if (packet->kind == PDX_PT_MODE_TSX)
			put(rewriter, "\x99", 0x20 | packet->payload, 1);
		else if (packet->kind == PDX_PT_PTW && packet->flag && on)
			put(rewriter, "\x02\x92", 0, 4);
		break;
	case PDX_PT_DO_STOP:
	case PDX_PT_DO_RESYNC:
		break;
	}
}

static enum pdx_status end_piece(struct rewriter *rewriter, pdx_pt_piece_fn *decode, void *context,
				 struct pdx_error *err)
{
	struct pdx_pt_plain_trace *piece = &rewriter->piece;

	if (rewriter->out_of_memory || piece->bytes.failure)
		return pdx_fail_memory(err);
	if (piece->bytes.used)
		PDX_TRY(decode(context, piece, err));
	piece->bytes.used = piece->marks.count = 0;
	return PDX_OK;
}

enum pdx_status pdx_pt_each_plain_piece(const struct pdx_pt_count_request *request,
					const struct pdx_pt_segment *segment,
					struct pdx_pt_damage *damage, pdx_pt_piece_fn *decode,
					void *context, struct pdx_error *err)
{
	struct rewriter rewriter = {
		.reader = pdx_pt_segment_reader(segment, &request->trace->config),
		.attribution = pdx_pt_attribution(request->machine, &request->trace->config,
						  segment->stream),
		.piece.bytes = pdx_out_to_memory(),
	};
	enum pdx_status status = PDX_OK;
	struct pdx_pt_packet packet;
	struct pdx_pt_meaning meaning;

	while (status == PDX_OK && pdx_pt_segment_next(&rewriter.reader, &packet, &meaning)) {
		pdx_pt_attribution_take(&rewriter.attribution, &packet, &rewriter.reader.scanner);
		damage->tally.overflows += packet.kind == PDX_PT_OVF || meaning.overflowed;
		if (packet.kind == PDX_PT_BAD)
			pdx_pt_damage_error(damage, PDX_PT_BAD_PACKET,
					    pdx_pt_scanner_offset(&rewriter.reader.scanner), NULL);
		rewrite(&rewriter, &packet, &meaning);
		if (meaning.action == PDX_PT_DO_RESYNC)
			status = end_piece(&rewriter, decode, context, err);
	}
	if (status == PDX_OK)
		status = end_piece(&rewriter, decode, context, err);
	damage->tally.skipped_bytes += rewriter.reader.skipped;
	pdx_out_fini(&rewriter.piece.bytes);
	pdx_vec_fini(&rewriter.piece.marks);
	return status;
}
