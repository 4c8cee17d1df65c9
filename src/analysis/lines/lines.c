#include "analysis/lines/lines.h"

enum { SOURCE_WIDTH = 100 };

/* What the text calls a file. */
struct short_name {
	const char *key;
	const char *path; /* NULL if several files have this name */
};

struct columns {
	const struct pdx_profile *profile;
	struct pdx_line_reader *reader;
	struct pdx_map short_names;
	int file, line; /* the columns of these keys */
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
	const struct pdx_site *site = &columns->profile->sites.items[row->site];
	const char *text =
		pdx_line_reader_text(columns->reader, name && name->path ? name->path : file->text,
				     (uint32_t)line->id, site->binary);

	return text ? PDX_CODE_CELL(text + strspn(text, " ")) : PDX_EMPTY_CELL;
}

static struct pdx_cell chain_cell(void *context, const struct pdx_group *row)
{
	const struct columns *columns = context;
	const struct pdx_site *site = &columns->profile->sites.items[row->site];
	PDX_CLEANUP(pdx_out_fini) struct pdx_out chain = pdx_out_to_memory();

	for (uint32_t i = 0; i < site->frame_count; i++) {
		const struct pdx_frame *frame =
			&columns->profile->frames.items[site->first_frame + i];

		pdx_out_printf(&chain, "%s%s at %s:%u", i ? " <- " : "",
			       frame->function ? frame->function : PDX_UNKNOWN,
			       frame->file ? frame->file : PDX_UNKNOWN, frame->line);
	}

	const char *text = site->frame_count ? pdx_out_text(&chain) : NULL;

	text = text ? pdx_arena_string(&columns->reader->arena, text) : NULL;
	columns->reader->out_of_memory |= site->frame_count && !text;
	return PDX_TEXT_CELL(text ? text : PDX_UNKNOWN);
}

static void columns_fini(struct columns *columns)
{
	pdx_map_fini(&columns->short_names);
}

enum pdx_status pdx_hot_lines_query(struct pdx_hot_lines *lines, struct pdx_input *input,
				    struct pdx_query *query,
				    const struct pdx_hot_lines_request *request,
				    struct pdx_error *err)
{
	query->details |= request->chains ? PDX_DETAIL_FRAMES : 0;
	if (query->grouping.children && !input->recording) {
		query->details &= ~(unsigned)PDX_DETAIL_STACKS;
		pdx_diagnose(input->diags, PDX_SEVERITY_INFO, SAVED_WITHOUT_STACKS);
	}
	PDX_TRY(pdx_input_query(input, query, err));
	lines->reader = (struct pdx_line_reader){ .sources = request->sources,
						  .resolver = pdx_input_resolver(input) };

	PDX_CLEANUP(columns_fini)
	struct columns columns = {
		.profile = &query->profile,
		.reader = &lines->reader,
		.short_names = PDX_MAP(struct short_name),
		.file = pdx_keys_find(&query->grouping.keys, "file"),
		.line = pdx_keys_find(&query->grouping.keys, "line"),
	};
	const struct pdx_extra_column chain = { { .name = "chain" }, chain_cell, &columns };
	const struct pdx_extra_column source = { { .name = "source", .most_width = SOURCE_WIDTH },
						 source_cell,
						 &columns };
	struct pdx_groups_layout layout = request->layout;

	if (request->chains)
		layout.extra = &chain;
	else if (request->with_source && columns.file >= 0 && columns.line >= 0)
		layout.extra = &source;
	if (request->short_paths)
		PDX_TRY(shorten_paths(&query->profile, &columns.short_names, err));
	PDX_TRY(pdx_profile_group(&query->profile, &query->grouping, &lines->groups, err));
	PDX_TRY(pdx_groups_table(&lines->groups, &layout, &lines->table, err));
	return pdx_line_reader_conclude(&lines->reader, input->diags, err);
}

void pdx_hot_lines_fini(struct pdx_hot_lines *lines)
{
	pdx_groups_fini(&lines->groups);
	pdx_table_fini(&lines->table);
	pdx_line_reader_fini(&lines->reader);
}
