#include "cli/arguments.h"

#include "base/number.h"
#include "cli/shared_options.h"

static struct pdx_span span_of(const char *text)
{
	return (struct pdx_span){ text, text + strlen(text) };
}

static bool is_spelt(const char *known, struct pdx_span name)
{
	size_t length = pdx_span_length(name);

	return strlen(known) == length && memcmp(known, name.start, length) == 0;
}

struct cli_argument *cli_arguments_named(const struct cli_arguments *arguments,
					 struct pdx_span name)
{
	pdx_vec_each (argument, &arguments->known)
		if (is_spelt(argument->option->name, name))
			return argument;
	return NULL;
}

struct cli_argument *cli_arguments_lettered(const struct cli_arguments *arguments, char letter)
{
	pdx_vec_each (argument, &arguments->known)
		if (argument->option->letter == letter)
			return argument;
	return NULL;
}

static bool know(struct cli_arguments *arguments, const struct cli_option *option)
{
	return cli_arguments_named(arguments, span_of(option->name)) ||
	       pdx_vec_push(&arguments->known, (struct cli_argument){ .option = option });
}

enum pdx_status cli_arguments_init(struct cli_arguments *arguments,
				   const struct cli_command *command, struct pdx_error *err)
{
	for (const struct cli_option *own = command->options; own && own->name; own++)
		if (!know(arguments, own))
			return pdx_fail_memory(err);
	for (const struct cli_shared_option *shared = cli_shared_options; shared->option.name;
	     shared++)
		if (cli_command_takes(command, shared) && !know(arguments, &shared->option))
			return pdx_fail_memory(err);
	return PDX_OK;
}

/* Records one use of an option. attached is its value in the same word, or NULL. */
static enum pdx_status use(struct cli_argument *argument, const char *attached, char *const **words,
			   struct pdx_error *err)
{
	const struct cli_option *option = argument->option;
	const char *value = attached;
	uint64_t number;

	if (value && !option->value)
		return pdx_fail(err, PDX_USAGE, "--%s takes no value", option->name);
	if (!value && option->value && !(option->flags & CLI_OPTIONAL_VALUE)) {
		if (!**words)
			return pdx_fail(err, PDX_USAGE, "--%s needs a value: %s", option->name,
					option->value);
		value = *(*words)++;
	}
	if (!pdx_vec_push(&argument->values, value))
		return pdx_fail_memory(err);
	while (option->flags & CLI_MANY_NUMBERS && **words && pdx_parse_number(**words, &number))
		if (!pdx_vec_push(&argument->values, *(*words)++))
			return pdx_fail_memory(err);
	return PDX_OK;
}

/* An abbreviation is refused, since a later option could make it ambiguous. */
static enum pdx_status refuse_unknown(const struct cli_arguments *arguments, struct pdx_span name,
				      struct pdx_error *err)
{
	size_t length = pdx_span_length(name);

	for (const struct cli_shared_option *shared = cli_shared_options; shared->option.name;
	     shared++)
		if (shared->group == CLI_WHERE && is_spelt(shared->option.name, name))
			return pdx_fail(
				err, PDX_USAGE,
				"unknown option --%s: it selects in a view of a profile, such as pdx mix, calls or export",
				shared->option.name);
	pdx_vec_each (argument, &arguments->known) {
		const char *known = argument->option->name;

		if (length && strncmp(known, name.start, PDX_MIN(length, strlen(known))) == 0)
			return pdx_fail(err, PDX_USAGE, "unknown option --%.*s; did you mean --%s?",
					(int)length, name.start, known);
	}
	return pdx_fail(err, PDX_USAGE, "unknown option --%.*s", (int)length, name.start);
}

static enum pdx_status parse_long(struct cli_arguments *arguments, const char *word,
				  char *const **words, struct pdx_error *err)
{
	struct pdx_span name = { word, strchrnul(word, '=') };
	struct cli_argument *argument = cli_arguments_named(arguments, name);

	/* perf's name for it. */
	if (!argument && is_spelt("sort", name))
		argument = cli_arguments_named(arguments, span_of("by"));
	if (!argument)
		return refuse_unknown(arguments, name, err);
	return use(argument, *name.end ? name.end + 1 : NULL, words, err);
}

static enum pdx_status parse_letters(struct cli_arguments *arguments, const char *letters,
				     char *const **words, struct pdx_error *err)
{
	struct cli_argument *argument = cli_arguments_named(arguments, span_of(letters));

	if (argument && argument->option->flags & CLI_ONE_DASH_TOO)
		return use(argument, NULL, words, err);
	for (; *letters; letters++) {
		argument = cli_arguments_lettered(arguments, *letters);
		if (!argument)
			return pdx_fail(err, PDX_USAGE, "unknown option -%c", *letters);
		if (argument->option->value)
			return use(argument, letters[1] ? letters + 1 : NULL, words, err);
		PDX_TRY(use(argument, NULL, words, err));
	}
	return PDX_OK;
}

enum pdx_status cli_arguments_parse(struct cli_arguments *arguments, char *const *words,
				    struct pdx_error *err)
{
	bool options_over = false;

	while (*words) {
		const char *word = *words++;

		if (options_over || word[0] != '-' || !word[1]) {
			if (!pdx_vec_push(&arguments->operands, word))
				return pdx_fail_memory(err);
		} else if (pdx_equal(word, "--")) {
			options_over = true;
		} else if (word[1] == '-') {
			PDX_TRY(parse_long(arguments, word + 2, &words, err));
		} else {
			PDX_TRY(parse_letters(arguments, word + 1, &words, err));
		}
	}
	return PDX_OK;
}

void cli_arguments_fini(struct cli_arguments *arguments)
{
	pdx_vec_each (argument, &arguments->known)
		pdx_vec_fini(&argument->values);
	pdx_vec_fini(&arguments->known);
	pdx_vec_fini(&arguments->operands);
	pdx_arena_fini(&arguments->arena);
}
