/* The sections of the overview that are the profile grouped by some keys. */
#include "analysis/overview/parts.h"

struct ranking {
	/* If set, it adds a section in place of all the rest. */
	enum pdx_status (*add)(struct pdx_overview_builder *b, struct pdx_error *err);
	const char *keys;
	struct pdx_section section;
	/* May add a summary, or leave the section to programs. */
	enum pdx_status (*conclude)(struct pdx_overview_builder *b, const struct pdx_groups *groups,
				    struct pdx_section *section, struct pdx_error *err);
	bool with_source;
	bool splits_unknown; /* the first key is symbol, but nameless code has its `function` */
};

/* A table that is all one row tells a reader little that the hot functions do not. */
static enum pdx_status hide_if_trivial(struct pdx_overview_builder *b,
				       const struct pdx_groups *groups, struct pdx_section *section,
				       struct pdx_error *err)
{
	(void)err;
	if (pdx_amount_share(groups->rows.items[0].amount, b->total) > 0.999)
		section->brief_columns = NULL;
	return PDX_OK;
}

static enum pdx_status hide_if_nameless(struct pdx_overview_builder *b,
					const struct pdx_groups *groups,
					struct pdx_section *section, struct pdx_error *err)
{
	(void)b, (void)err;
	pdx_vec_each (row, &groups->rows)
		if (!pdx_cell_is_unknown(&row->values[0]))
			return PDX_OK;
	section->brief_columns = NULL;
	return PDX_OK;
}

/* It follows the section of symbols, and says all that that does. */
static enum pdx_status replace_symbols(struct pdx_overview_builder *b,
				       const struct pdx_groups *groups, struct pdx_section *section,
				       struct pdx_error *err)
{
	(void)b, (void)groups, (void)err;
	section[-1].brief_columns = NULL;
	return PDX_OK;
}

static enum pdx_status conclude_lines(struct pdx_overview_builder *b,
				      const struct pdx_groups *groups, struct pdx_section *section,
				      struct pdx_error *err)
{
	(void)err;
	pdx_vec_each (row, &groups->rows)
		if (!pdx_group_is_known(groups, row) &&
		    pdx_amount_share(row->amount, b->total) > 0.1)
			section->summary =
				pdx_overview_text(b, "%s are in code without line tables.",
						  pdx_overview_share(b, row->amount));
	return PDX_OK;
}

#define NARROW(name_, title_, key, rows) \
	{ \
		.name = (name_), .title = (title_), .command = "pdx mix --by " key, \
		.brief_columns = key ",share", .brief_rows = (rows), .narrow = true \
	}

static const struct ranking rankings[] = {
	{ .keys = "mnemonic", .section = NARROW("mnemonics", "Instructions", "mnemonic", 8) },
	{ .keys = "category", .section = NARROW("categories", "Categories", "category", 8) },
	{ .keys = "isa", .section = NARROW("isas", "ISA extensions", "isa", 5) },
	{ .keys = "width", .section = NARROW("widths", "Vector widths", "width", 5) },
	{ .keys = "level",
	  .section = { .name = "levels", .command = "pdx mix --by level,isa,symbol" },
	  .conclude = pdx_overview_conclude_levels },
	{ .keys = "comm",
	  .section = NARROW("comms", "Programs and threads", "comm", 4),
	  .conclude = hide_if_trivial },
	{ .keys = "dso",
	  .section = NARROW("dsos", "Binaries", "dso", 4),
	  .conclude = hide_if_trivial },
	{ .keys = "symbol,dso",
	  .section = { .name = "functions",
		       .title = "Hot functions",
		       .command = "pdx mix --by symbol,dso",
		       .brief_columns = "share,symbol,dso",
		       .brief_rows = 8 },
	  .conclude = hide_if_nameless },
	{ .keys = "symbol,dso",
	  .section = { .name = "split_functions",
		       .title = "Hot functions",
		       .command = "pdx mix --by function,dso",
		       .brief_columns = "share,function,dso",
		       .brief_rows = 8 },
	  .conclude = replace_symbols,
	  .splits_unknown = true },
	{ .add = pdx_overview_add_timed },
	{ .keys = "file,line",
	  .section = { .name = "lines",
		       .title = "Hot lines",
		       .command = "pdx lines",
		       .brief_columns = "share,file,line,source",
		       .brief_rows = 5 },
	  .conclude = conclude_lines,
	  .with_source = true },
};

static struct pdx_cell source_text(void *context, const struct pdx_group *row)
{
	struct pdx_overview_builder *b = context;
	const struct pdx_site *site = &b->profile->sites.items[row->site];

	if (!site->frame_count)
		return PDX_EMPTY_CELL;

	const struct pdx_frame *frame = &b->profile->frames.items[site->first_frame];
	const char *text = pdx_line_reader_text(&b->lines, frame->file, frame->line, site->binary);

	if (text)
		return PDX_CODE_CELL(pdx_overview_text(b, "%s", text + strspn(text, " ")));
	/* A reader without the source is helped by the function's name. */
	if (frame->function && b->request->brief)
		return PDX_TEXT_CELL(pdx_overview_text(b, "in %s", frame->function));
	return PDX_EMPTY_CELL;
}

static bool knows_anything(const struct pdx_groups *groups)
{
	pdx_vec_each (row, &groups->rows)
		if (pdx_group_is_known(groups, row))
			return true;
	return false;
}

static bool has_nameless_functions(const struct pdx_profile *profile)
{
	pdx_vec_each (entry, &profile->entries) {
		const struct pdx_site *site = &profile->sites.items[entry->site];

		if (!site->symbol && site->function)
			return true;
	}
	return false;
}

static enum pdx_status group(const struct pdx_profile *profile, const struct ranking *ranking,
			     struct pdx_groups *groups, struct pdx_error *err)
{
	struct pdx_grouping grouping = { 0 };

	PDX_TRY(pdx_keys_parse(&grouping.keys, ranking->keys, err));
	if (ranking->splits_unknown)
		grouping.keys.items[0] = &pdx_short_function_key;
	return pdx_profile_group(profile, &grouping, groups, err);
}

static enum pdx_status add_ranking(struct pdx_overview_builder *b, const struct ranking *ranking,
				   struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups groups = { 0 };
	struct pdx_extra_column source = { { .name = "source" }, source_text, b };
	struct pdx_groups_layout layout = {
		.top = pdx_overview_rows(b, &ranking->section),
		.known_only = ranking->with_source && b->request->brief,
		.extra = ranking->with_source ? &source : NULL,
	};

	if (ranking->splits_unknown && !has_nameless_functions(b->profile))
		return PDX_OK;
	PDX_TRY(group(b->profile, ranking, &groups, err));
	if (!knows_anything(&groups))
		return PDX_OK;

	struct pdx_section *section = pdx_overview_section(b, &ranking->section);

	if (!section)
		return pdx_fail_memory(err);
	section->row_count = groups.rows.count;
	PDX_TRY(pdx_groups_table(&groups, &layout, &section->table, err));
	return ranking->conclude ? ranking->conclude(b, &groups, section, err) : PDX_OK;
}

enum pdx_status pdx_overview_add_rankings(struct pdx_overview_builder *b, struct pdx_error *err)
{
	for (size_t i = 0; i < PDX_COUNT(rankings); i++)
		PDX_TRY(rankings[i].add ? rankings[i].add(b, err)
					: add_ranking(b, &rankings[i], err));
	return PDX_OK;
}
