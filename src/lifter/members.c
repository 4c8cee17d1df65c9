#include "lifter/members.h"

#include <stdio.h>

#define SEE "; see formats/lifter.md"

static enum pdx_status take(const struct pdx_member *member, json_t *value, const char *what,
			    struct pdx_error *err)
{
	const char *name = member->name, *text = json_string_value(value), *expected = NULL;
	json_int_t number = json_integer_value(value);
	char subject[64];

	if ((member->text || member->pattern) && !text)
		expected = "a string";
	else if (member->number && !json_is_integer(value))
		expected = "a whole number, without quotes or a point";
	else if (member->flag && !json_is_boolean(value))
		expected = "true or false";
	if (expected)
		return pdx_fail(err, PDX_MALFORMED, "\"%s\" in %s must be %s" SEE, name, what,
				expected);
	if (member->number && (number < member->least || number > member->most))
		return pdx_fail(err, PDX_MALFORMED, "\"%s\" must be from %u to %u, not %lld", name,
				member->least, member->most, number);
	if (member->text)
		*member->text = text;
	else if (member->number)
		*member->number = (unsigned)number;
	else if (member->flag)
		*member->flag = json_is_true(value);
	else if (member->any)
		*member->any = value;
	snprintf(subject, sizeof(subject), member->required ? "the %s of %s" : "\"%s\" in %s", name,
		 what);
	return member->pattern ? pdx_pattern_compile(member->pattern, text, subject, err) : PDX_OK;
}

enum pdx_status pdx_read_members(json_t *object, const char *what, const struct pdx_member *members,
				 size_t count, struct pdx_error *err)
{
	if (!json_is_object(object))
		return pdx_fail(err, PDX_MALFORMED, "%s must be an object" SEE, what);
	for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
		const char *name = json_object_iter_key(at);
		size_t i = 0;

		while (i < count && !pdx_equal(members[i].name, name))
			i++;
		if (i == count)
			return pdx_fail(err, PDX_MALFORMED,
					"%s cannot have a member \"%.100s\"" SEE, what, name);
		PDX_TRY(take(&members[i], json_object_iter_value(at), what, err));
	}
	for (size_t i = 0; i < count; i++)
		if (members[i].required && !json_object_get(object, members[i].name))
			return pdx_fail(err, PDX_MALFORMED, "%s needs a member \"%s\"" SEE, what,
					members[i].name);
	return PDX_OK;
}
