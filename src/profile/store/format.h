/* The bytes of a saved profile. formats/saved-profile.md describes them. */
#ifndef PDX_PROFILE_STORE_FORMAT_H
#define PDX_PROFILE_STORE_FORMAT_H

#include "base/file.h"
#include "base/out.h"
#include "profile/store/tables.h"

#define PDX_SAVED_MAGIC "PDXPROF\n"

enum {
	PDX_SAVED_VERSION = 2,
	PDX_SAVED_MAGIC_SIZE = sizeof(PDX_SAVED_MAGIC) - 1,
	PDX_SAVED_HEADER_SIZE = 40,
};

/* The stamp is the writer's to choose: pdx batch records in it what the profile was made from. */
enum pdx_status pdx_saved_encode(const struct pdx_saved_tables *tables, uint64_t stamp,
				 struct pdx_out *out, struct pdx_error *err);

/* Fills empty tables, and checks every number and reference in them. */
enum pdx_status pdx_saved_decode(struct pdx_saved_tables *tables, uint64_t *stamp,
				 const uint8_t *bytes, size_t size, struct pdx_error *err);

#endif
