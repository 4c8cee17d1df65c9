/* What the tests of pdx export share. A failure fails the test. */
#ifndef TESTS_EXPORT_FIXTURE_H
#define TESTS_EXPORT_FIXTURE_H

#include "support/ptsynth/ptsynth.h"
#include "support/run.h"

#define RIPPLE "--symfs test-data/pt/symfs test-data/pt/ripple.data"
#define FRACTAL "--symfs test-data/samples/symfs test-data/samples/fractal.data"

/* The caller frees it. */
struct synth_capture *generate_scenario(const char *name);

/* Its path, and the options that find its code. */
const char *input_of(const struct synth_capture *capture);

/* Shows the first line that differs. */
void expect_same_lines(const char *got, const char *expected, const char *what);

/* A field of a protobuf message: a number, or bytes, which may be a message in turn. */
struct field {
	uint64_t number, value;
	const uint8_t *next, *end;
};

struct field read_message(const char *path);

/* These take from the front of a message, or of a packed list. */
uint64_t take_varint(struct field *message);
bool take_field(struct field *message, struct field *field);

/* The first field with this number; a zeroed one if there is none. */
struct field field_of(struct field message, uint64_t number);
const char *text_of(struct field field);

#endif
