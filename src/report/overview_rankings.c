/* The sections of the overview that are the profile grouped by some keys. */
#include "report/overview_parts.h"
#include "table/real.h"

enum { MOST_SOURCE_TEXT = 200, MOST_ISAS_NAMED = 4 };

struct ranking {
	const char *keys;
	struct pdx_section section;
	/* May add a summary, or leave the section to programs. */
	enum pdx_status (*conclude)(struct pdx_overview_builder *b, const struct pdx_groups *groups,
				    struct pdx_section *section, struct pdx_error *err);
	bool with_source;
};

static enum pdx_status group_by(const struct pdx_overview_builder *b, const char *list,
				struct pdx_groups *groups, struct pdx_error *err)
{
	struct pdx_keys keys = { 0 };

	PDX_TRY(pdx_keys_parse(&keys, list, err));
	return pdx_profile_group(b->profile, &keys, false, groups, err);
}

/* The extensions of one level that ran, the most used first. */
static const char *isas_of_level(struct pdx_overview_builder *b, const struct pdx_groups *isas,
				 unsigned level)
{
	const char *list = NULL;
	size_t count = 0;

	pdx_vec_each (row, &isas->rows) {
		const struct pdx_site *site = &b->profile->sites.items[row->site];

		if (site->isa && site->level == level && count++ <= MOST_ISAS_NAMED)
			list = pdx_overview_join(b, list,
						 count > MOST_ISAS_NAMED ? "..." : site->isa);
	}
	return list;
}

/* Where that level is used most. */
static const char *user_of_level(struct pdx_overview_builder *b, const struct pdx_groups *users,
				 unsigned level)
{
	pdx_vec_each (row, &users->rows) {
		const struct pdx_site *site = &b->profile->sites.items[row->site];

		if (site->mnemonic && site->level == level && site->dso)
			return pdx_base_name(site->dso);
	}
	return PDX_UNKNOWN;
}

static enum pdx_status conclude_levels(struct pdx_overview_builder *b,
				       const struct pdx_groups *groups, struct pdx_section *section,
				       struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups isas = { 0 };
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups users = { 0 };
	unsigned level = 1;
	uint64_t count = 0;
	bool complete = b->event->traced && !b->request->notes->partial;

	pdx_vec_each (row, &groups->rows) {
		const struct pdx_site *site = &b->profile->sites.items[row->site];

		complete &= site->mnemonic != NULL;
		if (site->mnemonic && site->level > level) {
			level = site->level;
			count = row->amount.count;
		}
	}
	PDX_TRY(group_by(b, "level,isa", &isas, err));
	PDX_TRY(group_by(b, "level,dso", &users, err));

	const char *name = pdx_overview_text(b, "x86-64-v%u", level);
	const char *beyond = isas_of_level(b, &isas, 0);
	const char *reason = ", the baseline";

	if (level > 1)
		reason = pdx_overview_text(
			b, ": %s of the %ss are of that level (%s), chiefly in %s",
			PDX_PERCENT(count, b->total.count), b->unit, isas_of_level(b, &isas, level),
			user_of_level(b, &users, level));
	pdx_overview_fact(b, "x86_64_level", PDX_TEXT_CELL(name));
	section->summary = pdx_overview_text(b, "The code that ran needs %s%s%s.%s%s%s",
					     complete ? "" : "at least ", name, reason,
					     beyond ? " Outside any level, it also uses " : "",
					     beyond ? beyond : "", beyond ? "." : "");
	return PDX_OK;
}

/* A table of one row tells a reader nothing that the hot functions do not. */
static enum pdx_status hide_if_trivial(struct pdx_overview_builder *b,
				       const struct pdx_groups *groups, struct pdx_section *section,
				       struct pdx_error *err)
{
	(void)b, (void)err;
	if (groups->rows.count < 2)
		section->brief_columns = NULL;
	return PDX_OK;
}

static enum pdx_status conclude_lines(struct pdx_overview_builder *b,
				      const struct pdx_groups *groups, struct pdx_section *section,
				      struct pdx_error *err)
{
	(void)err;
	pdx_vec_each (row, &groups->rows)
		if (!pdx_group_is_known(groups, row) && row->amount.count > b->total.count / 10)
			section->summary = pdx_overview_text(
				b, "%s of the %ss are in code without line tables.",
				PDX_PERCENT(row->amount.count, b->total.count), b->unit);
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
	  .section = { .name = "levels",
		       .title = "x86-64 level",
		       .command = "pdx mix --by level,isa,symbol" },
	  .conclude = conclude_levels },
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
		       .brief_rows = 8 } },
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
	const struct pdx_cell *file = &row->values[0], *line = &row->values[1];
	struct pdx_span text;

	if (!b->request->sources || pdx_cell_is_unknown(file) || pdx_cell_is_unknown(line) ||
	    !pdx_sources_line(b->request->sources, file->text, (uint32_t)line->id, &text))
		return PDX_EMPTY_CELL;
	text = pdx_span_trim(text);

	char *copy = pdx_arena_copy(&b->overview->arena, text.start,
				    PDX_MIN(pdx_span_length(text), MOST_SOURCE_TEXT));

	b->out_of_memory |= !copy;
	for (char *tab = copy; tab && (tab = strchr(tab, '\t'));)
		*tab = ' ';
	return PDX_TEXT_CELL(copy);
}

static bool knows_anything(const struct pdx_groups *groups)
{
	pdx_vec_each (row, &groups->rows)
		if (pdx_group_is_known(groups, row))
			return true;
	return false;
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

	PDX_TRY(group_by(b, ranking->keys, &groups, err));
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
		PDX_TRY(add_ranking(b, &rankings[i], err));
	return PDX_OK;
}
