#include "profile/query/where.h"

#include <fnmatch.h>

static enum pdx_status parse(const char *condition, const struct pdx_key **key, const char **glob,
			     struct pdx_error *err)
{
	const char *equals = strchr(condition, '=');

	if (!equals)
		return pdx_fail(err, PDX_USAGE,
				"--where takes KEY=GLOB, such as isa='AVX512*', and not '%.200s'",
				condition);
	*glob = equals + 1;
	return pdx_key_named(pdx_span_trim((struct pdx_span){ condition, equals }), key, err);
}

enum pdx_status pdx_where_check(struct pdx_conditions conditions, unsigned *details,
				struct pdx_error *err)
{
	for (size_t i = 0; i < conditions.count; i++) {
		const struct pdx_key *key;
		const char *glob;

		if (!conditions.items[i].through) {
			PDX_TRY(parse(conditions.items[i].text, &key, &glob, err));
			*details |= key->details;
		} else {
			*details |= PDX_DETAIL_STACKS | PDX_DETAIL_SYMBOL | PDX_DETAIL_FUNCTION;
		}
	}
	return PDX_OK;
}

/* NULL for --through. */
static const struct pdx_key *key_of(const struct pdx_condition *condition, const char **glob)
{
	const struct pdx_key *key;
	struct pdx_error unused;

	if (condition->through || parse(condition->text, &key, glob, &unused) != PDX_OK)
		return NULL;
	return key;
}

bool pdx_where_sees_callers(struct pdx_conditions conditions)
{
	for (size_t i = 0; i < conditions.count; i++) {
		const char *glob;
		const struct pdx_key *key = key_of(&conditions.items[i], &glob);

		if (!key || key->of_caller)
			return true;
	}
	return false;
}

static bool applies(const struct pdx_key *key, const struct pdx_key_subject *subject)
{
	if (key->details & PDX_DETAIL_GUEST)
		return subject->guest;
	if (key->of_site)
		return key->of_caller ? subject->caller : subject->site;
	return subject->context || (subject->event && pdx_equal(key->name, "event"));
}

/* Guest addresses are written with leading zeros, which a user may leave out. */
static bool is_same_address(const char *glob, const char *text)
{
	return pdx_starts_with(glob, "0x") && pdx_starts_with(text, "0x") &&
	       !strcasecmp(glob + 2 + strspn(glob + 2, "0"), text + 2 + strspn(text + 2, "0"));
}

/* Names such as [unknown] and operator[] also match themselves. */
bool pdx_where_holds(struct pdx_conditions conditions, const struct pdx_key_subject *subject)
{
	for (size_t i = 0; i < conditions.count; i++) {
		char buffer[PDX_CELL_TEXT_SIZE];
		const char *glob;
		const struct pdx_key *key = key_of(&conditions.items[i], &glob);

		if (!key || !applies(key, subject))
			continue;

		struct pdx_cell value = pdx_key_value(key, subject);
		const char *text = pdx_cell_text(&value, 0, buffer);

		if (!pdx_equal(glob, text) && !is_same_address(glob, text) &&
		    fnmatch(glob, text, FNM_EXTMATCH) != 0)
			return false;
	}
	return true;
}
