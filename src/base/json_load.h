/* Parsing JSON with Jansson, in a way that notices a lack of memory. */
#ifndef PDX_BASE_JSON_LOAD_H
#define PDX_BASE_JSON_LOAD_H

#include <jansson.h>

#include "base/error.h"
#include "base/text.h"

/*
 * The caller releases *root. If the text is not JSON, that is NULL and `cause` says why.
 * The flags are Jansson's. Fails only with PDX_NO_MEMORY.
 */
enum pdx_status pdx_json_load(json_t **root, struct pdx_span text, size_t flags,
			      json_error_t *cause, struct pdx_error *err);

#endif
