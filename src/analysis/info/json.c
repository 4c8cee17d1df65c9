/* The document that formats/info.schema.json describes. */
#include "output/json.h"
#include "analysis/info/info.h"
#include "output/diagnostics.h"
#include "output/real.h"

static void write_count_or_null(struct pdx_json *json, const char *name, uint64_t value, bool known)
{
	if (known)
		pdx_json_count(json, name, value);
	else
		pdx_json_null(json, name);
}

static void write_names(struct pdx_json *json, const char *name, struct pdx_names names)
{
	pdx_json_array(json, name);
	for (size_t i = 0; i < names.count; i++)
		pdx_json_string(json, NULL, names.items[i]);
	pdx_json_end_array(json);
}

static void write_header(struct pdx_json *json, const struct pdx_capture_info *header)
{
	pdx_json_object(json, "header");
	pdx_json_count(json, "size", header->size);
	pdx_json_string(json, "mode",
			header->pipe_mode   ? "pipe"
			: header->directory ? "directory"
					    : "file");
	pdx_json_bool(json, "big_endian", header->big_endian);
	pdx_json_bool(json, "compressed", header->compressed);
	pdx_json_string(json, "hostname", header->hostname);
	pdx_json_string(json, "os_release", header->os_release);
	pdx_json_string(json, "arch", header->arch);
	pdx_json_string(json, "cpu", header->cpu_description);
	pdx_json_string(json, "cpuid", header->cpuid);
	write_count_or_null(json, "cpus", header->cpu_count, header->cpu_count);
	pdx_json_string(json, "perf_version", header->perf_version);
	write_names(json, "command_line", header->command_line);
	pdx_json_end_object(json);
}

static void write_event(struct pdx_json *json, const struct pdx_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const char *fields[PDX_SAMPLE_FIELDS_MAX];

	pdx_json_row(json, NULL);
	pdx_json_string(json, "name", event->name);
	pdx_json_count(json, "samples", event->samples);
	write_count_or_null(json, "readings", event->yielded, attr->sample_type & PERF_SAMPLE_READ);
	write_count_or_null(json, "frequency", attr->sample_freq, attr->freq);
	write_count_or_null(json, "period", attr->sample_period,
			    !attr->freq && attr->sample_period);
	pdx_json_count(json, "type", attr->type);
	pdx_json_address(json, "config", attr->config);
	write_names(json, "fields",
		    (struct pdx_names){ fields, pdx_info_sample_fields(event, fields) });
	pdx_json_end_object(json);
}

static void write_records(struct pdx_json *json, const struct pdx_capture *capture)
{
	const struct pdx_capture_tally *tally = pdx_capture_tally(capture);
	struct pdx_record_count counts[PDX_COUNTED_TYPES_MAX];
	size_t types = pdx_capture_record_counts(capture, counts);
	char name[PDX_TYPE_NAME_SIZE];

	pdx_json_object(json, "records");
	for (size_t i = 0; i < types; i++)
		pdx_json_count(json, pdx_info_type_name(counts[i].type, name), counts[i].count);
	pdx_json_end_object(json);
	pdx_json_row(json, "losses");
	pdx_json_count(json, "lost_records", tally->lost_records);
	pdx_json_count(json, "lost_samples", tally->lost_samples);
	pdx_json_count(json, "unknown_records", tally->unknown_records);
	pdx_json_count(json, "damaged_records", tally->damaged_records);
	pdx_json_count(json, "unread_bytes", tally->unread_bytes);
	pdx_json_end_object(json);
	write_count_or_null(json, "first_time", tally->first_time,
			    tally->first_time != PDX_NO_TIME);
	write_count_or_null(json, "last_time", tally->last_time, tally->last_time != PDX_NO_TIME);
}

static void write_trace(struct pdx_json *json, const struct pdx_pt_trace *trace)
{
	if (!trace->present) {
		pdx_json_null(json, "trace");
		return;
	}
	pdx_json_row(json, "trace");
	pdx_json_count(json, "bytes", trace->bytes);
	pdx_json_count(json, "streams", trace->streams.count);
	pdx_json_bool(json, "branches", trace->config.branches);
	pdx_json_end_object(json);
}

static void write_need(struct pdx_json *json, const struct pdx_need *need, uint64_t total)
{
	const struct pdx_binary *binary = need->binary ? need->binary : &(struct pdx_binary){ 0 };

	pdx_json_object(json, NULL);
	pdx_json_string(json, "path", binary->path);
	pdx_json_string(json, "build_id", binary->build_id);
	pdx_json_string(json, "state", pdx_need_state(need));
	pdx_json_string(json, "found_at", binary->found_at);
	pdx_json_count(json, "count", need->count);
	pdx_json_share(json, "share", pdx_share(need->count, total));
	pdx_json_count(json, "unknown", need->unknown);
	pdx_json_share(json, "unknown_share", pdx_share(need->unknown, total));
	write_names(json, "tried", binary->tried);
	pdx_json_string(json, "problem", pdx_need_problem(need));
	pdx_json_string(json, "remedy", pdx_need_remedy(need));
	pdx_json_end_object(json);
}

void pdx_info_write_json(const struct pdx_info *info, struct pdx_out *out)
{
	const struct pdx_recording *recording = info->recording;
	const struct pdx_capture_info *header = pdx_capture_info(recording->capture);
	struct pdx_json json = { .out = out };

	pdx_json_document(&json, "info");
	pdx_json_string(&json, "capture", recording->name);
	write_header(&json, header);
	pdx_json_array(&json, "events");
	for (size_t i = 0; i < header->event_count; i++)
		write_event(&json, header->events[i]);
	pdx_json_end_array(&json);
	write_records(&json, recording->capture);
	write_trace(&json, &recording->trace);
	pdx_json_string(&json, "unit", info->traced ? "instructions" : "samples");
	pdx_json_count(&json, "total", info->total);
	pdx_json_array(&json, "binaries");
	pdx_vec_each (need, &info->needs)
		write_need(&json, need, info->total);
	pdx_json_end_array(&json);
	pdx_json_diagnostics(&json, recording->diags);
	pdx_json_end_object(&json);
}
