#include "listing/pt/packet_text.h"

#include <inttypes.h>

#include "listing/pt/words.h"

static const char *const names[] = {
	[PDX_PT_PAD] = "PAD",
	[PDX_PT_TNT] = "TNT",
	[PDX_PT_TIP] = "TIP",
	[PDX_PT_TIP_PGE] = "TIP.PGE",
	[PDX_PT_TIP_PGD] = "TIP.PGD",
	[PDX_PT_FUP] = "FUP",
	[PDX_PT_MODE_EXEC] = "MODE.Exec",
	[PDX_PT_MODE_TSX] = "MODE.TSX",
	[PDX_PT_PIP] = "PIP",
	[PDX_PT_VMCS] = "VMCS",
	[PDX_PT_TSC] = "TSC",
	[PDX_PT_TMA] = "TMA",
	[PDX_PT_MTC] = "MTC",
	[PDX_PT_CYC] = "CYC",
	[PDX_PT_CBR] = "CBR",
	[PDX_PT_PSB] = "PSB",
	[PDX_PT_PSBEND] = "PSBEND",
	[PDX_PT_OVF] = "OVF",
	[PDX_PT_TRACE_STOP] = "TraceSTOP",
	[PDX_PT_MNT] = "MNT",
	[PDX_PT_PTW] = "PTWRITE",
	[PDX_PT_EXSTOP] = "EXSTOP",
	[PDX_PT_MWAIT] = "MWAIT",
	[PDX_PT_PWRE] = "PWRE",
	[PDX_PT_PWRX] = "PWRX",
	[PDX_PT_BBP] = "BBP",
	[PDX_PT_BIP] = "BIP",
	[PDX_PT_BEP] = "BEP",
	[PDX_PT_CFE] = "CFE",
	[PDX_PT_EVD] = "EVD",
	[PDX_PT_TRIG] = "TRIG",
	[PDX_PT_BAD] = "Bad packet!",
	[PDX_PT_CUT] = "Cut packet!",
};

const char *pdx_pt_packet_name(enum pdx_pt_packet_kind kind)
{
	return names[kind];
}

static void write_value(struct pdx_out *out, const char *before, uint64_t value)
{
	pdx_out_string(out, before);
	pdx_out_string(out, "0x");
	pdx_out_hex(out, value);
}

static void write_outcomes(struct pdx_out *out, const struct pdx_pt_packet *packet)
{
	for (unsigned i = packet->detail; i--;)
		pdx_out_char(out, packet->payload >> i & 1 ? 'T' : 'N');
	pdx_out_string(out, " (");
	pdx_out_decimal(out, packet->detail);
	pdx_out_char(out, ')');
}

static void write_power(struct pdx_out *out, const struct pdx_pt_packet *packet)
{
	struct pdx_pt_power power = pdx_pt_power(packet->payload);

	write_value(out, "", packet->payload);
	if (packet->kind == PDX_PT_MWAIT)
		pdx_out_printf(out, " Hints 0x%x Extensions 0x%x", power.hints, power.extensions);
	else if (packet->kind == PDX_PT_PWRE)
		pdx_out_printf(out, " HW:%d CState:%u Sub-CState:%u", power.by_hardware,
			       power.cstate, power.sub_cstate);
	else
		pdx_out_printf(out, " Last CState:%u Deepest CState:%u Wake Reason 0x%x",
			       power.last_cstate, power.deepest_cstate, power.wake_reason);
}

void pdx_pt_write_packet_fields(struct pdx_out *out, const struct pdx_pt_packet *packet)
{
	const char *ip_bit = packet->flag ? "IP:1" : "IP:0";
	uint64_t payload = packet->payload;

	switch (packet->kind) {
	case PDX_PT_TNT:
		write_outcomes(out, packet);
		break;
	case PDX_PT_TIP:
	case PDX_PT_TIP_PGE:
	case PDX_PT_TIP_PGD:
	case PDX_PT_FUP:
		if (packet->flag)
			write_value(out, "", payload);
		else
			pdx_out_string(out, "no ip");
		break;
	case PDX_PT_TSC:
	case PDX_PT_MTC:
	case PDX_PT_CYC:
	case PDX_PT_CBR:
	case PDX_PT_MNT:
		write_value(out, "", payload);
		break;
	case PDX_PT_VMCS:
		write_value(out, "", payload >> 12);
		break;
	case PDX_PT_TMA:
		write_value(out, "CTC ", payload);
		write_value(out, " FC ", packet->detail);
		break;
	case PDX_PT_MODE_EXEC:
		pdx_out_printf(out, "IF:%d %u", packet->flag, packet->detail);
		break;
	case PDX_PT_MODE_TSX:
		pdx_out_printf(out, "TXAbort:%d InTX:%d", !!(payload & PDX_PT_TSX_ABORT),
			       !!(payload & PDX_PT_TSX_INSIDE));
		break;
	case PDX_PT_PIP:
		pdx_out_printf(out, "0x%" PRIx64 " (NR=%d)", payload >> 5, packet->flag);
		break;
	case PDX_PT_PTW:
	case PDX_PT_TRIG:
		pdx_out_printf(out, "0x%" PRIx64 " %s", payload, ip_bit);
		break;
	case PDX_PT_EXSTOP:
	case PDX_PT_BEP:
		pdx_out_string(out, ip_bit);
		break;
	case PDX_PT_MWAIT:
	case PDX_PT_PWRE:
	case PDX_PT_PWRX:
		write_power(out, packet);
		break;
	case PDX_PT_BBP:
		pdx_out_printf(out, "SZ %u-byte Type 0x%" PRIx64, packet->detail, payload);
		break;
	case PDX_PT_BIP:
		pdx_out_printf(out, "ID 0x%02x Value 0x%" PRIx64, packet->detail, payload);
		break;
	case PDX_PT_CFE:
		pdx_out_printf(out, "%s Type 0x%02x Vector 0x%" PRIx64, ip_bit, packet->detail,
			       payload);
		break;
	case PDX_PT_EVD:
		pdx_out_printf(out, "Type 0x%02x Payload 0x%" PRIx64, packet->detail, payload);
		break;
	default:
		break;
	}
}
