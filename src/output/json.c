#include "output/json.h"

#include <math.h>

#include "output/escape.h"
#include "output/real.h"

static void break_line(struct pdx_json *json)
{
	if (json->one_line || json->row_depth)
		return;
	pdx_out_char(json->out, '\n');
	pdx_out_repeat(json->out, ' ', 2 * (size_t)json->depth);
}

static void start_value(struct pdx_json *json, const char *name)
{
	if (json->needs_comma)
		pdx_out_bytes(json->out, ", ", json->row_depth && !json->one_line ? 2 : 1);
	if (json->depth)
		break_line(json);
	if (name) {
		pdx_write_json_string(json->out, name);
		pdx_out_bytes(json->out, ": ", json->one_line ? 1 : 2);
	}
}

static void end_value(struct pdx_json *json)
{
	json->needs_comma = json->depth > 0;
	if (!json->depth)
		pdx_out_char(json->out, '\n');
}

static void open_container(struct pdx_json *json, const char *name, char bracket)
{
	start_value(json, name);
	pdx_out_char(json->out, bracket);
	json->depth++;
	json->needs_comma = false;
}

static void close_container(struct pdx_json *json, char bracket)
{
	json->depth--;
	if (json->needs_comma)
		break_line(json);
	if (json->row_depth > json->depth)
		json->row_depth = 0;
	pdx_out_char(json->out, bracket);
	end_value(json);
}

static void write_word(struct pdx_json *json, const char *name, const char *word)
{
	start_value(json, name);
	pdx_out_string(json->out, word);
	end_value(json);
}

void pdx_json_document(struct pdx_json *json, const char *kind)
{
	pdx_json_object(json, NULL);
	start_value(json, "schema");
	pdx_out_string(json->out, "\"pdx.");
	pdx_out_string(json->out, kind);
	pdx_out_string(json->out, "/1\"");
	end_value(json);
}

void pdx_json_object(struct pdx_json *json, const char *name)
{
	open_container(json, name, '{');
}

void pdx_json_row(struct pdx_json *json, const char *name)
{
	open_container(json, name, '{');
	if (!json->row_depth)
		json->row_depth = json->depth;
}

void pdx_json_end_object(struct pdx_json *json)
{
	close_container(json, '}');
}

void pdx_json_array(struct pdx_json *json, const char *name)
{
	open_container(json, name, '[');
}

void pdx_json_end_array(struct pdx_json *json)
{
	close_container(json, ']');
}

void pdx_json_string(struct pdx_json *json, const char *name, const char *text)
{
	if (!text) {
		pdx_json_null(json, name);
		return;
	}
	start_value(json, name);
	pdx_write_json_string(json->out, text);
	end_value(json);
}

void pdx_json_count(struct pdx_json *json, const char *name, uint64_t value)
{
	start_value(json, name);
	pdx_out_decimal(json->out, value);
	end_value(json);
}

void pdx_json_signed(struct pdx_json *json, const char *name, int64_t value)
{
	start_value(json, name);
	pdx_out_signed(json->out, value);
	end_value(json);
}

static void write_finite(struct pdx_json *json, const char *name, double value,
			 void (*write)(struct pdx_out *, double))
{
	if (!isfinite(value)) {
		pdx_json_null(json, name);
		return;
	}
	start_value(json, name);
	write(json->out, value);
	end_value(json);
}

void pdx_json_real(struct pdx_json *json, const char *name, double value)
{
	write_finite(json, name, value, pdx_write_real);
}

void pdx_json_share(struct pdx_json *json, const char *name, double fraction)
{
	write_finite(json, name, fraction, pdx_write_share);
}

void pdx_json_address(struct pdx_json *json, const char *name, uint64_t address)
{
	start_value(json, name);
	pdx_out_string(json->out, "\"0x");
	pdx_out_hex(json->out, address);
	pdx_out_char(json->out, '"');
	end_value(json);
}

void pdx_json_bool(struct pdx_json *json, const char *name, bool value)
{
	write_word(json, name, value ? "true" : "false");
}

void pdx_json_null(struct pdx_json *json, const char *name)
{
	write_word(json, name, "null");
}
