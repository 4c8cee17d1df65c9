#include "pt/packet/rules.h"

/* How far after a PSB+ a TIP.PGE can show that its FUP was false. */
enum { MOST_PACKETS_BEFORE_PGE = 6 };
enum { MOST_BLOCKS_BEFORE_ABORT = 256 };

static uint64_t ip_of(const struct pdx_pt_packet *packet)
{
	return packet->flag ? packet->ip : 0;
}

/* Erratum BDM70: a PSB+ just before tracing starts may have a FUP, as if it were on already. */
static bool enables_soon(struct pdx_pt_scanner ahead)
{
	struct pdx_pt_packet packet;

	for (unsigned count = 0; count < MOST_PACKETS_BEFORE_PGE;) {
		pdx_pt_scan(&ahead, &packet);
		if (pdx_pt_moves_flow(packet.kind))
			return packet.kind == PDX_PT_TIP_PGE;
		count += packet.kind != PDX_PT_PAD;
	}
	return false;
}

/* False for a packet that has no place in a PSB+. It ends one, since PSBEND can be lost. */
static bool take_in_psb(struct pdx_pt_rules *rules, const struct pdx_pt_packet *packet,
			const struct pdx_pt_scanner *scanner, struct pdx_pt_meaning *meaning)
{
	if (packet->kind == PDX_PT_FUP && rules->config->branches)
		rules->psb_ip = ip_of(packet);
	if (packet->kind == PDX_PT_FUP || packet->kind == PDX_PT_MODE_TSX ||
	    packet->kind == PDX_PT_CBR)
		return true;
	if (packet->kind == PDX_PT_PSBEND && rules->psb_ip && enables_soon(*scanner))
		rules->psb_ip = 0;
	meaning->ends_psb = true;
	meaning->psb_ip = rules->psb_ip;
	rules->in_psb = false;
	rules->tracing = rules->psb_ip ? PDX_PT_TRACING_ON : PDX_PT_TRACING_OFF;
	return false;
}

static void drop_claims(struct pdx_pt_rules *rules, struct pdx_pt_meaning *meaning)
{
	/* A MODE.Exec goes with a TIP just as well. */
	meaning->fup_missing = rules->claims & ~PDX_PT_KIND_BIT(PDX_PT_MODE_EXEC);
	rules->claims = 0;
}

/* Whether the next FUP gives the address of this event, and so marks no interrupt. */
static bool claims_fup(const struct pdx_pt_rules *rules, const struct pdx_pt_packet *packet)
{
	switch (packet->kind) {
	case PDX_PT_PTW:
	case PDX_PT_EXSTOP:
	case PDX_PT_BEP:
	case PDX_PT_CFE:
	case PDX_PT_TRIG:
		return packet->flag;
	case PDX_PT_MWAIT:
		return true;
	case PDX_PT_MODE_TSX:
		/* An abort is an interrupt. Where tracing starts, the packet only restates. */
		return !(packet->payload & PDX_PT_TSX_ABORT) && pdx_pt_rules_follow_code(rules);
	default:
		return false;
	}
}

static void take_event(struct pdx_pt_rules *rules, const struct pdx_pt_packet *packet,
		       struct pdx_pt_meaning *meaning)
{
	if (packet->kind == PDX_PT_PWRX ||
	    (packet->kind == PDX_PT_PTW && rules->claims & PDX_PT_KIND_BIT(PDX_PT_PTW)))
		drop_claims(rules, meaning);
	if (packet->kind == PDX_PT_MODE_TSX)
		rules->aborting = packet->payload & PDX_PT_TSX_ABORT;
	if (claims_fup(rules, packet))
		rules->claims |= PDX_PT_KIND_BIT(packet->kind);
	else if (packet->kind == PDX_PT_EXSTOP) /* it says that its MWAIT has no FUP either */
		rules->claims = 0;
}

static void take_status(struct pdx_pt_rules *rules, const struct pdx_pt_packet *packet)
{
	if (packet->kind == PDX_PT_PIP) {
		rules->mode.guest = packet->flag && !rules->config->guest_is_host;
		if (!rules->in_psb && rules->pips < UINT8_MAX)
			rules->pips++;
	}
	if (packet->kind != PDX_PT_MODE_EXEC)
		return;
	rules->mode.bits = (uint8_t)packet->detail;
	rules->mode.interrupts = packet->flag;
	/* With event trace, a change of mode that no branch makes, as by CLI, has its own FUP. */
	if (!rules->in_psb && rules->tracing != PDX_PT_TRACING_OVERFLOWED)
		rules->claims |= PDX_PT_KIND_BIT(PDX_PT_MODE_EXEC);
}

static void set_tracing(struct pdx_pt_rules *rules, enum pdx_pt_tracing tracing)
{
	rules->tracing = rules->config->branches ? tracing : PDX_PT_TRACING_OFF;
}

static void take_fup(struct pdx_pt_rules *rules, struct pdx_pt_meaning *meaning)
{
	meaning->owners = rules->claims;
	rules->claims = 0;
	if (meaning->owners || rules->tracing == PDX_PT_TRACING_OFF)
		meaning->action = PDX_PT_DO_EVENT;
	else if (rules->tracing == PDX_PT_TRACING_OVERFLOWED)
		meaning->action = PDX_PT_DO_RESUME;
	else
		meaning->action = PDX_PT_DO_INTERRUPT;
	/* Erratum BDM64: a branch just before an abort may be sent with a wrong target. */
	meaning->astray = rules->aborting && rules->config->errata & PDX_PT_BDM64 &&
			  meaning->action == PDX_PT_DO_INTERRUPT;
	if (rules->tracing != PDX_PT_TRACING_OFF)
		set_tracing(rules, meaning->action == PDX_PT_DO_INTERRUPT
					   ? PDX_PT_TRACING_INTERRUPTED
					   : PDX_PT_TRACING_ON);
}

static void take_tip(struct pdx_pt_rules *rules, const struct pdx_pt_packet *packet,
		     struct pdx_pt_meaning *meaning)
{
	meaning->ip = ip_of(packet);
	meaning->async = rules->tracing == PDX_PT_TRACING_INTERRUPTED;
	meaning->pips = rules->pips;
	if (packet->kind == PDX_PT_TIP_PGE)
		meaning->action = PDX_PT_DO_ENABLE;
	else if (packet->kind == PDX_PT_TIP_PGD || (meaning->async && !meaning->ip))
		meaning->action = PDX_PT_DO_DISABLE;
	else
		meaning->action = PDX_PT_DO_BRANCH;
	set_tracing(rules,
		    meaning->action == PDX_PT_DO_DISABLE ? PDX_PT_TRACING_OFF : PDX_PT_TRACING_ON);
}

static void take_flow(struct pdx_pt_rules *rules, const struct pdx_pt_packet *packet,
		      struct pdx_pt_meaning *meaning)
{
	bool interrupted = rules->tracing == PDX_PT_TRACING_INTERRUPTED;

	if (packet->kind == PDX_PT_FUP && packet->flag) {
		meaning->misplaced = interrupted;
		meaning->ip = packet->ip;
		take_fup(rules, meaning);
		return;
	}
	drop_claims(rules, meaning);
	switch (packet->kind) {
	case PDX_PT_FUP:
		break;
	case PDX_PT_TNT:
		if (!packet->detail || !rules->config->branches)
			break;
		meaning->action = PDX_PT_DO_OUTCOMES;
		meaning->misplaced = interrupted || rules->tracing == PDX_PT_TRACING_OFF;
		rules->tracing = PDX_PT_TRACING_ON;
		break;
	case PDX_PT_TIP:
	case PDX_PT_TIP_PGE:
	case PDX_PT_TIP_PGD:
		take_tip(rules, packet, meaning);
		break;
	case PDX_PT_PSB:
		meaning->action = PDX_PT_DO_PSB;
		meaning->misplaced = interrupted;
		rules->in_psb = true;
		rules->psb_ip = 0;
		break;
	case PDX_PT_TRACE_STOP:
		meaning->action = PDX_PT_DO_STOP;
		rules->tracing = PDX_PT_TRACING_OFF;
		break;
	case PDX_PT_OVF:
		meaning->action = PDX_PT_DO_OVERFLOW;
		rules->tracing = PDX_PT_TRACING_OVERFLOWED;
		break;
	default:
		meaning->action = PDX_PT_DO_RESYNC;
		pdx_pt_rules_restart(rules);
	}
}

/* Whether the bytes of an OVF packet follow the first byte of a longer CYC packet. */
static bool splits_cyc(const uint8_t *bytes)
{
	return (bytes[0] & 7) == 7 && bytes[1] == 0x02 && bytes[2] == 0xf3;
}

/* Whether a packet starts at `start`, and nothing moves the flow from there to `end`. */
static bool is_last_before(struct pdx_pt_scanner again, const uint8_t *start, const uint8_t *end)
{
	const struct pdx_pt_chunk *chunk = again.chunk;
	struct pdx_pt_packet packet;
	bool met = false;

	/* Where packets start is known only from a PSB on, or roughly from the chunk's start. */
	for (again.next = start; again.next > chunk->bytes; again.next--)
		if (again.end - again.next >= PDX_PT_PSB_SIZE &&
		    pdx_pt_find_psb(again.next, PDX_PT_PSB_SIZE))
			break;
	for (again.item_size = 0; again.chunk == chunk && again.next < end;) {
		met |= again.next == start;
		pdx_pt_scan(&again, &packet);
		if (met && pdx_pt_moves_flow(packet.kind))
			return false;
	}
	return met;
}

/*
 * Erratum SKD007: an OVF may come after the first byte of a CYC, and the two then read as two CYCs.
 * Fast paths pass those, so look back from each packet with which tracing could resume.
 */
static bool follows_hidden_overflow(const struct pdx_pt_rules *rules,
				    const struct pdx_pt_packet *packet,
				    const struct pdx_pt_scanner *scanner)
{
	const struct pdx_pt_chunk *chunk = scanner->chunk;
	bool resumes = packet->kind == PDX_PT_FUP || packet->kind == PDX_PT_TIP_PGE ||
		       (packet->kind == PDX_PT_PSB && pdx_pt_rules_follow_code(rules));

	if (!resumes || rules->in_psb || packet->position < chunk->position + 3)
		return false;

	size_t before = (size_t)(packet->position - chunk->position);
	const uint8_t *end = chunk->bytes + before, *last = end;
	const uint8_t *first = end - PDX_MIN(before - 2, PDX_PT_MOST_BYTES_AFTER_OVF);

	if (!pdx_pt_may_follow_hidden_overflow(rules->config, chunk, end))
		return false;
	while ((last = memrchr(first, 0xf3, (size_t)(last - first))))
		if (splits_cyc(last - 2))
			return is_last_before(*scanner, last - 2, end);
	return false;
}

/* Erratum APL12: an OVF may have a FUP though tracing is off, as the next packets then show. */
static bool resumes_falsely(struct pdx_pt_scanner ahead)
{
	struct pdx_pt_packet packet;

	do
		pdx_pt_scan(&ahead, &packet);
	while (!pdx_pt_moves_flow(packet.kind));
	if (packet.kind != PDX_PT_PSB)
		return packet.kind == PDX_PT_TIP_PGE;
	do
		pdx_pt_scan(&ahead, &packet);
	while (!pdx_pt_moves_flow(packet.kind) && packet.kind != PDX_PT_PSBEND);
	return packet.kind == PDX_PT_PSBEND;
}

/* False if the packet should not be there. */
static bool mend_overflow(struct pdx_pt_rules *rules, const struct pdx_pt_packet *packet,
			  const struct pdx_pt_scanner *scanner, struct pdx_pt_meaning *meaning)
{
	unsigned errata = rules->config->errata;

	if (errata & PDX_PT_SKD007 && follows_hidden_overflow(rules, packet, scanner)) {
		meaning->overflowed = true;
		rules->tracing = PDX_PT_TRACING_OVERFLOWED;
		rules->claims = 0;
	}
	return !(errata & PDX_PT_APL12 && rules->tracing == PDX_PT_TRACING_OVERFLOWED &&
		 packet->kind == PDX_PT_FUP && !rules->claims && resumes_falsely(*scanner));
}

void pdx_pt_rules_apply(struct pdx_pt_rules *rules, const struct pdx_pt_packet *packet,
			const struct pdx_pt_scanner *scanner, struct pdx_pt_meaning *meaning)
{
	if (pdx_pt_is_status(packet->kind)) {
		take_status(rules, packet);
		return;
	}
	if (rules->in_psb && take_in_psb(rules, packet, scanner, meaning))
		return;
	if (!pdx_pt_moves_flow(packet->kind)) {
		take_event(rules, packet, meaning);
		return;
	}
	/* TNT and TIP packets, which are the most, play no part in those errata. */
	if (packet->kind < PDX_PT_TIP_PGE || mend_overflow(rules, packet, scanner, meaning))
		take_flow(rules, packet, meaning);
	rules->pips = 0;
	rules->aborting = false;
}

uint64_t pdx_pt_peek_psb_ip(struct pdx_pt_rules rules, struct pdx_pt_scanner ahead)
{
	struct pdx_pt_meaning meaning;
	struct pdx_pt_packet packet;

	do {
		pdx_pt_scan(&ahead, &packet);
		pdx_pt_rules_take(&rules, &packet, &ahead, &meaning);
	} while (!meaning.ends_psb);
	return meaning.psb_ip;
}

enum pdx_pt_deferral pdx_pt_deferral(const struct pdx_pt_packet *packet)
{
	if (pdx_pt_is_status(packet->kind))
		return PDX_PT_TIP_LATER;
	if (packet->kind == PDX_PT_TIP && ip_of(packet))
		return PDX_PT_TIP_HERE;
	return packet->kind == PDX_PT_OVF || packet->kind >= PDX_PT_BAD ? PDX_PT_TIP_LOST
									: PDX_PT_TIP_MISSING;
}

struct pdx_pt_exit pdx_pt_exit_at(const struct pdx_pt_config *config,
				  struct pdx_pt_meaning *disable, const struct pdx_block *block,
				  uint64_t bias)
{
	/* Under a CR3 filter, a MOV CR3 ends tracing. One that does not sends a PIP. */
	if (block->writes_cr3 && disable->pips)
		disable->pips--;
	else if (block->writes_cr3)
		return (struct pdx_pt_exit){ .here = !disable->ip };
	if (!pdx_branch_is_direct(block->branch))
		return (struct pdx_pt_exit){ 0 };

	uint64_t branch = pdx_block_last_insn(block);

	for (int taken = 1; taken >= (block->branch != PDX_INSN_CONDITIONAL); taken--) {
		uint64_t to = pdx_block_successor(block, taken);

		/* Erratum SKL014: the packet may lack the target, and the filters must tell. */
		if (disable->ip ? disable->ip == to + bias
				: pdx_pt_filters_exclude(&config->filters, block->code->binary,
							 bias, branch, to))
			return (struct pdx_pt_exit){ true, taken, to + bias };
	}
	return (struct pdx_pt_exit){ 0 };
}

bool pdx_pt_check_target(struct pdx_graph *graph, struct pdx_block *block, uint64_t address,
			 bool *wrong)
{
	*wrong = false;
	for (unsigned count = 0; pdx_block_insns_before(block, address) < 0; count++) {
		bool taken = block->branch != PDX_INSN_NO_BRANCH;

		*wrong = block->branch >= PDX_INSN_CONDITIONAL || count == MOST_BLOCKS_BEFORE_ABORT;
		if (*wrong || block->fault || !pdx_block_stays(block, taken))
			break;
		block = pdx_graph_follow(graph, block, taken);
		if (!block)
			return false;
	}
	return true;
}
