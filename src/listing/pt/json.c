/* The PT listing as JSON lines: formats/pt.schema.json. */
#include "output/json.h"
#include "listing/json_parts.h"
#include "listing/pt/writer.h"
#include "output/escape.h"

/* For text that needs no escapes. */
static void write_quoted(struct pdx_out *out, const char *text)
{
	pdx_out_char(out, '"');
	pdx_out_string(out, text);
	pdx_out_char(out, '"');
}

static void write_opening(struct pdx_out *out, const struct pdx_pt_writer *writer,
			  const struct pdx_item *item)
{
	pdx_out_string(out, "{\"schema\":\"pdx.pt/1\",\"event\":");
	if (item->kind == PDX_ITEM_TRACE)
		write_quoted(out, writer->names[item->event->kind]);
	else if (item->kind == PDX_ITEM_SAMPLE)
		pdx_write_json_string(out, item->record->event->name);
	else
		write_quoted(out, item->kind == PDX_ITEM_SWITCH ? "switch" : "error");
}

/* For members that are written once, and then copied into many lines. */
static struct pdx_json members_in(struct pdx_out *out)
{
	return (struct pdx_json){ .out = out, .one_line = true, .depth = 1, .needs_comma = true };
}

static void write_thread(struct pdx_json *json, const struct pdx_pt_writer *writer,
			 const struct pdx_item *item)
{
	const struct pdx_task *task = pdx_pt_writer_task(writer, item);
	char name[PDX_NUMBER_SIZE];

	pdx_json_string(json, "comm", pdx_pt_thread_name(task, name));
	pdx_json_id(json, "pid", task->pid);
	pdx_json_id(json, "tid", task->tid);
	pdx_json_id(json, "cpu", item->cpu);
	if (item->machine_pid) {
		pdx_json_signed(json, "machine_pid", item->machine_pid);
		pdx_json_id(json, "vcpu", item->vcpu);
	}
}

static void write_context(struct pdx_out *out, struct pdx_pt_writer *writer,
			  const struct pdx_item *item)
{
	struct pdx_pt_line_start *start = pdx_pt_writer_start(writer, item);
	struct pdx_json members = members_in(&start->text);
	bool fits = pdx_pt_start_fits(start, item);

	if (!fits) {
		start->text.used = 0;
		write_thread(&members, writer, item);
		pdx_pt_start_adopt(start, item);
	}
	if (!fits || start->time != item->time) {
		start->time = item->time;
		start->text.used = start->time_at;
		pdx_json_count(&members, "time", item->time == PDX_NO_TIME ? 0 : item->time);
		writer->out_of_memory |= start->text.failure != 0;
	}
	pdx_out_bytes(out, start->text.bytes, start->text.used);
}

struct place_names {
	const char *ip, *symbol, *offset, *dso;
};

static const struct place_names own_place = { "ip", "symbol", "offset", "dso" };
static const struct place_names target_place = { "to", "to_symbol", "to_offset", "to_dso" };

static void write_place(struct pdx_json *json, const struct place_names *names,
			const struct pdx_resolved_address *resolved)
{
	pdx_json_address(json, names->ip, resolved->ip);
	pdx_json_string(json, names->symbol, pdx_symbol_name(resolved));
	if (resolved->symbol)
		pdx_json_count(json, names->offset, resolved->offset);
	pdx_json_string(json, names->dso, pdx_dso_name(resolved));
}

/* kept is one of the texts in the address's memo. */
static void copy_place(struct pdx_out *out, struct pdx_pt_writer *writer,
		       const struct place_names *names, const struct pdx_resolved_address *resolved,
		       struct pdx_pt_text *kept)
{
	if (!kept->bytes) {
		struct pdx_json members = members_in(pdx_pt_writer_draft(writer));

		write_place(&members, names, resolved);
		*kept = pdx_pt_writer_keep(writer);
	}
	pdx_pt_write_piece(out, *kept);
}

static void write_insn(struct pdx_json *json, struct pdx_pt_writer *writer,
		       struct pdx_resolved_address *resolved, unsigned bits)
{
	struct pdx_pt_memo *memo = pdx_pt_memo_in_mode(resolved, bits);

	if (!memo->insn.bytes) {
		struct pdx_json members = members_in(pdx_pt_writer_draft(writer));
		char hex[2 * PDX_INSN_MAX_LENGTH + 1] = "";
		struct pdx_pt_disassembly insn;

		if (pdx_pt_disassemble(resolved, bits, writer->listing->syntax, &insn)) {
			pdx_put_hex_bytes(hex, insn.bytes, insn.length);
			pdx_json_string(&members, "bytes", hex);
			pdx_json_string(&members, "insn", insn.text);
		}
		memo->insn = pdx_pt_writer_keep(writer);
	}
	pdx_pt_write_piece(json->out, memo->insn);
}

static void write_source(struct pdx_json *json, struct pdx_pt_writer *writer,
			 struct pdx_resolved_address *resolved)
{
	const struct pdx_frame *frame = pdx_pt_writer_frame(writer, resolved);
	struct pdx_span line;

	if (!frame->file)
		return;
	pdx_json_string(json, "file", frame->file);
	pdx_json_count(json, "line", frame->line);
	if (!pdx_sources_line(writer->listing->sources, frame->file, frame->line, &line))
		return;
	pdx_out_bytes(pdx_pt_writer_draft(writer), line.start, pdx_span_length(line));
	pdx_json_string(json, "source", pdx_out_text(&writer->scratch));
}

static void write_cfe(struct pdx_json *json, const struct pdx_pt_event *event)
{
	pdx_json_count(json, "type", event->detail);
	pdx_json_string(json, "name", pdx_pt_cfe_name(event->detail));
	pdx_json_count(json, "vector", event->value);
	pdx_json_array(json, "data");
	for (unsigned i = 0; i < event->data->count; i++) {
		pdx_json_object(json, NULL);
		pdx_json_count(json, "type", event->data->items[i].type);
		pdx_json_address(json, "value", event->data->items[i].value);
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
}

static void write_detail(struct pdx_json *json, const struct pdx_pt_config *config,
			 const struct pdx_pt_event *event)
{
	struct pdx_pt_power power = pdx_pt_power(event->value);

	if (event->kind == PDX_PT_EVENT_PTWRITE || event->kind == PDX_PT_EVENT_EXSTOP ||
	    event->kind == PDX_PT_EVENT_CFE)
		pdx_json_bool(json, "exact_ip", event->flags & PDX_PT_EXACT_IP);
	switch (event->kind) {
	case PDX_PT_EVENT_INSTRUCTION:
		pdx_json_count(json, "period", event->value);
		break;
	case PDX_PT_EVENT_PTWRITE:
		pdx_json_address(json, "payload", event->value);
		break;
	case PDX_PT_EVENT_PSB:
		pdx_json_count(json, "position", event->value);
		break;
	case PDX_PT_EVENT_CBR:
		pdx_json_count(json, "ratio", event->value);
		pdx_json_count(json, "mhz", pdx_pt_speed(config, event->value).megahertz);
		pdx_json_count(json, "percent", pdx_pt_speed(config, event->value).percent);
		break;
	case PDX_PT_EVENT_MWAIT:
		pdx_json_count(json, "hints", power.hints);
		pdx_json_count(json, "extensions", power.extensions);
		break;
	case PDX_PT_EVENT_PWRE:
		pdx_json_bool(json, "hw", power.by_hardware);
		pdx_json_count(json, "cstate", power.cstate);
		pdx_json_count(json, "sub_cstate", power.sub_cstate);
		break;
	case PDX_PT_EVENT_PWRX:
		pdx_json_count(json, "deepest_cstate", power.deepest_cstate);
		pdx_json_count(json, "last_cstate", power.last_cstate);
		pdx_json_count(json, "wake_reason", power.wake_reason);
		break;
	case PDX_PT_EVENT_CFE:
		write_cfe(json, event);
		break;
	case PDX_PT_EVENT_IFLAG:
		pdx_json_bool(json, "enabled", event->value);
		pdx_json_bool(json, "via_branch", event->detail);
		break;
	default:
		break;
	}
}

static void write_flags(struct pdx_json *json, const struct pdx_pt_event *event)
{
	char flags[PDX_PT_FLAGS_SIZE];

	if (event->kind == PDX_PT_EVENT_BRANCH || event->kind == PDX_PT_EVENT_TRANSACTION) {
		pdx_out_string(json->out, ",\"flags\":");
		write_quoted(json->out, pdx_pt_flags_text(event, flags));
	}
	if (event->flags & PDX_PT_IN_TRANSACTION)
		pdx_json_bool(json, "in_transaction", true);
	if (event->flags & PDX_PT_INTERRUPTS_OFF)
		pdx_json_bool(json, "interrupts_disabled", true);
	if (event->flags & PDX_PT_INTERRUPTS_TOGGLE)
		pdx_json_bool(json, "interrupts_toggled", true);
	if (event->flags & PDX_PT_GUEST)
		pdx_json_bool(json, "guest", true);
}

static void write_chain(struct pdx_json *json, struct pdx_pt_writer *writer,
			const struct pdx_item *item)
{
	size_t length = pdx_pt_chain_length(writer, item);

	if (!length)
		return;
	pdx_json_array(json, "callchain");
	for (size_t i = 0; i < length; i++) {
		pdx_json_object(json, NULL);
		write_place(json, &own_place,
			    pdx_pt_writer_resolve(writer, item, pdx_pt_chain_ip(item, i)));
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
}

static void write_event(struct pdx_json *json, struct pdx_pt_writer *writer,
			const struct pdx_item *item, struct pdx_resolved_address *resolved)
{
	const struct pdx_pt_event *event = item->event;
	enum pdx_pt_view view = writer->listing->view;

	if (event->kind == PDX_PT_EVENT_BRANCH) {
		const struct pdx_resolved_address *to =
			pdx_pt_writer_resolve(writer, item, event->to);
		struct pdx_pt_memo *memo = to->memo;

		copy_place(json->out, writer, &target_place, to, &memo->target);
	}
	write_flags(json, event);
	write_detail(json, writer->config, event);
	if (event->kind == PDX_PT_EVENT_INSTRUCTION)
		write_insn(json, writer, resolved, event->bits);
	if (view == PDX_PT_VIEW_SOURCE)
		write_source(json, writer, resolved);
	if (view == PDX_PT_VIEW_CALLS && event->kind == PDX_PT_EVENT_BRANCH)
		pdx_json_count(json, "depth", pdx_pt_call_depth(item));
	if (item->cycles) {
		pdx_json_count(json, "instructions", item->instructions);
		pdx_json_count(json, "cycles", item->cycles);
	}
	write_chain(json, writer, item);
}

void pdx_pt_write_json(struct pdx_pt_writer *writer, struct pdx_out *out,
		       const struct pdx_item *item)
{
	struct pdx_resolved_address *resolved =
		pdx_pt_writer_resolve(writer, item, pdx_item_own_ip(item));
	struct pdx_pt_memo *memo = resolved->memo;
	struct pdx_json json = members_in(out);

	write_opening(out, writer, item);
	write_context(out, writer, item);
	copy_place(out, writer, &own_place, resolved, &memo->where);
	if (pdx_item_is_error(item))
		pdx_json_string(&json, "cause", pdx_pt_error_text(item));
	else if (item->kind == PDX_ITEM_TRACE)
		write_event(&json, writer, item, resolved);
	else if (item->kind == PDX_ITEM_SWITCH)
		pdx_json_switch(&json, &item->change);
	else
		pdx_json_count(&json, "period", item->record->period);
	pdx_json_end_object(&json);
}
