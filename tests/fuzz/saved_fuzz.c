/* Saved profiles: loading, grouping and merging. */
#include <zlib.h>

#include "fuzz/input.h"
#include "output/diagnostics.h"
#include "profile/query/events.h"
#include "profile/query/functions.h"
#include "profile/query/gaps.h"
#include "profile/query/group.h"
#include "profile/query/select.h"
#include "profile/store/format.h"
#include "profile/store/merge.h"
#include "profile/store/saved.h"

static bool merge(const void *bytes, size_t size, struct pdx_out *out)
{
	PDX_CLEANUP(pdx_merger_fini) struct pdx_merger merger = pdx_merger(0);
	PDX_CLEANUP(pdx_saved_reader_fini) struct pdx_saved_reader reader = { 0 };
	PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics diags = { 0 };
	struct pdx_error err;

	if (pdx_saved_reader_open(&reader, bytes, size, PDX_SAVED_COUNTS, &err) ||
	    pdx_merger_read(&merger, &reader, &err))
		return false;
	if (pdx_merger_write(&merger, 0, out, &err))
		abort();
	pdx_saved_to_diagnostics(&reader.tables, &diags);
	pdx_diagnostics_each (diagnostic, &diags)
		pdx_diagnostic_words(diagnostic, PDX_WORD_ALL, &reader.tables.strings.arena);
	return true;
}

/* What merging writes must load, and must come out of another merge unchanged. */
static void check_merging(const uint8_t *bytes, size_t size)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out once = pdx_out_to_memory();
	PDX_CLEANUP(pdx_out_fini) struct pdx_out twice = pdx_out_to_memory();

	if (merge(bytes, size, &once) &&
	    (!merge(once.bytes, once.used, &twice) || once.used != twice.used ||
	     memcmp(once.bytes, twice.bytes, once.used) != 0))
		abort();
}

static void view(const uint8_t *bytes, size_t size)
{
	PDX_CLEANUP(pdx_query_fini)
	struct pdx_query query = { .details = size % 4 ? PDX_SAVED_DETAILS : 0 };
	PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics diags = { 0 };
	struct pdx_groups groups;
	struct pdx_error err;

	check_merging(bytes, size);
	if (pdx_saved_load(&(struct pdx_file){ .bytes = bytes, .size = size }, &query, &err))
		return;
	query.metrics = (struct pdx_names){ (const char *const[]){ "calls,count,executed/calls" },
					    query.profile.edges.count != 0 };
	if (pdx_query_choose_events(&query, &diags, &err))
		return;
	pdx_profile_diagnose_gaps(&query.profile, PDX_SAVED_DETAILS, &diags, &err);
	pdx_profile_tell_functions_apart(&query.profile, &err);
	pdx_keys_parse(
		&query.grouping.keys,
		"capture,event,comm,pid,dso,buildid,function,address,file,outer_line,inline,insn,isa,width,vectors,level",
		&err);
	if (pdx_profile_group(&query.profile, &query.grouping, &groups, &err) == PDX_OK)
		pdx_groups_fini(&groups);
}

/* The input is tried as a file, and as the uncompressed body behind a header that is right. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint64_t stamp_and_sizes[] = { 0, size, size };
	uLong crc = crc32_z(0, (const Bytef *)stamp_and_sizes, sizeof(stamp_and_sizes));

	view(data, size);
	for (uint32_t version = 1; version <= PDX_SAVED_VERSION; version++) {
		PDX_CLEANUP(pdx_out_fini) struct pdx_out file = pdx_out_to_memory();
		const uint32_t version_and_checksum[] = { version,
							  (uint32_t)crc32_z(crc, data, size) };

		pdx_out_string(&file, PDX_SAVED_MAGIC);
		pdx_out_bytes(&file, version_and_checksum, sizeof(version_and_checksum));
		pdx_out_bytes(&file, stamp_and_sizes, sizeof(stamp_and_sizes));
		pdx_out_bytes(&file, data, size);
		view((const uint8_t *)file.bytes, file.used);
	}
	return 0;
}
