/* The values of options, as commands ask for them. */
#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "cli/arguments.h"

struct pdx_names cli_values(const struct cli *cli, const char *name)
{
	const struct cli_argument *argument =
		cli_arguments_named(cli->arguments, (struct pdx_span){ name, name + strlen(name) });

	if (!argument)
		return (struct pdx_names){ 0 };
	return (struct pdx_names){ argument->values.items, argument->values.count };
}

bool cli_given(const struct cli *cli, const char *name)
{
	return cli_values(cli, name).count > 0;
}

const char *cli_value(const struct cli *cli, const char *name)
{
	struct pdx_names values = cli_values(cli, name);

	return values.count ? values.items[values.count - 1] : NULL;
}

enum pdx_status cli_values_before(struct cli *cli, const char *name, struct pdx_names *list,
				  struct pdx_error *err)
{
	struct pdx_names values = cli_values(cli, name);
	size_t count = values.count + list->count;
	const char **items = pdx_arena_alloc(&cli->arguments->arena, count + 1, sizeof(*items));

	if (!items)
		return pdx_fail_memory(err);
	for (size_t i = 0; i < count; i++)
		items[i] = i < values.count ? values.items[i] : list->items[i - values.count];
	*list = (struct pdx_names){ items, count };
	return PDX_OK;
}

/* A comma inside brackets belongs to a C++ name, as in map<int, int>::find. */
static const char *end_of_item(const char *text)
{
	size_t depth = 0;
	const char *at = text;

	for (; *at && (*at != ',' || depth); at++) {
		if (*at == '<' || *at == '(')
			depth++;
		else if (depth && (*at == '>' || *at == ')'))
			depth--;
	}
	return depth ? strchrnul(text, ',') : at;
}

enum pdx_status cli_list(struct cli *cli, const char *name, struct pdx_names *list,
			 struct pdx_error *err)
{
	struct pdx_names values = cli_values(cli, name);
	struct pdx_arena *arena = &cli->arguments->arena;
	size_t most = 0, count = 0;

	for (size_t i = 0; i < values.count; i++)
		most += strlen(values.items[i]) / 2 + 1;

	const char **items = pdx_arena_alloc(arena, most, sizeof(*items));

	if (!items)
		return pdx_fail_memory(err);
	for (size_t i = 0; i < values.count; i++) {
		for (const char *item = values.items[i], *end;; item = end + 1) {
			end = end_of_item(item);
			if (end == item)
				return pdx_fail(err, PDX_USAGE, "--%s has an empty item in '%s'",
						name, values.items[i]);
			items[count] = pdx_arena_copy(arena, item, (size_t)(end - item));
			if (!items[count++])
				return pdx_fail_memory(err);
			if (!*end)
				break;
		}
	}
	*list = (struct pdx_names){ items, count };
	return PDX_OK;
}

enum pdx_status cli_number(const struct cli *cli, const char *name, uint64_t least, uint64_t most,
			   uint64_t *number, struct pdx_error *err)
{
	const char *text = cli_value(cli, name);
	uint64_t value;

	if (!text)
		return PDX_OK;
	if (!pdx_parse_number(text, &value))
		return pdx_fail(err, PDX_USAGE, "--%s needs a whole number, not '%s'", name, text);
	if (value < least || value > most)
		return pdx_fail(err, PDX_USAGE,
				"--%s needs a number from %" PRIu64 " to %" PRIu64 ", not %s", name,
				least, most, text);
	*number = value;
	return PDX_OK;
}

static bool is_percentage(const struct cli *cli, const char *name)
{
	const struct pdx_span span = { name, name + strlen(name) };

	return pdx_equal(cli_arguments_named(cli->arguments, span)->option->value, "PERCENT");
}

enum pdx_status cli_real(const struct cli *cli, const char *name, double *real,
			 struct pdx_error *err)
{
	const char *text = cli_value(cli, name);
	char *end;

	if (!text)
		return PDX_OK;

	double value = strtod(text, &end);

	if (end != text && pdx_equal(end, "%") && is_percentage(cli, name))
		end++;
	if (end == text || *end || !isfinite(value) || value < 0)
		return pdx_fail(err, PDX_USAGE, "--%s needs a number such as 2 or 0.5, not '%s'",
				name, text);
	*real = value;
	return PDX_OK;
}

int cli_find_choice(const char *choices, const char *text)
{
	for (int number = 0; *choices; number++) {
		size_t length = strcspn(choices, ",");

		if (strlen(text) == length && memcmp(text, choices, length) == 0)
			return number;
		choices += length + (choices[length] == ',');
	}
	return -1;
}

enum pdx_status cli_choice(const struct cli *cli, const char *name, const char *choices,
			   unsigned *index, struct pdx_error *err)
{
	const char *text = cli_value(cli, name);

	if (!text)
		return PDX_OK;

	int found = cli_find_choice(choices, text);

	if (found < 0)
		return pdx_fail(err, PDX_USAGE, "--%s is one of %s, not '%s'", name, choices, text);
	*index = (unsigned)found;
	return PDX_OK;
}
