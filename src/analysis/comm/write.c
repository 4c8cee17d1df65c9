#include "analysis/comm/write.h"

#include <inttypes.h>
#include <math.h>

#include "output/diagnostics.h"
#include "output/escape.h"
#include "output/real.h"

enum { NUMBERED = PDX_BY_CALL | PDX_BY_REGION | PDX_BY_SLICE | PDX_BY_OBJECT | PDX_BY_MERGED };

/* Builds one label at a time. After a failure labels are empty, and labeller_fini() says so. */
struct labeller {
	const struct pdx_comm_report *comm;
	struct pdx_out text;
};

static struct labeller labeller_of(const struct pdx_comm_report *comm)
{
	return (struct labeller){ comm, pdx_out_to_memory() };
}

static enum pdx_status labeller_fini(struct labeller *labeller, struct pdx_error *err)
{
	bool failed = labeller->text.failure;

	pdx_out_fini(&labeller->text);
	return failed ? pdx_fail_memory(err) : PDX_OK;
}

static const char *take_label(struct labeller *labeller)
{
	const char *text = pdx_out_text(&labeller->text);

	labeller->text.used = 0;
	return text ? text : "";
}

static const char *label(struct labeller *labeller, const struct pdx_comm_group *group)
{
	struct pdx_out *text = &labeller->text;

	if (group->by & PDX_BY_OBJECT)
		pdx_out_string(text, "object:");
	if (group->by & PDX_BY_THREAD) {
		pdx_out_decimal(text, group->thread);
		if (group->by != PDX_BY_THREAD)
			pdx_out_char(text, ':');
	}
	if (group->by & PDX_BY_FUNCTION) {
		pdx_out_string(text, pdx_comm_function(labeller->comm, group->function)->label);
		if (group->by & NUMBERED)
			pdx_out_char(text, ':');
	}
	if (group->by & NUMBERED)
		pdx_out_signed(text, group->number);
	return take_label(labeller);
}

static const char *number_name(unsigned by)
{
	return by & PDX_BY_CALL ? "call" : by & PDX_BY_REGION ? "region" : "slice";
}

/* Short enough to draw, without the thread that holds the group. */
static const char *caption(struct labeller *labeller, const struct pdx_comm_group *group)
{
	const char *name = pdx_comm_function(labeller->comm, group->function)->name;

	if (group->by == PDX_BY_THREAD)
		pdx_out_printf(&labeller->text, "thread %u", (unsigned)group->thread);
	if (group->by & PDX_BY_FUNCTION)
		pdx_out_string(&labeller->text, name ? name : PDX_UNKNOWN);
	if (group->by & PDX_BY_CALL)
		pdx_out_printf(&labeller->text, " #%" PRId64, group->number);
	else if (group->by & NUMBERED)
		pdx_out_printf(&labeller->text, "%s %" PRId64, number_name(group->by),
			       group->number);
	return take_label(labeller);
}

static const char *label_at(struct labeller *labeller, uint32_t group)
{
	return label(labeller, &labeller->comm->groups.items[group]);
}

static size_t flows_shown(const struct pdx_comm_report *comm, size_t top)
{
	return top ? PDX_MIN(top, comm->flows.count) : comm->flows.count;
}

enum pdx_status pdx_comm_flow_table(const struct pdx_comm_report *comm, size_t top,
				    bool short_names, struct pdx_table *table,
				    struct pdx_error *err)
{
	static const struct pdx_column columns[] = {
		{ .name = "bytes" }, { .name = "share" }, { .name = "writer" }, { .name = "reader" }
	};
	__typeof__(label) *name = short_names ? caption : label;
	struct labeller labeller = labeller_of(comm);
	enum pdx_status status = pdx_table_add_columns(table, columns, PDX_COUNT(columns), err);

	for (size_t i = 0; status == PDX_OK && i < flows_shown(comm, top); i++) {
		const struct pdx_comm_flow *flow = &comm->flows.items[i];
		const char *writer = pdx_arena_string(
			&table->arena, name(&labeller, &comm->groups.items[flow->writer]));
		const char *reader = pdx_arena_string(
			&table->arena, name(&labeller, &comm->groups.items[flow->reader]));
		struct pdx_cell cells[] = { PDX_COUNT_CELL(flow->bytes),
					    PDX_SHARE_CELL(
						    pdx_share(flow->bytes, comm->bytes_between)),
					    PDX_TEXT_CELL(writer), PDX_TEXT_CELL(reader) };

		status = writer && reader ? pdx_table_add_row(table, cells, err)
					  : pdx_fail_memory(err);
	}
	PDX_TRY(labeller_fini(&labeller, err));
	return status;
}

static enum pdx_status usage_table(const struct pdx_comm_report *comm, struct pdx_table *table,
				   struct pdx_error *err)
{
	static const struct pdx_column columns[] = {
		{ .name = "group" }, { .name = "allocations" }, { .name = "releases" },
		{ .name = "bytes" }, { .name = "peak_bytes" },	{ .name = "live_bytes" },
	};
	struct labeller labeller = labeller_of(comm);
	enum pdx_status status = pdx_table_add_columns(table, columns, PDX_COUNT(columns), err);

	for (size_t i = 0; status == PDX_OK && i < comm->usages.count; i++) {
		const struct pdx_comm_usage *usage = &comm->usages.items[i];
		const char *group = pdx_arena_string(&table->arena, label(&labeller, &usage->key));
		struct pdx_cell cells[] = {
			PDX_TEXT_CELL(group),
			PDX_COUNT_CELL(usage->allocations),
			PDX_COUNT_CELL(usage->releases),
			PDX_COUNT_CELL(usage->bytes),
			PDX_COUNT_CELL(usage->peak_bytes),
			PDX_COUNT_CELL(usage->live_bytes),
		};

		status = group ? pdx_table_add_row(table, cells, err) : pdx_fail_memory(err);
	}
	PDX_TRY(labeller_fini(&labeller, err));
	return status;
}

static void write_csv_label(struct labeller *labeller, uint32_t group, struct pdx_out *out)
{
	/* A label of numbers needs no quotes, and a negative region is no formula. */
	if (labeller->comm->by & PDX_BY_FUNCTION)
		pdx_write_csv_field(out, label_at(labeller, group));
	else
		pdx_out_string(out, label_at(labeller, group));
	pdx_out_char(out, ',');
}

/*
 * As pinprocess.py writes it, with CR LF and no header. It goes row by row, because a table of
 * millions of labels would be several times the flows' size.
 */
static enum pdx_status write_csv(const struct pdx_comm_report *comm, size_t top,
				 struct pdx_out *out, struct pdx_error *err)
{
	struct labeller labeller = labeller_of(comm);

	for (size_t i = 0; i < flows_shown(comm, top) && !out->failure; i++) {
		write_csv_label(&labeller, comm->flows.items[i].writer, out);
		write_csv_label(&labeller, comm->flows.items[i].reader, out);
		pdx_out_decimal(out, comm->flows.items[i].bytes);
		pdx_out_string(out, "\r\n");
	}
	return labeller_fini(&labeller, err);
}

/* A flag for each group: whether a flow that is shown names it. The caller frees them. */
static bool *groups_shown(const struct pdx_comm_report *comm, size_t top)
{
	bool *shown = calloc(comm->groups.count + 1, sizeof(*shown));

	for (size_t i = 0; shown && i < flows_shown(comm, top); i++)
		shown[comm->flows.items[i].writer] = shown[comm->flows.items[i].reader] = true;
	return shown;
}

static void write_json_group(struct labeller *labeller, uint32_t index, struct pdx_json *json)
{
	const struct pdx_comm_group *group = &labeller->comm->groups.items[index];
	const struct pdx_comm_function *function =
		pdx_comm_function(labeller->comm, group->function);

	pdx_json_row(json, NULL);
	pdx_json_count(json, "id", index);
	pdx_json_string(json, "label", label(labeller, group));
	if (group->by & PDX_BY_THREAD)
		pdx_json_count(json, "thread", group->thread);
	if (group->by & PDX_BY_FUNCTION) {
		pdx_json_address(json, "address", (uint64_t)function->key);
		pdx_json_string(json, "image", function->image);
		pdx_json_string(json, "function", function->name);
		pdx_json_string(json, "file", function->file);
		pdx_json_signed(json, "line", function->line);
	}
	if (group->by & NUMBERED)
		pdx_json_signed(json, number_name(group->by), group->number);
	pdx_json_end_object(json);
}

static enum pdx_status write_json_flows(const struct pdx_comm_report *comm, size_t top,
					struct pdx_json *json, struct pdx_error *err)
{
	struct labeller labeller = labeller_of(comm);
	bool *shown = groups_shown(comm, top);

	if (!shown)
		return pdx_fail_memory(err);
	pdx_json_array(json, "groups");
	for (uint32_t i = 0; i < comm->groups.count && !json->out->failure; i++)
		if (shown[i])
			write_json_group(&labeller, i, json);
	pdx_json_end_array(json);
	free(shown);

	pdx_json_array(json, "flows");
	for (size_t i = 0; i < flows_shown(comm, top) && !json->out->failure; i++) {
		const struct pdx_comm_flow *flow = &comm->flows.items[i];

		pdx_json_row(json, NULL);
		pdx_json_string(json, "writer", label_at(&labeller, flow->writer));
		pdx_json_string(json, "reader", label_at(&labeller, flow->reader));
		pdx_json_count(json, "bytes", flow->bytes);
		pdx_json_real(json, "share", pdx_share(flow->bytes, comm->bytes_between));
		pdx_json_count(json, "writer_id", flow->writer);
		pdx_json_count(json, "reader_id", flow->reader);
		pdx_json_end_object(json);
	}
	pdx_json_end_array(json);
	return labeller_fini(&labeller, err);
}

static void write_dot_nodes(struct labeller *labeller, const bool *shown, struct pdx_out *out)
{
	const struct pdx_comm_report *comm = labeller->comm;
	bool clustered = comm->by & PDX_BY_THREAD && comm->by != PDX_BY_THREAD;
	const struct pdx_comm_group *previous = NULL;

	for (uint32_t i = 0; i < comm->groups.count && !out->failure; i++) {
		const struct pdx_comm_group *group = &comm->groups.items[i];
		unsigned thread = group->thread;

		if (!shown[i])
			continue;
		if (clustered && (!previous || previous->thread != thread))
			pdx_out_printf(out, "%s\tsubgraph cluster_%u {\n\t\tlabel=\"thread %u\";\n",
				       previous ? "\t}\n" : "", thread, thread);
		pdx_out_printf(out, "%s\tg%u [label=", clustered ? "\t" : "", i);
		pdx_write_dot_string(out, caption(labeller, group));
		pdx_out_string(out, ", tooltip=");
		pdx_write_dot_string(out, label(labeller, group));
		pdx_out_string(out, "];\n");
		previous = group;
	}
	if (clustered && previous)
		pdx_out_string(out, "\t}\n");
}

static enum pdx_status write_dot(const struct pdx_comm_report *comm, size_t top,
				 struct pdx_out *out, struct pdx_error *err)
{
	struct labeller labeller = labeller_of(comm);
	bool *shown = groups_shown(comm, top);
	uint64_t largest = 1;

	if (!shown)
		return pdx_fail_memory(err);
	pdx_out_string(out, "digraph comm {\n"
			    "\tgraph [rankdir=LR, fontname=\"Helvetica\", color=\"#999999\"];\n"
			    "\tnode [shape=box, style=\"rounded,filled\", fillcolor=\"#e8f0f8\", "
			    "fontname=\"Helvetica\"];\n"
			    "\tedge [color=\"#0072b2\", fontname=\"Helvetica\", fontsize=10];\n");
	write_dot_nodes(&labeller, shown, out);
	free(shown);
	pdx_vec_each (flow, &comm->flows)
		largest = PDX_MAX(largest, flow->bytes);
	for (size_t i = 0; i < flows_shown(comm, top) && !out->failure; i++) {
		const struct pdx_comm_flow *flow = &comm->flows.items[i];

		pdx_out_printf(out, "\tg%u -> g%u [label=\"%s B\", penwidth=%.2f];\n", flow->writer,
			       flow->reader, PDX_GROUPED(flow->bytes),
			       0.5 + 4.5 * sqrt((double)flow->bytes / (double)largest));
	}
	pdx_out_string(out, "}\n");
	return labeller_fini(&labeller, err);
}

static enum pdx_status write_text(const struct pdx_comm_report *comm,
				  const struct pdx_table_style *style, struct pdx_out *out,
				  struct pdx_error *err)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	size_t shown = flows_shown(comm, style->top);

	PDX_TRY(pdx_comm_flow_table(comm, style->top, false, &table, err));
	pdx_out_printf(out, "%s of the %s bytes read passed between groups, in %s flow%s\n",
		       PDX_GROUPED(comm->bytes_between), PDX_GROUPED(comm->bytes_read),
		       PDX_GROUPED(comm->flows.count), pdx_plural(comm->flows.count));
	if (shown) {
		pdx_out_char(out, '\n');
		pdx_table_write_text(&table, style, out);
	}
	if (shown < comm->flows.count)
		pdx_out_printf(out, "... and %s more (--top 0 shows all)\n",
			       PDX_GROUPED(comm->flows.count - shown));
	return PDX_OK;
}

static void open_document(const struct pdx_comm_report *comm, const struct pdx_comm_output *output,
			  const char *kind, struct pdx_json *json)
{
	pdx_json_document(json, kind);
	pdx_json_string(json, "groupby", output->groupby);
	pdx_json_count(json, "records", comm->records);
	pdx_json_count(json, "threads", comm->threads);
	pdx_json_bool(json, "partial", output->diags->partial);
}

enum pdx_status pdx_comm_write_flows(struct pdx_comm_report *comm,
				     const struct pdx_comm_output *output, struct pdx_error *err)
{
	struct pdx_json json = { .out = output->out };
	size_t top = output->style.top;

	if (top || !pdx_equal(output->format, "csv"))
		pdx_comm_sort_by_size(comm);
	if (pdx_equal(output->format, "csv"))
		return write_csv(comm, top, output->out, err);
	if (pdx_equal(output->format, "text"))
		return write_text(comm, &output->style, output->out, err);
	if (pdx_equal(output->format, "dot"))
		return write_dot(comm, top, output->out, err);
	open_document(comm, output, "comm", &json);
	pdx_json_count(&json, "bytes_read", comm->bytes_read);
	pdx_json_count(&json, "total", comm->bytes_between);
	PDX_TRY(write_json_flows(comm, top, &json, err));
	pdx_json_diagnostics(&json, output->diags);
	pdx_json_end_object(&json);
	return PDX_OK;
}

enum pdx_status pdx_comm_write_allocations(const struct pdx_comm_report *comm,
					   const struct pdx_comm_output *output,
					   struct pdx_error *err)
{
	PDX_CLEANUP(pdx_table_fini) struct pdx_table table = { 0 };
	struct pdx_json json = { .out = output->out };

	PDX_TRY(usage_table(comm, &table, err));
	if (pdx_equal(output->format, "json")) {
		open_document(comm, output, "comm-allocations", &json);
		pdx_json_count(&json, "unknown_releases", comm->unknown_releases);
		pdx_table_write_json(&table, &output->style, "allocations", &json);
		pdx_json_diagnostics(&json, output->diags);
		pdx_json_end_object(&json);
	} else if (pdx_equal(output->format, "text")) {
		pdx_table_write_text(&table, &output->style, output->out);
	} else {
		pdx_table_write_csv(&table, &output->style, output->out);
	}
	return PDX_OK;
}
