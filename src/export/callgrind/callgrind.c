#include "export/callgrind/callgrind.h"

#include <ctype.h>
#include <errno.h>

#include "export/callgrind/graph.h"
#include "output/escape.h"

/* What the readers take for a file or a binary that is not known. */
#define NO_PATH "???"

/* Each kind of name is numbered by itself. */
enum name_kind { OBJECT, SOURCE, FUNCTION, NAME_KINDS };

struct column {
	const char *name, *description;
	bool counts; /* and not weights */
};

struct writer {
	struct pdx_out *out;
	const struct pdx_profile *profile;
	struct pdx_call_graph graph;
	struct column columns[2];
	size_t column_count;
	struct pdx_strings names[NAME_KINDS];
	const struct pdx_graph_function *function; /* the one that the lines are of */
	const char *file;			   /* likewise */
};

static void choose_columns(struct writer *writer, const struct pdx_cost *cost)
{
	const struct pdx_profile_event *event = cost->event;
	bool traced = event && event->traced;
	struct column counts = { traced ? "Ir" : "samples",
				 traced ? "instructions executed" : "samples", true };
	struct column weights = { cost->metric && cost->operand.measure ? cost->metric
				  : event				? event->name
									: "weight",
				  pdx_cost_weighs_time(cost) ? "nanoseconds" : NULL, false };
	bool executed = traced && (!cost->operand.measure || pdx_equal(cost->metric, "executed"));

	writer->columns[writer->column_count++] =
		cost->operand.count || executed ? counts : weights;
	if (!cost->metric && pdx_profile_basis(writer->profile).weighted)
		writer->columns[writer->column_count++] = weights;
}

/* The grammar wants a letter, and then letters and digits. */
static void write_column_name(struct pdx_out *out, const char *name)
{
	if (!isalpha((unsigned char)*name))
		pdx_out_char(out, 'e');
	for (; *name; name++)
		if (isalnum((unsigned char)*name))
			pdx_out_char(out, *name);
}

static void write_cost(const struct writer *writer, struct pdx_amount cost)
{
	for (size_t i = 0; i < writer->column_count; i++) {
		pdx_out_char(writer->out, ' ');
		pdx_out_decimal(writer->out, writer->columns[i].counts ? cost.count : cost.weight);
	}
	pdx_out_char(writer->out, '\n');
}

static void write_header(const struct writer *writer, const char *calls)
{
	struct pdx_out *out = writer->out;

	pdx_out_printf(out,
		       "# callgrind format\nversion: 1\ncreator: pdx " PDX_VERSION
		       "\ndesc: Calls: %s\npositions: instr line\n",
		       calls);
	for (const struct column *column = writer->columns;
	     column < writer->columns + writer->column_count; column++) {
		pdx_out_string(out, "event: ");
		write_column_name(out, column->name);
		pdx_out_string(out, " : ");
		pdx_write_plain(out, column->counts ? column->description : column->name);
		if (!column->counts && column->description)
			pdx_out_printf(out, " in %s", column->description);
		pdx_out_char(out, '\n');
	}
	pdx_out_string(out, "events:");
	for (size_t i = 0; i < writer->column_count; i++) {
		pdx_out_char(out, ' ');
		write_column_name(out, writer->columns[i].name);
	}
	pdx_out_string(out, "\nsummary:");
	write_cost(writer, writer->graph.total);
}

/* A name is spelled out once, and then known by its number. */
static void write_name(struct writer *writer, const char *key, enum name_kind kind,
		       const char *name)
{
	struct pdx_strings *names = &writer->names[kind];
	size_t known = pdx_strings_count(names);

	if (!name || !name[strspn(name, " ")])
		name = kind == FUNCTION ? PDX_UNKNOWN : NO_PATH;
	if (!(name = pdx_intern(names, name))) {
		pdx_out_fail(writer->out, ENOMEM);
		return;
	}
	pdx_out_printf(writer->out, "%s=(%u)", key, pdx_interned_number(name) + 1);
	if (pdx_strings_count(names) > known) {
		pdx_out_char(writer->out, ' ');
		pdx_write_plain(writer->out, name);
	}
	pdx_out_char(writer->out, '\n');
}

static void enter_function(struct writer *writer, const struct pdx_graph_function *function)
{
	if (function == writer->function)
		return;
	pdx_out_char(writer->out, '\n');
	if (!writer->function || function->key.dso != writer->function->key.dso)
		write_name(writer, "ob", OBJECT, function->key.dso);
	write_name(writer, "fl", SOURCE, function->file);
	write_name(writer, "fn", FUNCTION, function->key.name);
	writer->function = function;
	writer->file = function->file;
}

static struct pdx_frame frame_of(const struct writer *writer, const struct pdx_site *site)
{
	return site->frame_count ? writer->profile->frames.items[site->first_frame]
				 : (struct pdx_frame){ 0 };
}

static void enter_file(struct writer *writer, const char *file)
{
	file = file ? file : writer->function->file;
	if (file != writer->file)
		write_name(writer, file == writer->function->file ? "fe" : "fi", SOURCE, file);
	writer->file = file;
}

static void write_position(const struct writer *writer, const struct pdx_site *site)
{
	pdx_out_string(writer->out, "0x");
	pdx_out_hex(writer->out, site->address);
	pdx_out_char(writer->out, ' ');
	pdx_out_decimal(writer->out, frame_of(writer, site).line);
}

static void write_arc(struct writer *writer, const struct pdx_site *site, const struct pdx_arc *arc)
{
	const struct pdx_graph_function *callee =
		pdx_map_at(&writer->graph.functions, arc->key.callee);

	if (callee->key.dso != writer->function->key.dso)
		write_name(writer, "cob", OBJECT, callee->key.dso);
	if (callee->file != writer->file || callee->file != writer->function->file)
		write_name(writer, "cfi", SOURCE, callee->file);
	write_name(writer, "cfn", FUNCTION, callee->key.name);
	/* After calls=0, callgrind_annotate would take the cost for the caller's own. */
	pdx_out_string(writer->out, "calls=");
	pdx_out_decimal(writer->out, PDX_MAX(pdx_arc_times(arc), 1));
	pdx_out_char(writer->out, ' ');
	write_position(writer, &writer->profile->sites.items[callee->first_site]);
	pdx_out_char(writer->out, '\n');
	write_position(writer, site);
	write_cost(writer, arc->cost);
}

static void write_body(struct writer *writer)
{
	static const struct pdx_graph_function no_caller = { .key.name = "[no caller]" };
	static const struct pdx_site nowhere;
	const struct pdx_call_graph *graph = &writer->graph;
	const struct pdx_arc *arcs = graph->arcs.items;
	size_t next = 0;

	for (uint32_t i = 0; i < writer->profile->sites.count; i++) {
		const struct pdx_site *site = &writer->profile->sites.items[i];
		struct pdx_amount cost = graph->cost_of_site[i];
		bool costs = cost.count || cost.weight;

		if (!costs && (next == graph->arcs.count || arcs[next].key.site != i))
			continue;
		enter_function(writer, pdx_map_at(&graph->functions, graph->function_of_site[i]));
		enter_file(writer, frame_of(writer, site).file);
		if (costs) {
			write_position(writer, site);
			write_cost(writer, cost);
		}
		for (; next < graph->arcs.count && arcs[next].key.site == i; next++)
			write_arc(writer, site, &arcs[next]);
	}
	for (; next < graph->arcs.count; next++) {
		enter_function(writer, &no_caller);
		write_arc(writer, &nowhere, &arcs[next]);
	}
	pdx_out_string(writer->out, "\ntotals:");
	write_cost(writer, graph->total);
}

static void diagnose_uncounted(const struct pdx_call_graph *graph, struct pdx_diagnostics *diags)
{
	uint64_t uncounted = 0;

	pdx_vec_each (arc, &graph->arcs)
		uncounted += !pdx_arc_times(arc);
	if (uncounted)
		pdx_diagnose(diags, PDX_SEVERITY_INFO, CALLS_UNCOUNTED, .amount = uncounted,
			     .total = graph->arcs.count);
}

static void writer_fini(struct writer *writer)
{
	pdx_call_graph_fini(&writer->graph);
	for (size_t i = 0; i < NAME_KINDS; i++)
		pdx_strings_fini(&writer->names[i]);
}

enum pdx_status pdx_write_callgrind(struct pdx_out *out, struct pdx_query *query,
				    const struct pdx_cost *cost, struct pdx_diagnostics *diags,
				    struct pdx_error *err)
{
	PDX_CLEANUP(writer_fini) struct writer writer = { .out = out, .profile = &query->profile };
	struct pdx_measure calls = { 0 };

	if (query->profile.edges.count)
		PDX_TRY(pdx_measure_of_calls(&calls, &query->profile, &query->filter, err));
	PDX_TRY(pdx_call_graph_build(&writer.graph, writer.profile, cost,
				     calls.of_edge ? &calls : NULL, err));
	choose_columns(&writer, cost);
	write_header(&writer, calls.of_edge ? "counted in the trace"
					    : "not counted; each calling instruction shows 1");
	write_body(&writer);
	diagnose_uncounted(&writer.graph, diags);
	return PDX_OK;
}
