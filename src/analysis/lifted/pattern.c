#include "analysis/lifted/pattern.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/vec.h"

enum {
	MOST_ATOMS = 1024, /* with repetitions written out */
	MOST_OPTIONAL = 32,
	MOST_ANCHORS = 4, /* in a row: each makes the compiler copy what can follow it */
	MOST_DEPTH = 8,
};

/* What a part of an expression costs the compiler. */
struct shape {
	size_t atoms, optional, anchors;
	bool may_be_empty;
};

struct checker {
	const char *next, *fault;
	struct pdx_pattern *pattern;
	char run[sizeof(((struct pdx_pattern *)0)->literal)]; /* plain text outside any group */
	size_t run_length;
	bool has_top_choice;
};

static struct shape check_choice(struct checker *checker, unsigned depth);

static void check_size(struct checker *checker, struct shape shape)
{
	if (shape.atoms > MOST_ATOMS || shape.optional > MOST_OPTIONAL ||
	    shape.anchors > MOST_ANCHORS)
		checker->fault = "it is too large";
}

static void end_run(struct checker *checker)
{
	if (checker->run_length > checker->pattern->literal_length) {
		memcpy(checker->pattern->literal, checker->run, checker->run_length);
		checker->pattern->literal_length = checker->run_length;
	}
	checker->run_length = 0;
}

/* From after the "[" to after its "]". */
static const char *skip_bracket(const char *at)
{
	at += *at == '^';
	at += *at == ']';
	while (*at && *at != ']') {
		const char *end = at[0] == '[' && at[1] && strchr(":.=", at[1])
					  ? strstr(at + 2, (char[]){ at[1], ']', 0 })
					  : NULL;

		at = end ? end + 2 : at + 1;
	}
	return at + (*at == ']');
}

/* Sets *plain if the atom is one plain character. */
static struct shape check_atom(struct checker *checker, unsigned depth, char *plain)
{
	struct shape shape = { .atoms = 1 };
	char first = *checker->next++;

	if (first == '(') {
		shape = check_choice(checker, depth + 1);
		shape.atoms++;
		checker->next += *checker->next == ')';
	} else if (first == '[') {
		checker->next = skip_bracket(checker->next);
	} else if (first == '^' || first == '$' ||
		   (first == '\\' && *checker->next && strchr("b<>", *checker->next))) {
		checker->next += first == '\\';
		shape = (struct shape){ .atoms = 1, .anchors = 1, .may_be_empty = true };
	} else if (first == '\\') {
		if (ispunct((unsigned char)*checker->next) && !strchr("`'", *checker->next))
			*plain = *checker->next++;
		else if (*checker->next && strchr("wWsS", *checker->next))
			checker->next++;
		else
			checker->fault = "a backslash can only quote a special character; write "
					 "classes as [0-9] or [[:space:]]";
	} else if (strchr("*+?{", first)) {
		checker->fault = "a repetition follows nothing, or another repetition";
	} else if (first != '.') {
		*plain = first;
	}
	return shape;
}

/* False if no repetition follows. */
static bool check_repetition(struct checker *checker, struct shape *shape)
{
	char sign = *checker->next;
	uint64_t least = sign == '+', most = least + 1;

	if (!sign || !strchr("*+?{", sign))
		return false;
	checker->next++;
	if (sign == '{') {
		const char *end = checker->next + strlen(checker->next);

		if (!pdx_scan_number(&checker->next, end, 10, &least))
			checker->fault = "a count must follow {; write \\{ for a brace";
		most = least = PDX_MIN(least, MOST_ATOMS);
		if (*checker->next == ',') {
			checker->next++;
			if (!pdx_scan_number(&checker->next, end, 10, &most))
				most = least + 1;
		}
		most = PDX_MAX(least, PDX_MIN(most, MOST_ATOMS));
		checker->next += *checker->next == '}';
	}
	if (shape->may_be_empty)
		checker->fault = "it repeats something that can be empty";
	shape->atoms *= PDX_MAX(most, 1);
	shape->optional = shape->optional * most + most - least;
	shape->anchors *= most;
	shape->may_be_empty = least == 0;
	return true;
}

static struct shape check_sequence(struct checker *checker, unsigned depth)
{
	struct shape whole = { .may_be_empty = true };

	while (!checker->fault && *checker->next && *checker->next != '|' &&
	       (*checker->next != ')' || depth == 0)) {
		char plain = 0;
		struct shape part = check_atom(checker, depth, &plain);

		if (check_repetition(checker, &part) || !plain || depth)
			end_run(checker);
		else if (checker->run_length < sizeof(checker->run))
			checker->run[checker->run_length++] = plain;
		whole.atoms += part.atoms;
		whole.optional += part.optional;
		whole.anchors += part.anchors;
		whole.may_be_empty &= part.may_be_empty;
		check_size(checker, whole);
	}
	return whole;
}

static struct shape check_choice(struct checker *checker, unsigned depth)
{
	if (depth > MOST_DEPTH)
		checker->fault = "its groups are nested too deeply";

	struct shape whole = check_sequence(checker, depth);

	while (!checker->fault && *checker->next == '|') {
		checker->next++;
		checker->has_top_choice |= depth == 0;

		struct shape part = check_sequence(checker, depth);

		whole.atoms += part.atoms + 1;
		whole.optional = PDX_MAX(whole.optional, part.optional);
		whole.anchors = PDX_MAX(whole.anchors, part.anchors);
		if (whole.may_be_empty && part.may_be_empty)
			checker->fault = "more than one of its alternatives can be empty";
		whole.may_be_empty |= part.may_be_empty;
		check_size(checker, whole);
	}
	return whole;
}

enum pdx_status pdx_pattern_compile(struct pdx_pattern *pattern, const char *text, const char *what,
				    struct pdx_error *err)
{
	struct checker checker = { .next = text, .pattern = pattern };
	char cause[128];

	*pattern = (struct pdx_pattern){ 0 };
	check_choice(&checker, 0);
	end_run(&checker);
	if (checker.has_top_choice)
		pattern->literal_length = 0;
	if (!checker.fault) {
		int result = regcomp(&pattern->regex, text, REG_EXTENDED);

		pattern->compiled = result == 0;
		if (pattern->compiled)
			return PDX_OK;
		if (result == REG_ESPACE)
			return pdx_fail_memory(err);
		regerror(result, &pattern->regex, cause, sizeof(cause));
	}
	return pdx_fail(err, PDX_MALFORMED, "%s is not a usable POSIX extended expression: %s",
			what, checker.fault ? checker.fault : cause);
}

void pdx_pattern_fini(struct pdx_pattern *pattern)
{
	if (pattern->compiled)
		regfree(&pattern->regex);
	pattern->compiled = false;
}

/* On text as short as a line, memmem() spends most of its time setting up. */
static bool holds_literal(const struct pdx_pattern *pattern, const char *text, size_t length)
{
	size_t wanted = pattern->literal_length;

	if (!wanted || wanted > length)
		return !wanted;

	const char *stop = text + (length - wanted) + 1;

	for (; (text = memchr(text, pattern->literal[0], (size_t)(stop - text))); text++)
		if (memcmp(text, pattern->literal, wanted) == 0)
			return true;
	return false;
}

bool pdx_pattern_match(const struct pdx_pattern *pattern, struct pdx_span line,
		       struct pdx_match *match)
{
	size_t length = PDX_MIN(pdx_span_length(line), PDX_LONGEST_MATCHED_LINE);
	char copy[PDX_LONGEST_MATCHED_LINE + 1];
	regmatch_t found[PDX_PATTERN_GROUPS];

	if (!pattern->compiled || !holds_literal(pattern, line.start, length))
		return false;
	memcpy(copy, line.start, length);
	copy[length] = 0;
	if (regexec(&pattern->regex, copy, match ? PDX_PATTERN_GROUPS : 0, found, 0) != 0)
		return false;
	for (size_t i = 0; match && i < PDX_PATTERN_GROUPS; i++) {
		match->groups[i] = (struct pdx_span){ line.start, line.start };
		if (found[i].rm_so >= 0 && found[i].rm_so <= found[i].rm_eo)
			match->groups[i] = (struct pdx_span){ line.start + found[i].rm_so,
							      line.start + found[i].rm_eo };
	}
	return true;
}

bool pdx_pattern_match_name(const struct pdx_pattern *pattern, const char *name)
{
	return pdx_pattern_match(pattern, (struct pdx_span){ name, name + strlen(name) }, NULL);
}

bool pdx_pattern_occurs(const struct pdx_pattern *pattern, struct pdx_span text)
{
	while (pattern->compiled && text.start < text.end) {
		const char *hit = memmem(text.start, pdx_span_length(text), pattern->literal,
					 pattern->literal_length);
		struct pdx_span line;

		if (!hit)
			return false;

		const char *line_feed = memrchr(text.start, '\n', (size_t)(hit - text.start));

		if (line_feed)
			text.start = line_feed + 1;
		if (pdx_next_line(&text, &line) && pdx_pattern_match(pattern, line, NULL))
			return true;
	}
	return false;
}
