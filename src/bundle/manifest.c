#include "bundle/manifest.h"

#include "base/json_load.h"
#include "base/no_memory.h"
#include "base/number.h"
#include "base/text.h"
#include "output/json.h"

#define SCHEMA_PREFIX "pdx.bundle/"

enum { VERSION = 1, MOST_MANIFEST_BYTES = 64 << 20 };

/* JSON holds only Unicode, and a path is any bytes. Names that must come back exactly use %XX. */
static void write_name(struct pdx_json *json, const char *member, const char *name)
{
	struct pdx_out encoded = pdx_out_to_memory();

	for (const uint8_t *byte = (const uint8_t *)name; *byte; byte++) {
		if (*byte < ' ' || *byte > '~' || *byte == '%')
			pdx_out_printf(&encoded, "%%%02X", *byte);
		else
			pdx_out_char(&encoded, (char)*byte);
	}
	pdx_json_string(json, member, pdx_out_text(&encoded));
	if (encoded.failure)
		json->out->failure = encoded.failure;
	pdx_out_fini(&encoded);
}

static const char *decode_name(struct pdx_arena *arena, const char *encoded)
{
	const char *end = encoded + strlen(encoded);
	char *name = pdx_arena_string(arena, encoded), *to = name;

	if (!name)
		return NULL;
	while (encoded < end) {
		const char *digits = encoded + 1;
		uint64_t byte;

		if (*encoded == '%' && end - digits >= 2 &&
		    pdx_scan_number(&digits, digits + 2, 16, &byte) && digits == encoded + 3) {
			*to++ = (char)byte;
			encoded = digits;
		} else {
			*to++ = *encoded++;
		}
	}
	*to = '\0';
	return name;
}

void pdx_manifest_write(const struct pdx_manifest *manifest, struct pdx_out *out)
{
	struct pdx_json json = { .out = out };

	pdx_json_document(&json, "bundle");
	write_name(&json, "capture", manifest->capture);
	pdx_json_array(&json, "files");
	pdx_vec_each (file, &manifest->files) {
		pdx_json_row(&json, NULL);
		write_name(&json, "name", file->name);
		pdx_json_string(&json, "role", file->role);
		pdx_json_string(&json, "for", file->subject);
		pdx_json_count(&json, "size", file->size);
		pdx_json_count(&json, "crc32", file->crc32);
		pdx_json_end_object(&json);
	}
	pdx_json_end_array(&json);
	pdx_json_array(&json, "missing");
	pdx_vec_each (gap, &manifest->missing) {
		pdx_json_row(&json, NULL);
		pdx_json_string(&json, "role", gap->role);
		pdx_json_string(&json, "for", gap->subject);
		pdx_json_string(&json, "problem", gap->problem);
		pdx_json_end_object(&json);
	}
	pdx_json_end_array(&json);
	pdx_json_end_object(&json);
}

static enum pdx_status fail_to_parse(const char *cause, struct pdx_error *err)
{
	return pdx_fail(err, PDX_MALFORMED, PDX_MANIFEST_NAME " is damaged: %s", cause);
}

static enum pdx_status check_version(const json_t *top, struct pdx_error *err)
{
	const char *schema = json_string_value(json_object_get(top, "schema"));
	uint64_t version;

	if (!schema || !pdx_starts_with(schema, SCHEMA_PREFIX) ||
	    !pdx_parse_number(schema + strlen(SCHEMA_PREFIX), &version) || !version)
		return pdx_fail(err, PDX_UNSUPPORTED,
				"is not a bundle: pdx pack did not write its " PDX_MANIFEST_NAME);
	if (version > VERSION)
		return pdx_fail(err, PDX_UNSUPPORTED,
				"is a version %llu bundle, and this pdx reads up to version %d; "
				"use a newer pdx",
				(unsigned long long)version, VERSION);
	return PDX_OK;
}

static enum pdx_status parse_file(struct pdx_manifest *manifest, json_t *object,
				  struct pdx_error *err)
{
	json_error_t cause;
	json_int_t size, crc;
	const char *name;

	if (json_unpack_ex(object, &cause, 0, "{s:s, s:I, s:I}", "name", &name, "size", &size,
			   "crc32", &crc))
		return fail_to_parse(cause.text, err);

	struct pdx_bundle_file file = { .name = decode_name(&manifest->arena, name),
					.size = (uint64_t)size,
					.crc32 = (uint32_t)crc };

	return file.name && pdx_vec_push(&manifest->files, file) ? PDX_OK : pdx_fail_memory(err);
}

static enum pdx_status parse_top(struct pdx_manifest *manifest, json_t *top, struct pdx_error *err)
{
	json_error_t cause;
	const char *capture;
	json_t *files;

	PDX_TRY(check_version(top, err));
	if (json_unpack_ex(top, &cause, 0, "{s:s, s:o}", "capture", &capture, "files", &files))
		return fail_to_parse(cause.text, err);
	manifest->capture = decode_name(&manifest->arena, capture);
	if (!manifest->capture)
		return pdx_fail_memory(err);
	for (size_t i = 0; i < json_array_size(files); i++)
		PDX_TRY(parse_file(manifest, json_array_get(files, i), err));
	return PDX_OK;
}

enum pdx_status pdx_manifest_parse(struct pdx_manifest *manifest, const char *text, size_t size,
				   struct pdx_error *err)
{
	json_error_t cause;
	json_t *top;

	if (size > MOST_MANIFEST_BYTES)
		return pdx_fail(err, PDX_TOO_LARGE, PDX_MANIFEST_NAME " is larger than %d MiB",
				MOST_MANIFEST_BYTES >> 20);
	PDX_TRY(pdx_json_load(&top, (struct pdx_span){ text, text + size }, 0, &cause, err));

	enum pdx_status status = top ? PDX_OR_NO_MEMORY(parse_top(manifest, top, err), err)
				     : fail_to_parse(cause.text, err);

	json_decref(top);
	return status;
}

void pdx_manifest_fini(struct pdx_manifest *manifest)
{
	pdx_vec_fini(&manifest->files);
	pdx_vec_fini(&manifest->missing);
	pdx_arena_fini(&manifest->arena);
}
