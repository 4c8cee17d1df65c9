/* Writes JSON as it goes. `name` names a member of an object, and is NULL anywhere else. */
#ifndef PDX_OUTPUT_JSON_H
#define PDX_OUTPUT_JSON_H

#include "base/out.h"

/* Start with { .out = out }. A line feed follows each top-level value. */
struct pdx_json {
	struct pdx_out *out;
	bool one_line; /* for jsonl */
	unsigned depth;
	bool needs_comma;
	unsigned row_depth; /* of the open object that stays on one line; else 0 */
};

/* Opens the top-level object, with "schema": "pdx.KIND/1". */
void pdx_json_document(struct pdx_json *json, const char *kind);

void pdx_json_object(struct pdx_json *json, const char *name);
void pdx_json_row(struct pdx_json *json, const char *name); /* an object on one line */
void pdx_json_end_object(struct pdx_json *json);
void pdx_json_array(struct pdx_json *json, const char *name);
void pdx_json_end_array(struct pdx_json *json);

void pdx_json_string(struct pdx_json *json, const char *name, const char *text); /* NULL: null */
void pdx_json_count(struct pdx_json *json, const char *name, uint64_t value);
void pdx_json_signed(struct pdx_json *json, const char *name, int64_t value);
void pdx_json_real(struct pdx_json *json, const char *name, double value); /* NaN: null */
void pdx_json_share(struct pdx_json *json, const char *name, double fraction);
void pdx_json_address(struct pdx_json *json, const char *name, uint64_t address); /* "0x..." */
void pdx_json_bool(struct pdx_json *json, const char *name, bool value);
void pdx_json_null(struct pdx_json *json, const char *name);

#endif
