/* Saved profiles: loading, grouping and merging. */
#include <zlib.h>

#include "fuzz/input.h"
#include "output/diagnostics.h"
#include "profile/query/functions.h"
#include "profile/query/gaps.h"
#include "profile/query/group.h"
#include "profile/query/select.h"
#include "profile/store/format.h"
#include "profile/store/merge.h"
#include "profile/store/saved.h"

static void merge(const struct pdx_saved_tables *tables, struct pdx_out *out)
{
	PDX_CLEANUP(pdx_merger_fini) struct pdx_merger merger = pdx_merger();
	PDX_CLEANUP(pdx_saved_tables_fini) struct pdx_saved_tables sum = { 0 };
	struct pdx_error err;

	if (pdx_merger_add(&merger, tables, &err) || pdx_merger_finish(&merger, &sum, &err) ||
	    pdx_saved_encode(&sum, 0, out, &err))
		abort();
}

/* What merging writes must load, and must come out of another merge unchanged. */
static void check_merging(const struct pdx_saved_tables *tables)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out once = pdx_out_to_memory();
	PDX_CLEANUP(pdx_out_fini) struct pdx_out twice = pdx_out_to_memory();
	PDX_CLEANUP(pdx_saved_tables_fini) struct pdx_saved_tables again = { 0 };
	struct pdx_error err;
	uint64_t stamp;

	merge(tables, &once);
	if (pdx_saved_decode(&again, &stamp, (const uint8_t *)once.bytes, once.used, &err))
		abort();
	merge(&again, &twice);
	if (once.used != twice.used || memcmp(once.bytes, twice.bytes, once.used) != 0)
		abort();
}

static void view(const uint8_t *bytes, size_t size)
{
	PDX_CLEANUP(pdx_saved_tables_fini) struct pdx_saved_tables tables = { 0 };
	PDX_CLEANUP(pdx_query_fini) struct pdx_query query = { 0 };
	PDX_CLEANUP(pdx_diagnostics_fini) struct pdx_diagnostics diags = { 0 };
	struct pdx_groups groups;
	struct pdx_error err;
	uint64_t stamp;

	if (pdx_saved_decode(&tables, &stamp, bytes, size, &err))
		return;
	check_merging(&tables);
	pdx_saved_to_diagnostics(&tables, &diags);
	pdx_diagnostics_each (diagnostic, &diags)
		pdx_diagnostic_words(diagnostic, PDX_WORD_ALL, &tables.strings.arena);
	if (pdx_saved_to_profile(&tables, &query.profile, &err))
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
