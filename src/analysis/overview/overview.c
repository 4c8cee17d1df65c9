#include "analysis/overview/overview.h"

#include "analysis/overview/parts.h"
#include "base/number.h"

const char *pdx_overview_text(struct pdx_overview_builder *b, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *text = pdx_arena_vprintf(&b->overview->arena, format, args);
	va_end(args);
	b->out_of_memory |= !text;
	return text ? text : "";
}

const char *pdx_overview_counted(struct pdx_overview_builder *b, uint64_t count, const char *noun)
{
	return pdx_overview_text(
		b, "%s %s%s%s", PDX_GROUPED(count), noun,
		count != 1 && (pdx_ends_with(noun, "s") || pdx_ends_with(noun, "ch")) ? "e" : "",
		pdx_plural(count));
}

const char *pdx_overview_join(struct pdx_overview_builder *b, const char *list, const char *item)
{
	if (!list || !*list)
		return item;
	return item && *item ? pdx_overview_text(b, "%s, %s", list, item) : list;
}

void pdx_overview_fact(struct pdx_overview_builder *b, const char *name, struct pdx_cell value)
{
	b->out_of_memory |= !pdx_vec_push(&b->overview->facts, (struct pdx_fact){ name, value });
}

void pdx_overview_headline(struct pdx_overview_builder *b, const char *label, const char *text)
{
	if (text && *text)
		b->out_of_memory |= !pdx_vec_push(&b->overview->headlines,
						  (struct pdx_headline){ label, text });
}

struct pdx_section *pdx_overview_section(struct pdx_overview_builder *b,
					 const struct pdx_section *section)
{
	return pdx_vec_push(&b->overview->sections, *section) ? pdx_vec_last(&b->overview->sections)
							      : NULL;
}

enum pdx_status pdx_overview_group(const struct pdx_overview_builder *b, const char *list,
				   struct pdx_groups *groups, struct pdx_error *err)
{
	struct pdx_keys keys = { 0 };

	PDX_TRY(pdx_keys_parse(&keys, list, err));
	return pdx_profile_group(b->profile, &keys, false, groups, err);
}

size_t pdx_overview_rows(const struct pdx_overview_builder *b, const struct pdx_section *section)
{
	return b->request->brief ? section->brief_rows : b->request->top;
}

static enum pdx_status add_parts(struct pdx_overview_builder *b, struct pdx_error *err)
{
	pdx_overview_add_facts(b);
	PDX_TRY(pdx_overview_add_rankings(b, err));
	PDX_TRY(pdx_overview_add_lifted(b, err));
	PDX_TRY(pdx_overview_add_switches(b, err));
	pdx_line_reader_note(&b->lines, &b->doubts);
	PDX_TRY(pdx_overview_add_trust(b, err));
	return b->out_of_memory ? pdx_fail_memory(err) : PDX_OK;
}

enum pdx_status pdx_overview_build(struct pdx_overview *overview,
				   const struct pdx_overview_request *request,
				   struct pdx_error *err)
{
	const struct pdx_profile *profile = request->profile;
	struct pdx_overview_builder b = {
		.overview = overview,
		.request = request,
		.profile = profile,
		.event = profile->events.count ? profile->events.items : NULL,
		.lines = { .profile = profile,
			   .sources = request->sources,
			   .resolver = request->recording ? request->recording->resolver : NULL },
	};

	b.unit = pdx_count_unit(b.event && b.event->traced);
	pdx_vec_each (entry, &profile->entries)
		pdx_amount_add(&b.total, (struct pdx_amount){ entry->count, entry->weight });
	overview->input = request->input;

	enum pdx_status status = add_parts(&b, err);

	pdx_line_reader_fini(&b.lines);
	pdx_diagnostics_fini(&b.doubts);
	return status;
}

void pdx_overview_fini(struct pdx_overview *overview)
{
	pdx_vec_each (section, &overview->sections)
		pdx_table_fini(&section->table);
	pdx_lifted_fini(&overview->lifted);
	pdx_vec_fini(&overview->facts);
	pdx_vec_fini(&overview->headlines);
	pdx_vec_fini(&overview->trust);
	pdx_vec_fini(&overview->sections);
	pdx_arena_fini(&overview->arena);
}
