#include <sys/resource.h>
#include <unistd.h>

#include "base/number.h"
#include "cli/commands.h"
#include "jobs/batch.h"
#include "output/diagnostics.h"
#include "output/escape.h"

enum { COLUMN_STATUS, COLUMN_CAPTURE, COLUMN_PROFILE, COLUMN_ERROR, COLUMNS };
enum { MOST_SHARDS = 1000000 };
enum { CACHE_MIB = 1024 };

static const struct pdx_column columns[COLUMNS] = {
	{ .name = "status" }, { .name = "capture" }, { .name = "profile" }, { .name = "error" }
};

static const char *const outcome_names[] = {
	[PDX_BATCH_SAVED] = "saved", [PDX_BATCH_CURRENT] = "current", [PDX_BATCH_FAILED] = "failed"
};

struct batch {
	struct cli *cli;
	struct pdx_batch_inputs inputs;
	struct pdx_images *images;
	uint64_t cache_mib;
	struct pdx_table table; /* a row for each input */
	size_t done, outcomes[PDX_COUNT(outcome_names)];
	bool out_of_memory;
};

static void batch_fini(struct batch *batch)
{
	pdx_table_fini(&batch->table);
	pdx_images_free(batch->images);
	pdx_batch_inputs_fini(&batch->inputs);
}

/* Both 0/N to N-1/N and 1/N to N/N cover everything, because 0 and N are the same shard. */
static enum pdx_status parse_shard(const char *text, uint64_t *index, uint64_t *count,
				   struct pdx_error *err)
{
	const char *at = text, *end = text + strlen(text);

	if (pdx_scan_number(&at, end, 10, index) && *at++ == '/' &&
	    pdx_scan_number(&at, end, 10, count) && at == end && *count && *index <= *count &&
	    *count <= MOST_SHARDS)
		return PDX_OK;
	return pdx_fail(err, PDX_USAGE, "--shard takes I/N, with I from 1 to N, not '%s'", text);
}

static enum pdx_status find_inputs(struct batch *batch, struct pdx_error *err)
{
	struct cli *cli = batch->cli;
	uint64_t shard = 0, shards = 1;

	if (cli_given(cli, "shard"))
		PDX_TRY(parse_shard(cli_value(cli, "shard"), &shard, &shards, err));
	if (pdx_names_contain(cli->operands, "-"))
		return pdx_fail(err, PDX_USAGE, "a batch reads files, not standard input");
	PDX_TRY(pdx_batch_inputs_find(&batch->inputs, cli->operands, &cli->diags, err));
	if (!batch->inputs.list.count)
		return pdx_fail(err, PDX_NOT_FOUND, "found no capture or bundle in %s%s",
				cli->operands.items[0],
				cli->operands.count > 1 ? " or the others" : "");
	pdx_batch_inputs_shard(&batch->inputs, shard, shards);
	cli_print_diagnostics(cli);
	return PDX_OK;
}

/* Mapped binaries count against a limit on the address space, which job schedulers often set. */
static uint64_t default_cache_mib(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_AS, &limit) ? CACHE_MIB
					    : PDX_MIN(limit.rlim_cur / 8 >> 20, CACHE_MIB);
}

/* Everything besides the capture that can change a saved profile, or whether one is written. */
static uint64_t options_stamp(const struct cli *cli)
{
	static const char *const names[] = { "event",	   "pid",	  "tid",      "comms",
					     "cpu",	   "dsos",	  "symbols",  "time",
					     "symfs",	   "buildid-dir", "kallsyms", "vmlinux",
					     "debuginfod", "decoder",	  "strict" };
	uint64_t stamp = pdx_stamp_text(0, PDX_VERSION);

	for (size_t i = 0; i < PDX_COUNT(names); i++) {
		struct pdx_names values = cli_values(cli, names[i]);

		if (cli_given(cli, names[i]))
			stamp = pdx_stamp_text(stamp, names[i]);
		for (size_t j = 0; j < values.count; j++)
			stamp = pdx_stamp_text(stamp, values.items[j] ? values.items[j] : "");
	}
	return stamp;
}

static struct pdx_cell kept_text(struct batch *batch, const char *text)
{
	const char *copy = pdx_arena_string(&batch->table.arena, text);

	batch->out_of_memory |= !copy;
	return PDX_TEXT_CELL(copy);
}

/* A log gets a line for each capture, where a terminal gets a bar. */
static void show_progress(struct batch *batch, const char *outcome, const char *name)
{
	const struct cli *cli = batch->cli;
	struct pdx_out log = pdx_out_to_fd(STDERR_FILENO, "standard error");
	struct pdx_error ignored;

	pdx_progress(&cli->progress, "analysing captures", batch->done, batch->inputs.list.count);
	if (cli->quiet || cli->progress.report)
		return;
	pdx_out_printf(&log, "pdx: [%zu/%zu] %s: ", batch->done, batch->inputs.list.count, outcome);
	pdx_write_plain(&log, name);
	pdx_out_char(&log, '\n');
	batch->out_of_memory |= pdx_out_flush(&log, &ignored) == PDX_NO_MEMORY;
	pdx_out_fini(&log);
}

static void finished(void *context, const struct pdx_batch_result *result)
{
	struct batch *batch = context;
	const char *name = batch->inputs.list.items[result->index].name;
	struct pdx_cell *row = &batch->table.cells.items[result->index * COLUMNS];
	char text[PDX_ERROR_TEXT_SIZE];

	if (!result->error || result->error->status != PDX_NO_MEMORY)
		pdx_diagnostics_append(&batch->cli->diags, result->diags, name);
	cli_print_diagnostics(batch->cli);
	row[COLUMN_STATUS] = PDX_TEXT_CELL(outcome_names[result->outcome]);
	row[COLUMN_CAPTURE] = PDX_TEXT_CELL(name);
	if (result->error) {
		cli_print_error(batch->cli, result->error);
		row[COLUMN_ERROR] = kept_text(batch, pdx_error_text(result->error, text));
	} else {
		row[COLUMN_PROFILE] = kept_text(batch, result->path);
	}
	batch->outcomes[result->outcome]++;
	batch->done++;
	show_progress(batch, outcome_names[result->outcome], name);
}

/* The failures are named again, since their errors may have scrolled far away. */
static void write_summary(const struct batch *batch, struct pdx_out *out)
{
	for (size_t i = 0; i < batch->done; i++) {
		const struct pdx_cell *row = pdx_table_row(&batch->table, i);

		if (row[COLUMN_ERROR].type == PDX_CELL_EMPTY)
			continue;
		pdx_out_string(out, "failed: ");
		pdx_write_plain(out, row[COLUMN_CAPTURE].text);
		pdx_out_char(out, '\n');
	}
	pdx_out_printf(out, "%s capture%s: %s saved, %s already current, %s failed\n",
		       PDX_GROUPED(batch->done), pdx_plural(batch->done),
		       PDX_GROUPED(batch->outcomes[PDX_BATCH_SAVED]),
		       PDX_GROUPED(batch->outcomes[PDX_BATCH_CURRENT]),
		       PDX_GROUPED(batch->outcomes[PDX_BATCH_FAILED]));
}

static void write_result(const struct batch *batch, const struct cli *cli)
{
	struct pdx_table_style style = { 0 };
	struct pdx_json json = { .out = cli->out };

	if (cli_format_is(cli, "text")) {
		write_summary(batch, cli->out);
	} else if (cli_format_is(cli, "csv")) {
		pdx_table_write_csv(&batch->table, &style, cli->out);
	} else {
		pdx_json_document(&json, "batch");
		for (size_t i = 0; i < PDX_COUNT(outcome_names); i++)
			pdx_json_count(&json, outcome_names[i], batch->outcomes[i]);
		pdx_table_write_json(&batch->table, &style, "captures", &json);
		pdx_json_diagnostics(&json, &cli->diags);
		pdx_json_end_object(&json);
	}
}

static enum pdx_status analyse_all(struct batch *batch, unsigned engine, struct pdx_error *err)
{
	const struct cli *cli = batch->cli;

	PDX_TRY(pdx_table_add_columns(&batch->table, columns, COLUMNS, err));
	for (size_t i = 0; i < batch->inputs.list.count; i++)
		PDX_TRY(pdx_table_add_row(&batch->table, (struct pdx_cell[COLUMNS]){ 0 }, err));
	PDX_TRY(pdx_images_new(&batch->images, &cli->search, err));
	pdx_images_set_budget(batch->images, batch->cache_mib << 20);
	PDX_TRY(pdx_batch_run(&(struct pdx_batch){ .inputs = &batch->inputs,
						   .directory = cli_value(cli, "output"),
						   .images = batch->images,
						   .filter = &cli->filter,
						   .engine = (enum pdx_pt_engine)engine,
						   .threads = cli->threads,
						   .stamp = options_stamp(cli),
						   .force = cli_given(cli, "force"),
						   .strict = cli->strict,
						   .finished = finished,
						   .context = batch },
			      err));
	return batch->out_of_memory ? pdx_fail_memory(err) : PDX_OK;
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(batch_fini)
	struct batch batch = { .cli = cli, .cache_mib = default_cache_mib() };
	const char *directory = cli_value(cli, "output");
	unsigned engine = PDX_PT_ENGINE_GRAPH;

	if (!directory || !*directory || pdx_equal(directory, "-"))
		return pdx_fail(err, PDX_USAGE, "name a directory for the profiles: -o DIR");
	PDX_TRY(cli_choice(cli, "decoder", "graph,libipt", &engine, err));
	PDX_TRY(cli_number(cli, "cache", 0, UINT32_MAX, &batch.cache_mib, err));
	PDX_TRY(find_inputs(&batch, err));
	PDX_TRY(analyse_all(&batch, engine, err));
	write_result(&batch, cli);
	cli->exit_status = batch.outcomes[PDX_BATCH_FAILED] ? EXIT_FAILURE : EXIT_SUCCESS;
	return PDX_OK;
}

static const struct cli_option options[] = {
	{ "output", 'o', "DIR", "write the saved profiles into DIR", 0 },
	{ "shard", 0, "I/N", "take only part I of N; I counts from 1 or from 0", 0 },
	{ "force", 0, NULL, "analyse even the captures whose profiles are current", 0 },
	{ "cache", 0, "MIB", "keep up to MIB of binaries for later captures (default 1024)", 0 },
	{ 0 },
};

const struct cli_command cli_batch = {
	.name = "batch",
	.summary = "save the profiles of many captures",
	.operands = "FILE_OR_DIR... -o DIR",
	.description =
		"Writes one saved profile, *.pdx, for each capture or bundle, several at a time.\n"
		"mix, lines, lifted and diff read those without any binary, and merge adds them\n"
		"up. Run again, a batch skips what is already done, unless missing binaries have\n"
		"turned up. A bad capture is named, the others finish, and the exit status is 1.\n",
	.examples = "pdx batch runs/ -o profiles\n"
		    "pdx batch runs/ -o profiles --shard 3/16\n",
	.groups = CLI_SEARCH | CLI_FILTER | CLI_JOBS | CLI_DECODER,
	.options = options,
	.formats = "text,csv,json",
	.least_operands = 1,
	.most_operands = CLI_ANY_NUMBER,
	.run = run,
};
