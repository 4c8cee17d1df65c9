#include "analysis/overview/memory.h"

#include <unistd.h>

#include "analysis/bandwidth/lines.h"
#include "analysis/bandwidth/rounds.h"
#include "analysis/bandwidth/tables.h"
#include "analysis/comm/write.h"
#include "analysis/overview/parts.h"
#include "base/number.h"
#include "capture/capture.h"
#include "capture/sniff.h"
#include "output/diagnostics.h"
#include "output/escape.h"

enum { LINES_SEARCHED = 10000 };

struct traffic_total {
	double mib, seconds, peak;
};

struct task_total {
	struct pdx_task_key key;
	double mib[PDX_TASK_ROLES];
};

struct bandwidth_totals {
	struct pdx_overview_builder *b;
	struct pdx_plot *plot;
	uint64_t intervals;
	int64_t first_pid;
	double seconds;
	struct traffic_total traffic[PDX_SYSTEM_ROLES];
	struct pdx_strings names;
	struct pdx_map tasks;
};

static enum pdx_status find_collected_logs(const char *directory, bool *found,
					   struct pdx_error *err)
{
	struct pdx_pids pids = { 0 };
	char path[PATH_MAX];
	enum pdx_status status = pdx_rounds_find_pids(directory, &pids, err);

	*found = pids.list.count ||
		 !access(pdx_log_path(directory, PDX_NO_TID, PDX_TASK_LOG, path), F_OK);
	pdx_vec_fini(&pids.list);
	return status;
}

static enum pdx_status find_stat_record(const char *path, bool *found, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_file_unmap) struct pdx_file file;

	PDX_TRY(pdx_file_map(&file, path, err));
	*found = pdx_sniff(file.bytes, file.size) == PDX_KIND_CAPTURE &&
		 pdx_capture_is_stat(file.bytes, file.size);
	return PDX_OK;
}

static enum pdx_status search_lines(struct pdx_lines *lines, bool is_text, bool *found,
				    struct pdx_error *err)
{
	enum pdx_line_outcome outcome = PDX_LINE_READ;
	struct pdx_span line;
	char event[PDX_EVENT_NAME_SIZE];

	PDX_TRY(pdx_lines_peek(lines, &line, err));
	while ((is_text || lines->utf16) && !*found && outcome == PDX_LINE_READ &&
	       lines->number < LINES_SEARCHED) {
		PDX_TRY(pdx_lines_next(lines, -1, &outcome, &line, err));
		*found = outcome == PDX_LINE_READ && pdx_find_memory_event(line.start, event);
	}
	return PDX_OK;
}

/* A log's first bytes may be the program's own output, or in UTF-16, so its lines are searched. */
static enum pdx_status find_memory_event(const char *path, bool is_text, bool *found,
					 struct pdx_error *err)
{
	PDX_CLEANUP(pdx_lines_fini) struct pdx_lines lines = { .stop_fd = -1, .name = path };
	struct stat file;

	PDX_TRY(pdx_open_regular(path, &lines.fd, &file, err));

	enum pdx_status status = search_lines(&lines, is_text, found, err);

	close(lines.fd);
	return status;
}

enum pdx_status pdx_memory_input_identify(const char *path, enum pdx_memory_input *input,
					  struct pdx_error *err)
{
	enum pdx_file_kind kind;
	enum pdx_status status = pdx_identify_path(path, &kind, err);
	bool counts = kind == PDX_KIND_STAT_LOG;

	if (status == PDX_OK && !counts && !pdx_equal(path, "-"))
		status = kind == PDX_KIND_DIRECTORY ? find_collected_logs(path, &counts, err)
			 : kind == PDX_KIND_CAPTURE
				 ? find_stat_record(path, &counts, err)
				 : find_memory_event(path, kind == PDX_KIND_TEXT, &counts, err);
	*input = kind == PDX_KIND_PINCOMM ? PDX_INPUT_COMM
		 : counts		  ? PDX_INPUT_BANDWIDTH
					  : PDX_INPUT_OTHER;
	return status == PDX_NO_MEMORY ? status : PDX_OK;
}

static const char *with_input(struct pdx_overview_builder *b, const char *command)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out word = pdx_out_to_memory();

	pdx_write_shell_word(&word, b->overview->input);

	const char *text = pdx_out_text(&word);

	b->out_of_memory |= !text;
	return pdx_overview_text(b, "%s %s", command, text ? text : "");
}

/* Takes the section's table, even after a failure, and keeps its first `top` rows. */
static enum pdx_status add_section(struct pdx_overview_builder *b, struct pdx_section *section,
				   size_t top, enum pdx_status status, struct pdx_error *err)
{
	size_t rows = pdx_table_rows(&section->table);

	section->row_count = PDX_MAX(section->row_count, rows);
	section->brief_rows = top ? PDX_MIN(top, rows) : rows;
	section->brief_header = true;
	if (section->command)
		section->command = with_input(b, section->command);
	section->table.cells.count = section->brief_rows * section->table.columns.count;
	if (status == PDX_OK && rows && pdx_vec_push(&b->overview->sections, *section))
		return PDX_OK;
	pdx_table_fini(&section->table);
	return status == PDX_OK && rows ? pdx_fail_memory(err) : status;
}

static enum pdx_status take_interval(void *context, const struct pdx_interval *interval,
				     struct pdx_error *err)
{
	struct bandwidth_totals *t = context;
	double seconds = interval->when.seconds;

	pdx_vec_each (task, &interval->tasks) {
		struct pdx_task_key key = { pdx_intern(&t->names,
						       task->task.name ? task->task.name : "-"),
					    task->task.tid };
		struct task_total *total = key.name ? pdx_map_insert(&t->tasks, &key, NULL) : NULL;

		if (!total)
			return pdx_fail_memory(err);
		for (size_t kind = 0; kind < PDX_TASK_ROLES; kind++)
			total->mib[kind] += task->rates[kind] * seconds;
	}
	/* Each process of a round has its own count of the same system traffic. */
	if (t->intervals && interval->collected && interval->when.pid != t->first_pid)
		return PDX_OK;
	t->first_pid = interval->when.pid;
	t->intervals++;
	t->seconds += seconds;
	for (enum pdx_role role = 0; role < PDX_SYSTEM_ROLES; role++) {
		struct traffic_total *total = &t->traffic[role];

		if (isnan(interval->mib[role]))
			continue;
		total->mib += interval->mib[role];
		total->seconds += seconds;
		total->peak = fmax(total->peak, pdx_interval_rate(interval, role));
	}
	return t->plot ? pdx_plot_add(t->plot, interval, PDX_ALL_SYSTEM_ROLES, err) : PDX_OK;
}

static enum pdx_status fill_traffic(const struct bandwidth_totals *t, struct pdx_table *table,
				    struct pdx_error *err)
{
	static const struct pdx_column columns[] = {
		{ .name = "traffic" },
		{ .name = "mib", .heading = "MiB" },
		{ .name = "mean_mib_s", .heading = "mean MiB/s" },
		{ .name = "peak_mib_s", .heading = "peak MiB/s" }
	};

	PDX_TRY(pdx_table_add_columns(table, columns, PDX_COUNT(columns), err));
	for (size_t role = 0; role < PDX_SYSTEM_ROLES; role++) {
		const struct traffic_total *total = &t->traffic[role];
		struct pdx_cell cells[] = { PDX_TEXT_CELL(pdx_traffic_names[role].title),
					    PDX_REAL_CELL(total->mib),
					    PDX_REAL_CELL(total->mib / total->seconds),
					    PDX_REAL_CELL(total->peak) };

		if (total->seconds > 0)
			PDX_TRY(pdx_table_add_row(table, cells, err));
	}
	return PDX_OK;
}

static int compare_tasks(const void *left, const void *right)
{
	const struct task_total *a = left, *b = right;
	int order = PDX_COMPARE(b->mib[PDX_OF_DRAM_READ], a->mib[PDX_OF_DRAM_READ]);

	if (order)
		return order;
	return a->key.tid != b->key.tid ? PDX_COMPARE(a->key.tid, b->key.tid)
					: strcmp(a->key.name, b->key.name);
}

/* Sorts the entries of t->tasks in place, so that map finds nothing afterwards. */
static enum pdx_status fill_tasks(struct bandwidth_totals *t, struct pdx_table *table,
				  struct pdx_error *err)
{
	static const struct pdx_column columns[] = {
		{ .name = "pid" },
		{ .name = "name" },
		{ .name = "read_mib_s", .heading = "read MiB/s" },
		{ .name = "write_mib_s", .heading = "write MiB/s (estimate)" },
		{ .name = "pmem_read_mib_s", .heading = "PMEM read" },
		{ .name = "pmem_write_mib_s", .heading = "PMEM write" },
	};

	PDX_TRY(pdx_table_add_columns(table, columns, PDX_COUNT(columns), err));
	if (t->tasks.count)
		qsort(t->tasks.entries, t->tasks.count, t->tasks.entry_size, compare_tasks);
	pdx_map_each (struct task_total, task, &t->tasks) {
		struct pdx_cell cells[PDX_COUNT(columns)] = {
			task->key.tid == PDX_NO_TID ? PDX_EMPTY_CELL : PDX_ID_CELL(task->key.tid),
			PDX_TEXT_CELL(pdx_overview_text(t->b, "%s", task->key.name)),
		};

		for (size_t kind = 0; kind < PDX_TASK_ROLES; kind++)
			cells[2 + kind] =
				pdx_measured_cell(PDX_CELL_REAL, task->mib[kind] / t->seconds);
		PDX_TRY(pdx_table_add_row(table, cells, err));
	}
	return PDX_OK;
}

static void bandwidth_totals_fini(struct bandwidth_totals *t)
{
	pdx_map_fini(&t->tasks);
	pdx_strings_fini(&t->names);
}

static enum pdx_status add_bandwidth(struct pdx_overview_builder *b,
				     const struct pdx_memory_request *request,
				     struct pdx_error *err)
{
	PDX_CLEANUP(bandwidth_totals_fini)
	struct bandwidth_totals t = { .b = b,
				      .plot = request->plot,
				      .tasks = PDX_MAP(struct task_total) };
	struct pdx_section traffic = { .name = "bandwidth",
				       .title = "Memory bandwidth",
				       .command = "pdx bandwidth",
				       .brief_columns = "traffic,mib,mean_mib_s,peak_mib_s" };
	struct pdx_section tasks = { .name = "tasks",
				     .title = "Mean bandwidth by task",
				     .brief_columns = "pid,name,read_mib_s,write_mib_s" };

	PDX_TRY(pdx_bandwidth_read(&(struct pdx_bandwidth_request){ .path = request->input,
								    .stop_fd = -1,
								    .diags = request->diags,
								    .take = take_interval,
								    .context = &t },
				   err));
	pdx_overview_fact(b, "kind", PDX_TEXT_CELL("bandwidth"));
	pdx_overview_fact(b, "intervals", PDX_COUNT_CELL(t.intervals));
	pdx_overview_fact(b, "seconds", PDX_REAL_CELL(t.seconds));
	pdx_overview_headline(b, "Recorded",
			      pdx_overview_text(b, "counts of perf stat: %s, %.3f s",
						pdx_overview_counted(b, t.intervals, "interval"),
						t.seconds));
	if (t.traffic[PDX_PMEM_READ].seconds > 0)
		tasks.brief_columns =
			"pid,name,read_mib_s,write_mib_s,pmem_read_mib_s,pmem_write_mib_s";
	PDX_TRY(add_section(b, &traffic, 0, fill_traffic(&t, &traffic.table, err), err));
	return add_section(b, &tasks, request->top, fill_tasks(&t, &tasks.table, err), err);
}

static enum pdx_status add_flows(struct pdx_overview_builder *b, struct pdx_comm_report *comm,
				 struct pdx_section section, size_t top, struct pdx_error *err)
{
	pdx_comm_sort_by_size(comm);
	section.brief_columns = "share,bytes,writer,reader";
	section.row_count = comm->flows.count;
	section.summary =
		pdx_overview_text(b, "%s of the %s bytes read.", PDX_GROUPED(comm->bytes_between),
				  PDX_GROUPED(comm->bytes_read));
	return add_section(b, &section, top,
			   pdx_comm_flow_table(comm, top, true, &section.table, err), err);
}

static enum pdx_status add_comm(struct pdx_overview_builder *b,
				const struct pdx_memory_request *request, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_comm_fini) struct pdx_comm_report comm = { 0 };

	PDX_TRY(pdx_comm_read(&comm, request->input,
			      &(struct pdx_comm_options){ .by = PDX_BY_FUNCTION }, request->diags,
			      err));
	pdx_overview_fact(b, "kind", PDX_TEXT_CELL("comm"));
	pdx_overview_fact(b, "records", PDX_COUNT_CELL(comm.records));
	pdx_overview_fact(b, "threads", PDX_COUNT_CELL(comm.threads));
	pdx_overview_headline(b, "Recorded",
			      pdx_overview_text(b, "a PinComm trace: %s, %s",
						pdx_overview_counted(b, comm.records, "record"),
						pdx_overview_counted(b, comm.threads, "thread")));
	PDX_TRY(add_flows(b, &comm,
			  (struct pdx_section){ .name = "function_flows",
						.title = "Bytes passed between functions",
						.command = "pdx comm --groupby s --format text" },
			  request->top, err));
	if (comm.threads < 2)
		return PDX_OK;
	pdx_comm_fini(&comm);
	PDX_TRY(pdx_comm_read(&comm, request->input,
			      &(struct pdx_comm_options){ .by = PDX_BY_THREAD }, request->diags,
			      err));
	return add_flows(b, &comm,
			 (struct pdx_section){ .name = "thread_flows",
					       .title = "Bytes passed between threads",
					       .command = "pdx comm --groupby t --format text" },
			 request->top, err);
}

enum pdx_status pdx_overview_of_memory(struct pdx_overview *overview,
				       const struct pdx_memory_request *request,
				       struct pdx_error *err)
{
	struct pdx_overview_builder b = { .overview = overview };
	struct pdx_statement sound = { .level = PDX_TRUST_SOUND, .text = "Nothing was left out." };

	overview->input = request->input;
	PDX_TRY(request->kind == PDX_INPUT_COMM ? add_comm(&b, request, err)
						: add_bandwidth(&b, request, err));
	pdx_diagnostics_each (note, request->diags) {
		struct pdx_statement statement = { .level = pdx_trust_of(note->severity),
						   .text = pdx_diagnostic_words(note, PDX_WORD_ALL,
										&overview->arena) };

		b.out_of_memory |= !statement.text || !pdx_vec_push(&overview->trust, statement);
	}
	if (b.out_of_memory || (!overview->trust.count && !pdx_vec_push(&overview->trust, sound)))
		return pdx_fail_memory(err);
	return pdx_diagnostics_status(request->diags, err);
}
