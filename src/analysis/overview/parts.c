#include "analysis/overview/parts.h"

#include "output/real.h"

static struct pdx_cell short_function_of(const struct pdx_key_subject *of)
{
	const char *name = of->site->symbol ? of->site->symbol : of->site->function;

	return name ? PDX_TEXT_CELL(name) : PDX_EMPTY_CELL;
}

const struct pdx_key pdx_short_function_key = { .name = "function",
						.of_site = true,
						.value = short_function_of };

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

const char *pdx_overview_share(struct pdx_overview_builder *b, struct pdx_amount part)
{
	return pdx_overview_text(
		b, "%s of the %ss",
		PDX_PERCENT(pdx_in_basis(&b->basis, part), pdx_in_basis(&b->basis, b->total)),
		b->basis.unit);
}

const char *pdx_overview_join(struct pdx_overview_builder *b, const char *list, const char *item)
{
	if (!list || !*list)
		return item;
	return item && *item ? pdx_overview_text(b, "%s, %s", list, item) : list;
}

const char *pdx_overview_command(struct pdx_overview_builder *b, const char *command)
{
	const struct pdx_overview_arguments *given = &b->request->arguments;
	bool lists = pdx_starts_with(command, "pdx events");
	bool has_event = strstr(command, " --event ") || strstr(command, " --metrics offcpu");

	if (!given->common)
		return command;
	return pdx_overview_text(b, "%s%s%s%s", command, has_event ? "" : given->event,
				 lists ? "" : given->of_views, given->common);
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

size_t pdx_overview_rows(const struct pdx_overview_builder *b, const struct pdx_section *section)
{
	return b->request->brief ? section->brief_rows : b->request->top;
}
