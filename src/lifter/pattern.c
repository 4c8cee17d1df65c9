#include "lifter/pattern.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/out.h"
#include "base/vec.h"

#define DIGITS "0123456789"

enum { MOST_STEPS = 1000000, MOST_HEAP_KIB = 1 << 16, DFA_WORKSPACE = 4096 };

struct pdx_matcher {
	pcre2_code *code;
	pcre2_match_data *data;
	pcre2_match_context *context;
	bool used, jitted;
	bool backtracks_badly; /* then lines go to the DFA matcher first */
	size_t required_end;   /* of a match, or PCRE2_UNSET */
	int failure;	       /* PCRE2's code, or 0 */
	char literal[48];      /* plain text that every match holds; may be empty */
	char what[64], text[200];
};

/* Translates from after a "[" to after its "]". Backslashes are plain there, unlike in PCRE2. */
static const char *translate_bracket(const char *at, struct pdx_out *out)
{
	pdx_out_string(out, *at == '^' ? "[^" : "[");
	at += *at == '^';
	for (const char *first = at; *at && (*at != ']' || at == first); at++) {
		const char *end = at[0] == '[' && at[1] && strchr(":.=", at[1])
					  ? strstr(at + 2, (char[]){ at[1], ']', 0 })
					  : NULL;

		if (end && at[1] != ':' && end == at + 3) /* [.x.] or [=x=] */
			pdx_out_printf(out, "\\x%02x", (unsigned char)at[2]);
		else if (end)
			pdx_out_printf(out, "%.*s", (int)(end + 2 - at), at);
		else
			pdx_out_printf(out, *at == '-' ? "%c" : "\\x%02x", (unsigned char)*at);
		at = end ? end + 1 : at;
	}
	pdx_out_string(out, *at ? "]" : "");
	return at + (*at == ']');
}

/* Copies from after a "{" to after its "}". NULL if no count stands there. */
static const char *translate_count(const char *at, struct pdx_out *out)
{
	int least = (int)strspn(at, DIGITS);
	const char *rest = at + least + pdx_starts_with(at + least, "\\,");
	int most = *rest == ',' ? 1 + (int)strspn(rest + 1, DIGITS) : 0;

	pdx_out_printf(out, "{%.*s%.*s}", least, at, most, rest);
	return least && rest[most] == '}' ? rest + most + 1 : NULL;
}

/*
 * Writes the expression in PCRE2's syntax, and notes its longest literal. Returns a fault, or NULL.
 * pcre2_pattern_convert() will not do: it reads \w and \< as plain characters, and a+? as lazy.
 */
static const char *translate(const char *at, struct pdx_matcher *matcher, struct pdx_out *out)
{
	char run[sizeof(matcher->literal)];
	size_t run_length = 0, depth = 0;
	bool repeatable = false, has_top_choice = false;

	while (*at) {
		bool quoted = *at == '\\', plain = false;
		char c = at[quoted];

		if (quoted &&
		    (!c || !(ispunct((unsigned char)c) || strchr("wWsSb", c)) || strchr("`'", c)))
			return "a backslash can only quote a special character; write classes as "
			       "[0-9] or [[:space:]]";
		if (!quoted && strchr("*+?{", c) && !repeatable)
			return "a repetition follows nothing, or another repetition";
		at += 1 + quoted;
		repeatable = !strchr(quoted ? "b<>" : "*+?{^$(|", c);
		if (quoted && strchr("<>", c)) {
			pdx_out_string(out, c == '<' ? "\\b(?=\\w)" : "\\b(?<=\\w)");
		} else if (quoted && isalpha((unsigned char)c)) {
			pdx_out_printf(out, "\\%c", c);
		} else if (quoted || !strchr(depth ? "*+?{^$(|.[)" : "*+?{^$(|.[", c)) {
			pdx_out_printf(out, "\\x%02x", (unsigned char)c);
			plain = !depth && !(*at && strchr("*+?{", *at));
		} else if (c == '[') {
			at = translate_bracket(at, out);
		} else if (c != '{') {
			pdx_out_char(out, c);
			depth += (size_t)((c == '(') - (c == ')'));
			has_top_choice |= c == '|' && !depth;
		} else if (!(at = translate_count(at, out))) {
			return "a count must follow {; write \\{ for a brace";
		}
		run_length = plain ? run_length + 1 : 0;
		if (plain && run_length < sizeof(run)) {
			run[run_length - 1] = c;
			if (run_length > strlen(matcher->literal))
				memcpy(matcher->literal, run, run_length);
		}
	}
	if (has_top_choice)
		matcher->literal[0] = 0;
	return NULL;
}

/* PCRE2 calls this at the end of each way to match, and tries the next way unless it returns 0. */
static int check_end(pcre2_callout_block *block, void *data)
{
	const struct pdx_matcher *matcher = data;

	return matcher->required_end != PCRE2_UNSET &&
	       matcher->required_end != block->current_position;
}

enum pdx_status pdx_pattern_compile(struct pdx_pattern *pattern, const char *text, const char *what,
				    struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out out = pdx_out_to_memory();
	struct pdx_matcher *matcher = calloc(1, sizeof(*matcher));
	PCRE2_UCHAR cause[128];
	size_t offset;
	int code;

	*pattern = (struct pdx_pattern){ .compiled = matcher };
	if (!matcher)
		return pdx_fail_memory(err);
	snprintf(matcher->what, sizeof(matcher->what), "%s", what);
	snprintf(matcher->text, sizeof(matcher->text), "%s", text);
	pdx_out_string(&out, "(?:");

	const char *fault = translate(text, matcher, &out);

	pdx_out_string(&out, ")(?C)");
	if (!pdx_out_text(&out))
		return pdx_fail_memory(err);
	if (!fault) {
		matcher->code =
			pcre2_compile((PCRE2_SPTR)pdx_out_text(&out), PCRE2_ZERO_TERMINATED,
				      PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY, &code, &offset, NULL);
		if (code == PCRE2_ERROR_HEAP_FAILED)
			return pdx_fail_memory(err);
		pcre2_get_error_message(code, cause, sizeof(cause));
	}
	if (!matcher->code)
		return pdx_fail(err, PDX_MALFORMED,
				"%s is not a usable POSIX extended expression: %s", what,
				fault ? fault : (const char *)cause);
	if (!(matcher->data = pcre2_match_data_create(PDX_PATTERN_GROUPS, NULL)) ||
	    !(matcher->context = pcre2_match_context_create(NULL)))
		return pdx_fail_memory(err);
	pcre2_set_match_limit(matcher->context, MOST_STEPS);
	pcre2_set_heap_limit(matcher->context, MOST_HEAP_KIB);
	pcre2_set_callout(matcher->context, check_end, matcher);
	pcre2_pattern_info(matcher->code, PCRE2_INFO_CAPTURECOUNT, &pattern->group_count);
	return PDX_OK;
}

void pdx_pattern_fini(struct pdx_pattern *pattern)
{
	if (pattern->compiled) {
		pcre2_code_free(pattern->compiled->code);
		pcre2_match_data_free(pattern->compiled->data);
		pcre2_match_context_free(pattern->compiled->context);
	}
	free(pattern->compiled);
	pattern->compiled = NULL;
}

/*
 * POSIX wants the longest match, where backtracking stops at the first. PCRE2's DFA matcher finds
 * the longest but no groups, so for those we backtrack to a match with the same ends.
 */
static int match_longest(struct pdx_matcher *matcher, PCRE2_SPTR line, size_t length, bool groups)
{
	const size_t *ends = pcre2_get_ovector_pointer(matcher->data);
	int workspace[DFA_WORKSPACE];
	int result =
		pcre2_dfa_match(matcher->code, line, length, 0, groups ? 0 : PCRE2_DFA_SHORTEST,
				matcher->data, matcher->context, workspace, DFA_WORKSPACE);

	if (result < 0 || !groups)
		return result;
	matcher->required_end = ends[1];
	return pcre2_match(matcher->code, line, length, ends[0], PCRE2_ANCHORED, matcher->data,
			   matcher->context);
}

/* Most patterns are never used, since every preset is loaded to see whether it fits. */
static void prepare_first_use(struct pdx_matcher *matcher)
{
	matcher->used = true;
	/* The JIT also reports a lack of memory where the system forbids it. Then we interpret. */
	errno = 0;
	matcher->jitted = pcre2_jit_compile(matcher->code, PCRE2_JIT_COMPLETE) == 0;
	if (!matcher->jitted && errno == ENOMEM)
		matcher->failure = PCRE2_ERROR_NOMEMORY;
}

bool pdx_pattern_match(const struct pdx_pattern *pattern, struct pdx_span line,
		       struct pdx_match *match)
{
	struct pdx_matcher *matcher = pattern->compiled;

	if (matcher && !matcher->used)
		prepare_first_use(matcher);
	if (!matcher || matcher->failure)
		return false;

	size_t length =
		strnlen(line.start, PDX_MIN(pdx_span_length(line), PDX_LONGEST_MATCHED_LINE));
	PCRE2_SPTR subject = (PCRE2_SPTR)line.start;
	int result = PCRE2_ERROR_MATCHLIMIT;

	matcher->required_end = PCRE2_UNSET;
	if (!matcher->backtracks_badly)
		result = (matcher->jitted ? pcre2_jit_match : pcre2_match)(
			matcher->code, subject, length, 0, 0, matcher->data, matcher->context);
	if (result == PCRE2_ERROR_NOMATCH)
		return false;

	const size_t *ends = pcre2_get_ovector_pointer(matcher->data);

	matcher->backtracks_badly = result == PCRE2_ERROR_MATCHLIMIT;
	if (result < 0 ? result != PCRE2_ERROR_NOMEMORY : match && ends[1] < length)
		result = match_longest(matcher, subject, length, match != NULL);
	if (result < 0) {
		matcher->failure = result == PCRE2_ERROR_NOMATCH ? 0 : result;
		return false;
	}
	for (size_t i = 0; match && i < PDX_PATTERN_GROUPS; i++) {
		bool set = i <= pattern->group_count && ends[2 * i] != PCRE2_UNSET;

		match->groups[i] = (struct pdx_span){ line.start + (set ? ends[2 * i] : 0),
						      line.start + (set ? ends[2 * i + 1] : 0) };
	}
	return true;
}

bool pdx_pattern_match_name(const struct pdx_pattern *pattern, const char *name)
{
	return pdx_pattern_match(pattern, pdx_span_of(name), NULL);
}

bool pdx_pattern_occurs(const struct pdx_pattern *pattern, struct pdx_span text)
{
	while (pattern->compiled && text.start < text.end) {
		const char *literal = pattern->compiled->literal;
		const char *hit =
			memmem(text.start, pdx_span_length(text), literal, strlen(literal));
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

enum pdx_status pdx_pattern_status(const struct pdx_pattern *pattern, struct pdx_error *err)
{
	const struct pdx_matcher *matcher = pattern->compiled;

	if (!matcher || !matcher->failure)
		return PDX_OK;
	if (matcher->failure == PCRE2_ERROR_NOMEMORY)
		return pdx_fail_memory(err);
	return pdx_fail(err, PDX_TOO_LARGE,
			"%s, '%s', has too many ways to match a line; avoid repetitions that "
			"compete for the same text, as in (a+)+",
			matcher->what, matcher->text);
}
