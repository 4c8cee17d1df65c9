/* The lines that formats/events.schema.json describes. */
#include "capture/tracepoint/tracing.h"
#include "listing/events/line.h"
#include "listing/json_parts.h"

enum { FIELD_TEXT_MAX = UINT16_MAX };

static void write_place(struct pdx_json *json, const struct pdx_resolved_address *resolved,
			bool returns)
{
	if (!resolved) {
		pdx_json_null(json, "ip");
		pdx_json_null(json, "symbol");
		pdx_json_null(json, "dso");
		return;
	}
	pdx_json_address(json, "ip", resolved->ip + returns);
	pdx_json_string(json, "symbol", pdx_symbol_name(resolved));
	if (resolved->symbol)
		pdx_json_count(json, "offset", resolved->offset + returns);
	pdx_json_string(json, "dso", pdx_dso_name(resolved));
}

static void write_details(struct pdx_json *json, const struct pdx_record *sample)
{
	uint64_t type = sample->recorder->attr.sample_type;
	uint64_t weighted = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT;
	struct pdx_sample_details details;

	if (!(type & (PERF_SAMPLE_ADDR | weighted | PERF_SAMPLE_DATA_SRC)) ||
	    !pdx_sample_details(sample, &details))
		return;
	if (type & PERF_SAMPLE_ADDR)
		pdx_json_address(json, "data_address", details.address);
	if (type & weighted)
		pdx_json_count(json, "weight", details.weight);
	if (type & PERF_SAMPLE_DATA_SRC)
		pdx_json_address(json, "data_source", details.data_source);
}

static void write_number(struct pdx_json *json, const char *name,
			 const struct pdx_trace_field *field, struct pdx_cursor *bytes,
			 uint32_t size)
{
	uint64_t value = pdx_field_number(bytes, size, field->is_signed && !field->is_pointer);

	if (field->is_pointer)
		pdx_json_address(json, name, value);
	else if (field->is_signed)
		pdx_json_signed(json, name, (int64_t)value);
	else
		pdx_json_count(json, name, value);
}

static void write_field(struct pdx_json *json, const struct pdx_trace_field *field,
			struct pdx_cursor bytes)
{
	char text[FIELD_TEXT_MAX + 1];

	if (bytes.failed) {
		pdx_json_null(json, field->name);
	} else if (field->is_text) {
		size_t length = PDX_MIN(bytes.left, FIELD_TEXT_MAX);

		memcpy(text, bytes.next, length);
		text[length] = '\0';
		pdx_json_string(json, field->name, text);
	} else if (field->element_size) {
		pdx_json_array(json, field->name);
		while (bytes.left >= field->element_size)
			write_number(json, NULL, field, &bytes, field->element_size);
		pdx_json_end_array(json);
	} else {
		write_number(json, field->name, field, &bytes, field->size);
	}
}

static size_t write_trace(struct pdx_json *json, const struct pdx_record *sample)
{
	const struct pdx_tracepoint *tracepoint = sample->event->tracepoint;

	pdx_json_object(json, "fields");
	for (size_t i = 0; i < tracepoint->field_count; i++)
		write_field(json, &tracepoint->fields[i],
			    pdx_field_bytes(&tracepoint->fields[i], sample->parts.raw));
	pdx_json_end_object(json);

	/* Only the member's name stays. */
	pdx_json_null(json, "trace");
	if (!json->out->failure)
		json->out->used -= strlen("null");
	return json->out->used;
}

static void write_chain(struct pdx_json *json, const struct pdx_event_line *line)
{
	pdx_json_array(json, "callchain");
	for (size_t i = 0; i < line->frame_count; i++) {
		pdx_json_object(json, NULL);
		write_place(json, line->frames[i].resolved, line->frames[i].returns);
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
	if (line->cut)
		pdx_json_string(json, "cut", pdx_stack_end_name(line->cut));
}

static void write_branches(struct pdx_json *json, struct pdx_cursor branches)
{
	pdx_json_array(json, "branches");
	for (struct pdx_branch_record record; pdx_branch_record_take(&branches, &record);) {
		pdx_json_object(json, NULL);
		pdx_json_address(json, "from", record.from);
		pdx_json_address(json, "to", record.to);
		if (record.mispredicted || record.predicted)
			pdx_json_bool(json, "mispredicted", record.mispredicted);
		if (record.cycles)
			pdx_json_count(json, "cycles", record.cycles);
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
}

size_t pdx_event_line_write_json(const struct pdx_event_line *line, struct pdx_out *out)
{
	const struct pdx_record *record = line->record;
	struct pdx_json json = { .out = out, .one_line = true };
	size_t trace_at = 0;

	pdx_json_document(&json, "events");
	pdx_json_string(&json, "event", line->change ? PDX_SWITCH_EVENT : record->event->name);
	pdx_json_string(&json, "kind",
			line->change					   ? "switch"
			: record->event->attr.type == PERF_TYPE_TRACEPOINT ? "tracepoint"
									   : "sample");
	pdx_json_string(&json, "comm", line->comm);
	pdx_json_id(&json, "pid", record->pid);
	pdx_json_id(&json, "tid", record->tid);
	pdx_json_id(&json, "cpu", record->cpu);
	if (record->time == PDX_NO_TIME)
		pdx_json_null(&json, "time");
	else
		pdx_json_count(&json, "time", record->time);
	write_place(&json, line->resolved, false);
	if (line->change) {
		pdx_json_switch(&json, line->change);
	} else {
		pdx_json_count(&json, "period", record->period);
		write_details(&json, record);
	}
	if (line->has_trace)
		trace_at = write_trace(&json, record);
	if (line->has_chain)
		write_chain(&json, line);
	if (line->branches)
		write_branches(&json, *line->branches);
	pdx_json_end_object(&json);
	return trace_at;
}
