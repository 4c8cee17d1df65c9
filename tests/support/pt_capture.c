#include "support/pt_capture.h"

#include "support/elf_writer.h"

#define BUILD_ID "0123456789abcdef0123456789abcdef01234567"

enum { PMU = 8, THREAD = 7, CYC = 1 << 1, MTC = 1 << 9, TSC = 1 << 10, NO_COMPRESSION = 1 << 11 };

static void describe(struct perf_writer *writer, struct pt_setup setup)
{
	const char *filter = setup.filter ? setup.filter : "";
	const uint64_t words[] = { 1, PMU, 0, 1, 0, 1,	 TSC, NO_COMPRESSION, 0, setup.snapshot,
				   1, MTC, 0, 1, 1, CYC, 30,  strlen(filter) };
	struct blob body = perf_writer_blob(writer);

	blob_add(&body, words, sizeof(words));
	if (*filter)
		blob_text(&body, filter, 8);
	perf_writer_record(writer, PERF_TOOL_AUXTRACE_INFO, 0, &body, NULL);
	blob_free(&body);
}

void pt_capture_map(struct perf_writer *writer, uint64_t address, uint64_t time)
{
	perf_writer_mmap(writer, (struct perf_origin){ THREAD, THREAD, .time = time },
			 &(struct perf_mmap){ address, 0x1000, ELF_CODE_PAGE, "/opt/program",
					      .build_id = BUILD_ID });
}

struct perf_writer *pt_capture_open(struct pt_setup setup)
{
	struct perf_writer *writer = perf_writer_open(scratch("perf.data"), NULL);
	struct perf_event_attr attr = perf_default_attr();
	struct perf_origin origin = { THREAD, THREAD, .time = 1 };
	struct blob code = pt_bytes("90 e81a000000 7418 ffe0 0f22d8 90 0f22d8 0f05 0f01c3 cd80 90 "
				    "0f05 eb03 cccccc 90 c3 06");

	elf_write(scratch("opt/program"),
		  &(struct elf_spec){ code.data, code.size, .build_id = BUILD_ID });
	blob_free(&code);
	attr.type = PMU;
	attr.config = TSC | CYC | (setup.mtc ? MTC : 0);
	perf_writer_event(writer, "intel_pt//", &attr);
	if (setup.cpuid)
		perf_writer_feature_text(writer, PERF_FEATURE_CPUID, setup.cpuid);
	describe(writer, setup);
	perf_writer_comm(writer, origin, "program", true);
	pt_capture_map(writer, 0x401000, origin.time);
	perf_writer_itrace_start(writer, origin);
	return writer;
}

uint64_t pt_capture_add(struct perf_writer *writer, uint64_t offset, const char *hex)
{
	struct blob trace = pt_bytes(hex);
	uint64_t end = offset + trace.size;

	perf_writer_auxtrace(writer, &(struct perf_auxtrace){
					     { trace.data, trace.size }, offset, .tid = THREAD });
	blob_free(&trace);
	return end;
}

struct pt_outcome pt_expect_flow(const char *name, const char *addresses)
{
	const char *command = "set -o pipefail; pdx %s --strict --symfs $SCRATCH $SCRATCH/perf.data"
			      " | awk '%s' | sort | tr '\\n' ' '";
	struct pt_outcome outcome = {
		run(command, "mix --by address --top 0 --format csv",
		    "BEGIN { FS = \",\" } /^0x/ { while ($2--) print substr($1, length($1) - 1) }"),
		run(command, "pt --itrace=i1i --format jsonl",
		    "match($0, /\"ip\": ?\"[^\"]*/) { print substr($0, RSTART + RLENGTH - 2, 2) }"),
	};

	cr_expect_str_eq(outcome.counted.out, addresses, "%s: counted %s", name,
			 outcome.counted.out);
	cr_expect_str_eq(outcome.listed.out, addresses, "%s: listed %s", name, outcome.listed.out);
	return outcome;
}
