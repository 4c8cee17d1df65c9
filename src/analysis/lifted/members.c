#include "analysis/lifted/members.h"

#include "base/text.h"

#define SEE "; see formats/lifter.md"

/* Returns what the value should have been, or NULL. */
static const char *take(const struct pdx_member *member, json_t *value)
{
	if (member->text) {
		*member->text = json_string_value(value);
		return *member->text ? NULL : "a string";
	}
	if (member->number) {
		*member->number = json_integer_value(value);
		return json_is_integer(value) ? NULL : "a whole number, without quotes or a point";
	}
	if (member->flag) {
		*member->flag = json_is_true(value);
		return json_is_boolean(value) ? NULL : "true or false";
	}
	*member->any = value;
	return NULL;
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

		const char *expected = take(&members[i], json_object_iter_value(at));

		if (expected)
			return pdx_fail(err, PDX_MALFORMED, "\"%s\" in %s must be %s" SEE, name,
					what, expected);
	}
	for (size_t i = 0; i < count; i++)
		if (members[i].required && !json_object_get(object, members[i].name))
			return pdx_fail(err, PDX_MALFORMED, "%s needs a member \"%s\"" SEE, what,
					members[i].name);
	return PDX_OK;
}
