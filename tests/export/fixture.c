#include "export/fixture.h"

struct synth_capture *generate_scenario(const char *name)
{
	struct synth_options options = synth_scenario_options(name);

	return synth_generate(&options, scratch(name));
}

const char *input_of(const struct synth_capture *capture)
{
	const char *words = formatted("%s", capture->path);

	for (const char *const *argument = capture->arguments; *argument; argument++)
		words = formatted("%s %s", words, *argument);
	return words;
}

void expect_same_lines(const char *got, const char *expected, const char *what)
{
	size_t at = 0, start = 0, line = 1;

	for (; got[at] && got[at] == expected[at]; at++) {
		start = got[at] == '\n' ? at + 1 : start;
		line += got[at] == '\n';
	}
	cr_expect(*expected, "%s: nothing is expected", what);
	cr_expect(got[at] == expected[at], "%s, line %zu:\n%.300s\nshould be\n%.300s", what, line,
		  got + start, expected + start);
}

struct field read_message(const char *path)
{
	size_t size;
	const uint8_t *bytes = (const uint8_t *)read_whole(path, &size);

	return (struct field){ .next = bytes, .end = bytes + size };
}

uint64_t take_varint(struct field *message)
{
	uint64_t value = 0;

	for (unsigned shift = 0;; shift += 7) {
		if (message->next == message->end || shift > 63)
			cr_assert_fail("a number is cut short");
		value |= (uint64_t)(*message->next & 0x7f) << shift;
		if (!(*message->next++ & 0x80))
			return value;
	}
}

bool take_field(struct field *message, struct field *field)
{
	if (message->next == message->end)
		return false;

	uint64_t tag = take_varint(message);

	*field = (struct field){ .number = tag >> 3, .value = take_varint(message) };
	if ((tag & 7) == 0)
		return true;
	if ((tag & 7) != 2 || field->value > (uint64_t)(message->end - message->next))
		cr_assert_fail("field %d is malformed", (int)field->number);
	field->next = message->next;
	field->end = message->next += field->value;
	return true;
}

struct field field_of(struct field message, uint64_t number)
{
	for (struct field field; take_field(&message, &field);)
		if (field.number == number)
			return field;
	return (struct field){ 0 };
}

const char *text_of(struct field field)
{
	return field.next ? formatted("%.*s", (int)field.value, field.next) : "";
}
