#include "pt/libipt/plain_trace.h"

#include "pt/packet/attribution.h"

enum { FULL_IP = 6 << 5, MODE_64_BIT = 1 };

struct rewriter {
	struct pdx_pt_segment_reader reader;
	struct pdx_pt_attribution attribution;
	struct pdx_pt_plain_trace piece;
	bool exhausted;
	bool guest, disabled, interrupted;
	enum { FUP_INTERRUPTS, FUP_KEPT, FUP_DROPPED, FUP_OF_OVERFLOW } next_fup;
	bool has_psb_ip;
	uint8_t mode;	/* the payload of the last MODE.Exec */
	bool mode_told; /* since the last PSB, at which libipt may start */
	uint64_t last_ip;
};

static void put(struct rewriter *rewriter, const char *opcode, uint64_t payload, size_t size)
{
	pdx_out_string(&rewriter->piece.bytes, opcode);
	for (; size; size--, payload >>= 8)
		pdx_out_char(&rewriter->piece.bytes, (char)payload);
}

/* Whole addresses, since a dropped FUP would otherwise change what later ones mean. */
static void put_ip(struct rewriter *rewriter, const struct pdx_pt_packet *packet)
{
	static const uint8_t opcodes[] = { [PDX_PT_TIP] = 0x0d,
					   [PDX_PT_TIP_PGE] = 0x11,
					   [PDX_PT_TIP_PGD] = 0x01,
					   [PDX_PT_FUP] = 0x1d };

	put(rewriter, "", opcodes[packet->kind] | (packet->flag ? FULL_IP : 0), 1);
	put(rewriter, "", packet->ip, packet->flag ? 8 : 0);
}

static void put_mode(struct rewriter *rewriter)
{
	put(rewriter, "\x99", rewriter->mode, 1);
	rewriter->mode_told = true;
}

static void put_tnt(struct rewriter *rewriter, const struct pdx_pt_packet *packet)
{
	uint64_t with_stop_bit = UINT64_C(1) << packet->detail | packet->payload;

	if (packet->size == 1)
		put(rewriter, "", with_stop_bit << 1, 1);
	else if (packet->detail)
		put(rewriter, "\x02\xa3", with_stop_bit, 6);
}

/* Returns its number, or 0 if nothing has changed. */
static size_t add_mark(struct rewriter *rewriter, uint64_t ip, bool settle)
{
	struct pdx_pt_attribution *attribution = &rewriter->attribution;
	struct pdx_pt_plain_trace *piece = &rewriter->piece;

	if (settle || attribution->overdue || !attribution->task ||
	    pdx_pt_in_kernel(ip) != pdx_pt_in_kernel(rewriter->last_ip))
		pdx_pt_attribution_settle(attribution, rewriter->reader.scanner.chunk, ip);

	struct pdx_pt_mark mark = { attribution->task, pdx_pt_attribution_time(attribution),
				    pdx_pt_segment_offset(&rewriter->reader), rewriter->guest };
	const struct pdx_pt_mark *last = piece->marks.count ? pdx_vec_last(&piece->marks) : NULL;

	if (!settle && last && last->task == mark.task && last->time == mark.time &&
	    last->guest == mark.guest)
		return 0;
	rewriter->exhausted |= !pdx_vec_push(&piece->marks, mark);
	return piece->marks.count;
}

static void put_mark(struct rewriter *rewriter, uint64_t ip, bool settle)
{
	size_t number = add_mark(rewriter, ip, settle);

	if (number)
		put(rewriter, "\x02\xc3\x88", number, 8);
}

static void rewrite_fup(struct rewriter *rewriter, const struct pdx_pt_packet *packet)
{
	if (rewriter->reader.in_psb) {
		rewriter->has_psb_ip = packet->flag;
		put_ip(rewriter, packet);
		return;
	}
	if (rewriter->next_fup != FUP_DROPPED && !rewriter->disabled)
		put_ip(rewriter, packet);
	rewriter->interrupted = rewriter->next_fup == FUP_INTERRUPTS;
	if (rewriter->next_fup == FUP_OF_OVERFLOW && packet->flag)
		put_mark(rewriter, packet->ip, true);
	rewriter->next_fup = FUP_INTERRUPTS;
}

static void rewrite_flow(struct rewriter *rewriter, const struct pdx_pt_packet *packet)
{
	bool of_branch = packet->kind == PDX_PT_TIP && !rewriter->interrupted;
	size_t number = of_branch && packet->flag ? add_mark(rewriter, packet->ip, false) : 0;

	rewriter->next_fup = FUP_INTERRUPTS;
	rewriter->interrupted = false;
	rewriter->disabled = packet->kind == PDX_PT_TIP_PGD;
	if (number)
		put(rewriter, "\x19", number, 7);
	if (packet->kind == PDX_PT_TNT)
		put_tnt(rewriter, packet);
	else
		put_ip(rewriter, packet);
	if (packet->flag && !of_branch && !rewriter->disabled)
		put_mark(rewriter, packet->ip, packet->kind == PDX_PT_TIP_PGE);
}

/* Transactions and ptwrite stay, because their FUPs show that the flow got so far. */
static void rewrite_event(struct rewriter *rewriter, const struct pdx_pt_packet *packet)
{
	if (packet->kind == PDX_PT_MODE_TSX) {
		put(rewriter, "\x99", 0x20 | packet->payload, 1);
		if (pdx_pt_packet_owns_fup(packet) && !rewriter->reader.in_psb)
			rewriter->next_fup = FUP_KEPT;
	} else if (packet->kind == PDX_PT_PTW && packet->flag && !rewriter->disabled) {
		put(rewriter, "\x02\x92", 0, 4);
		rewriter->next_fup = FUP_KEPT;
	} else if (packet->kind == PDX_PT_MODE_EXEC) {
		struct pdx_pt_scanner ahead = rewriter->reader.scanner;
		struct pdx_pt_packet next;

		do
			pdx_pt_scan(&ahead, &next);
		while (next.kind > PDX_PT_MODE_EXEC ? next.kind < PDX_PT_BAD
						    : next.kind == PDX_PT_PAD);
		rewriter->mode = packet->payload & 3;
		if (next.kind == PDX_PT_FUP && !rewriter->reader.in_psb)
			rewriter->next_fup = FUP_DROPPED;
		else
			put_mode(rewriter);
	} else if (pdx_pt_packet_owns_fup(packet) && !rewriter->reader.in_psb) {
		rewriter->next_fup = FUP_DROPPED;
	}
}

static void rewrite(struct rewriter *rewriter, const struct pdx_pt_packet *packet)
{
	switch (packet->kind) {
	case PDX_PT_TNT:
	case PDX_PT_TIP:
	case PDX_PT_TIP_PGE:
	case PDX_PT_TIP_PGD:
		rewrite_flow(rewriter, packet);
		break;
	case PDX_PT_FUP:
		rewrite_fup(rewriter, packet);
		break;
	case PDX_PT_PSB:
		put(rewriter, "\x02\x82\x02\x82\x02\x82\x02\x82", 0x8202820282028202, 8);
		rewriter->has_psb_ip = rewriter->mode_told = false;
		break;
	case PDX_PT_PSBEND:
		if (!rewriter->mode_told)
			put_mode(rewriter);
		put(rewriter, "\x02\x23", 0, 0);
		rewriter->disabled = !rewriter->has_psb_ip;
		if (rewriter->has_psb_ip)
			put_mark(rewriter, rewriter->last_ip, true);
		break;
	case PDX_PT_OVF:
		put(rewriter, "\x02\xf3", 0, 0);
		rewriter->disabled = false;
		rewriter->next_fup = FUP_OF_OVERFLOW;
		break;
	case PDX_PT_PIP:
		rewriter->guest = packet->flag;
		break;
	default:
		rewrite_event(rewriter, packet);
	}
	if (packet->kind >= PDX_PT_TIP && packet->kind <= PDX_PT_FUP && packet->flag)
		rewriter->last_ip = packet->ip;
}

static enum pdx_status end_piece(struct rewriter *rewriter, pdx_pt_piece_fn *decode, void *context,
				 struct pdx_error *err)
{
	struct pdx_pt_plain_trace *piece = &rewriter->piece;

	if (rewriter->exhausted || piece->bytes.failure)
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
		.reader = pdx_pt_segment_reader(segment),
		.attribution = pdx_pt_attribution(request->machine, &request->trace->config,
						  segment->stream),
		.mode = MODE_64_BIT,
		.piece.bytes = pdx_out_to_memory(),
	};
	enum pdx_status status = PDX_OK;
	struct pdx_pt_packet packet;

	while (status == PDX_OK && pdx_pt_segment_next(&rewriter.reader, &packet)) {
		pdx_pt_attribution_take(&rewriter.attribution, &packet, &rewriter.reader.scanner);
		damage->tally.overflows += packet.kind == PDX_PT_OVF;
		if (packet.kind == PDX_PT_BAD)
			pdx_pt_damage_error(damage, PDX_PT_BAD_PACKET,
					    pdx_pt_segment_offset(&rewriter.reader));
		if (packet.kind < PDX_PT_BAD)
			rewrite(&rewriter, &packet);
		else
			status = end_piece(&rewriter, decode, context, err);
	}
	if (status == PDX_OK)
		status = end_piece(&rewriter, decode, context, err);
	damage->tally.skipped_bytes += rewriter.reader.skipped;
	pdx_out_fini(&rewriter.piece.bytes);
	pdx_vec_fini(&rewriter.piece.marks);
	return status;
}
