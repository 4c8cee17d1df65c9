#include "pt/packet/rules.h"

/* How far after a PSB+ a TIP.PGE can show that its FUP was false. */
enum { MOST_PACKETS_BEFORE_PGE = 6 };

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
	if (packet->kind == PDX_PT_FUP && rules->branches)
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
	if (claims_fup(rules, packet))
		rules->claims |= PDX_PT_KIND_BIT(packet->kind);
	else if (packet->kind == PDX_PT_EXSTOP) /* it says that its MWAIT has no FUP either */
		rules->claims = 0;
}

static void take_status(struct pdx_pt_rules *rules, const struct pdx_pt_packet *packet)
{
	if (packet->kind == PDX_PT_PIP)
		rules->mode.guest = packet->flag;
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
	rules->tracing = rules->branches ? tracing : PDX_PT_TRACING_OFF;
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
		if (!packet->detail || !rules->branches)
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

void pdx_pt_rules_apply(struct pdx_pt_rules *rules, const struct pdx_pt_packet *packet,
			const struct pdx_pt_scanner *scanner, struct pdx_pt_meaning *meaning)
{
	if (pdx_pt_is_status(packet->kind))
		take_status(rules, packet);
	else if (rules->in_psb && take_in_psb(rules, packet, scanner, meaning))
		return;
	else if (pdx_pt_moves_flow(packet->kind))
		take_flow(rules, packet, meaning);
	else
		take_event(rules, packet, meaning);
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
