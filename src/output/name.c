#include "output/name.h"

#include "base/text.h"
#include "output/escape.h"

#define ELLIPSIS "…"

enum { LONGEST = 1024 };

/* The length of what starts here and only looks like brackets, or 0. */
static size_t false_brackets(const char *text)
{
	static const char *const words[] = {
		"(anonymous namespace)",
		"operator<=>",
		"operator<<",
		"operator>>",
		"operator<",
		"operator>",
		"operator()",
		"->",
	};

	for (size_t i = 0; i < PDX_COUNT(words); i++)
		if (*text == *words[i] && pdx_starts_with(text, words[i]))
			return strlen(words[i]);
	return 0;
}

/* Past the bracket that closes the one at text. NULL if none does. */
static const char *skip_brackets(const char *text, const char pair[2])
{
	size_t depth = 0;

	while (*text) {
		size_t word = false_brackets(text);

		depth += !word && *text == pair[0];
		if (!word && *text == pair[1] && !--depth)
			return text + 1;
		text += word ? word : 1;
	}
	return NULL;
}

/*
 * Empties each pair of these brackets that follows a word. Others hold the name itself, as in
 * Rust's <T as Trait>::f and Go's pkg.(*T).f. False if they do not pair up, or the result is too
 * long.
 */
static bool elide(const char *name, const char pair[2], char result[LONGEST])
{
	char *end = result;

	for (const char *at = name; *at;) {
		size_t word = false_brackets(at), length = word ? word : 1;

		if ((size_t)(end - result) + length + sizeof("<" ELLIPSIS ">") > LONGEST)
			return false;
		if (word || *at != pair[0] || at[1] == pair[1] || at == name || at[-1] == '.') {
			end = mempcpy(end, at, length);
			at += length;
			continue;
		}
		if (!(at = skip_brackets(at, pair)))
			return false;
		*end++ = pair[0];
		end = stpcpy(end, ELLIPSIS);
		*end++ = pair[1];
	}
	*end = '\0';
	return true;
}

size_t pdx_write_name(struct pdx_out *out, const char *name, size_t most)
{
	char without_arguments[LONGEST], without_parameters[LONGEST];

	if (pdx_plain_width(name) > most && elide(name, "<>", without_arguments))
		name = without_arguments;
	if (pdx_plain_width(name) > most && elide(name, "()", without_parameters))
		name = without_parameters;

	const char *rest = name;

	for (const char *scope; most > 1 && pdx_plain_width(rest) + (rest != name) > most &&
				(scope = strstr(rest, "::"));)
		rest = scope + 2;
	if (rest == name)
		return pdx_write_clipped(out, name, most);
	pdx_out_string(out, ELLIPSIS);
	return 1 + pdx_write_clipped(out, rest, most - 1);
}
