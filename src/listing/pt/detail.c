/* The text of what each kind of event says about itself. */
#include <inttypes.h>

#include "listing/pt/writer.h"

static void write_cfe(struct pdx_out *out, const struct pdx_pt_event *event, bool exact)
{
	const char *name = pdx_pt_cfe_name(event->detail);

	if (name)
		pdx_out_printf(out, " cfe: %s", name);
	else
		pdx_out_printf(out, " cfe: %u", event->detail);
	pdx_out_printf(out, " IP: %d vector: %" PRIu64 " ", exact, event->value);
	for (unsigned i = 0; i < event->data->count; i++) {
		unsigned type = event->data->items[i].type;

		if (pdx_pt_evd_name(type))
			pdx_out_string(out, pdx_pt_evd_name(type));
		else
			pdx_out_printf(out, "EVD_%u", type);
		pdx_out_printf(out, ": 0x%" PRIx64 " ", event->data->items[i].value);
	}
}

static void write_ptwrite(struct pdx_out *out, uint64_t payload, bool exact)
{
	char text[9];

	pdx_out_string(out, exact ? "IP: 1 payload: 0x" : "IP: 0 payload: 0x");
	pdx_out_hex(out, payload);
	pdx_out_char(out, ' ');
	pdx_out_string(out, pdx_pt_payload_text(payload, text));
	pdx_out_char(out, ' ');
}

static void write_ratio(struct pdx_out *out, const struct pdx_pt_config *config, uint64_t ratio)
{
	struct pdx_pt_speed speed = pdx_pt_speed(config, ratio);

	pdx_out_printf(out, "%3" PRIu64 "  freq: %4" PRIu64 " MHz  (%3" PRIu64 "%%) ", ratio,
		       speed.megahertz, speed.percent);
}

void pdx_pt_write_detail(struct pdx_out *out, const struct pdx_pt_config *config,
			 const struct pdx_pt_event *event)
{
	struct pdx_pt_power power = pdx_pt_power(event->value);
	bool exact = event->flags & PDX_PT_EXACT_IP;

	switch (event->kind) {
	case PDX_PT_EVENT_PTWRITE:
		write_ptwrite(out, event->value, exact);
		break;
	case PDX_PT_EVENT_CBR:
		write_ratio(out, config, event->value);
		break;
	case PDX_PT_EVENT_MWAIT:
		pdx_out_printf(out, "hints: 0x%x extensions: 0x%x ", power.hints, power.extensions);
		break;
	case PDX_PT_EVENT_PWRE:
		pdx_out_printf(out, "hw: %d cstate: %u sub-cstate: %u ", power.by_hardware,
			       power.cstate, power.sub_cstate);
		break;
	case PDX_PT_EVENT_EXSTOP:
		pdx_out_printf(out, "IP: %d ", exact);
		break;
	case PDX_PT_EVENT_PWRX:
		pdx_out_printf(out, "deepest cstate: %u last cstate: %u wake reason: 0x%x ",
			       power.deepest_cstate, power.last_cstate, power.wake_reason);
		break;
	case PDX_PT_EVENT_PSB:
		pdx_out_printf(out, "offset: 0x%" PRIx64 " ", event->value);
		break;
	case PDX_PT_EVENT_CFE:
		write_cfe(out, event, exact);
		break;
	case PDX_PT_EVENT_IFLAG:
		pdx_out_printf(out, "IFLAG: %d->%d %s branch ", !event->value, !!event->value,
			       event->detail ? "via" : "non");
		break;
	default:
		break;
	}
}
