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

enum pdx_status pdx_where_check(struct pdx_names conditions, unsigned *details,
				struct pdx_error *err)
{
	for (size_t i = 0; i < conditions.count; i++) {
		const struct pdx_key *key;
		const char *glob;

		PDX_TRY(parse(conditions.items[i], &key, &glob, err));
		*details |= key->details;
	}
	return PDX_OK;
}

static bool applies(const struct pdx_key *key, const struct pdx_key_subject *subject)
{
	if (key->of_site)
		return subject->site;
	return subject->context || (subject->event && pdx_equal(key->name, "event"));
}

/* Names such as [unknown] and operator[] also match themselves. */
bool pdx_where_holds(struct pdx_names conditions, const struct pdx_key_subject *subject)
{
	for (size_t i = 0; i < conditions.count; i++) {
		char buffer[PDX_CELL_TEXT_SIZE];
		const struct pdx_key *key;
		struct pdx_error unused;
		const char *glob;

		if (parse(conditions.items[i], &key, &glob, &unused) != PDX_OK ||
		    !applies(key, subject))
			continue;

		struct pdx_cell value = pdx_key_value(key, subject);
		const char *text = pdx_cell_text(&value, 0, buffer);

		if (!pdx_equal(glob, text) && fnmatch(glob, text, FNM_EXTMATCH) != 0)
			return false;
	}
	return true;
}
