#include "analysis/lines/hot_lines.h"
#include "cli/commands.h"
#include "cli/sources.h"
#include "cli/view.h"

enum { SOURCE_WIDTH = 100 };

/* What the text calls a file. */
struct short_name {
	const char *key;
	const char *path; /* NULL if several files have this name */
};

struct columns {
	struct pdx_line_reader reader;
	struct pdx_map short_names;
	int file, line; /* the places of these keys */
};

static struct short_name *short_name(struct pdx_profile *profile, struct pdx_map *names,
				     const char *path)
{
	const char *tail = pdx_base_name(path);
	bool added;

	for (tail -= tail > path; tail > path && tail[-1] != '/';)
		tail--;
	tail = pdx_intern(&profile->strings, tail);

	struct short_name *name = tail ? pdx_map_insert(names, &tail, &added) : NULL;

	if (name)
		name->path = added || name->path == path ? path : NULL;
	return name;
}

/* Leaves each file its name and its directory, wherever those tell it from the others. */
static enum pdx_status shorten_paths(struct pdx_profile *profile, struct pdx_map *names,
				     struct pdx_error *err)
{
	for (int pass = 0; pass < 2; pass++) {
		pdx_vec_each (frame, &profile->frames) {
			if (!frame->file)
				continue;

			const struct short_name *name = short_name(profile, names, frame->file);

			if (!name)
				return pdx_fail_memory(err);
			if (pass && name->path)
				frame->file = name->key;
		}
	}
	return PDX_OK;
}

static struct pdx_cell source_cell(void *context, const struct pdx_group *row)
{
	struct columns *columns = context;
	const struct pdx_cell *file = &row->values[columns->file];
	const struct pdx_cell *line = &row->values[columns->line];

	if (pdx_cell_is_unknown(file) || pdx_cell_is_unknown(line))
		return PDX_EMPTY_CELL;

	const struct short_name *name = pdx_map_find(&columns->short_names, &file->text);
	const struct pdx_site *site = &columns->reader.profile->sites.items[row->site];
	const char *text =
		pdx_line_reader_text(&columns->reader, name && name->path ? name->path : file->text,
				     (uint32_t)line->id, site->binary);

	return text ? PDX_TEXT_CELL(text + strspn(text, " ")) : PDX_EMPTY_CELL;
}

static struct pdx_cell chain_cell(void *context, const struct pdx_group *row)
{
	struct pdx_line_reader *reader = &((struct columns *)context)->reader;
	const struct pdx_site *site = &reader->profile->sites.items[row->site];
	PDX_CLEANUP(pdx_out_fini) struct pdx_out chain = pdx_out_to_memory();

	for (uint32_t i = 0; i < site->frame_count; i++) {
		const struct pdx_frame *frame =
			&reader->profile->frames.items[site->first_frame + i];

		pdx_out_printf(&chain, "%s%s at %s:%u", i ? " <- " : "",
			       frame->function ? frame->function : PDX_UNKNOWN,
			       frame->file ? frame->file : PDX_UNKNOWN, frame->line);
	}

	const char *text = site->frame_count ? pdx_out_text(&chain) : NULL;

	text = text ? pdx_arena_string(&reader->arena, text) : NULL;
	return PDX_TEXT_CELL(text ? text : PDX_UNKNOWN);
}

static enum pdx_status write_result(struct cli_view *view, struct pdx_sources *sources,
				    struct cli *cli, struct pdx_error *err)
{
	struct columns columns = {
		.reader = { .profile = &view->profile,
			    .sources = sources,
			    .resolver = view->recording ? view->recording->resolver : NULL },
		.short_names = PDX_MAP(struct short_name),
		.file = pdx_keys_find(&view->keys, "file"),
		.line = pdx_keys_find(&view->keys, "line"),
	};
	const struct pdx_extra_column chain = { { .name = "chain" }, chain_cell, &columns };
	const struct pdx_extra_column source = { { .name = "source", .most_width = SOURCE_WIDTH },
						 source_cell,
						 &columns };
	const struct pdx_extra_column *extra = NULL;

	if (cli_given(cli, "chains"))
		extra = &chain;
	else if (columns.file >= 0 && columns.line >= 0 && !cli_format_is(cli, "csv"))
		extra = &source;

	enum pdx_status status = PDX_OK;

	if (cli_format_is(cli, "text") && !cli->verbose)
		status = shorten_paths(&view->profile, &columns.short_names, err);
	if (status == PDX_OK)
		status = cli_view_write(view, cli, extra, err);
	pdx_map_fini(&columns.short_names);
	pdx_line_reader_note(&columns.reader, &cli->diags);
	pdx_line_reader_fini(&columns.reader);
	return status == PDX_OK ? cli_sources_protect(cli, sources, err) : status;
}

static enum pdx_status run(struct cli *cli, struct pdx_error *err)
{
	PDX_CLEANUP(cli_view_close)
	struct cli_view view = { .children = cli_given(cli, "children") };
	PDX_CLEANUP(cli_sources_close) struct pdx_sources *sources = NULL;
	bool chains = cli_given(cli, "chains");
	unsigned details = chains ? PDX_DETAIL_FRAMES : 0;

	if (chains && (view.children || cli_given(cli, "by")))
		return pdx_fail(
			err, PDX_USAGE,
			"--chains lists addresses, so it goes with neither --by nor --children");
	PDX_TRY(cli_view_keys(&view, cli, chains ? "dso,buildid,address" : "file,line", err));
	PDX_TRY(cli_view_open(&view, cli, cli->input, err));
	PDX_TRY(cli_sources_open(cli, view.recording, &sources, err));
	if (view.children && view.recording)
		details |= PDX_DETAIL_STACKS;
	else if (view.children)
		pdx_note(&cli->diags, PDX_SEVERITY_INFO,
			 "a saved profile holds no call stacks, so only inlined calls are charged");
	PDX_TRY(cli_view_count(&view, cli, details, err));
	return write_result(&view, sources, cli, err);
}

static const struct cli_option options[] = {
	CLI_BY_OPTION("file,line"),
	{ "children", 0, NULL, "also charge the lines that call or inline a line", 0 },
	{ "chains", 0, NULL, "list addresses, each with its whole inline chain", 0 },
	{ 0 },
};

const struct cli_command cli_lines = {
	.name = "lines",
	.summary = "the hot source lines, with their text",
	.operands = "[FILE]",
	.description =
		"Counts samples, or the instructions of an Intel PT trace, by source line. Inlined\n"
		"code is charged to its own line. The binaries need line tables (-g), in\n"
		"themselves or in debug files. FILE is a capture, a bundle or a saved profile.\n",
	.examples = "pdx lines\n"
		    "pdx lines --by inline,file,line --symbols quicksort\n"
		    "pdx lines --source-map /build=$HOME/src\n"
		    "pdx lines --chains --format csv\n",
	.groups = CLI_VIEW | CLI_SOURCES,
	.options = options,
	.formats = "text,csv,json",
	.run = run,
};
