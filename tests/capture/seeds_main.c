/* Writes the seeds of the perf.data fuzz target into a directory. */
#include <stdlib.h>
#include <unistd.h>

#include "support/tracing_writer.h"

static const char custom_format[] =
	"\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:0;\n"
	"\tfield:u16 pair[2];\toffset:12;\tsize:4;\tsigned:0;\n\n"
	"print fmt: \"%s %s\", __get_str(path), __print_hex(REC->pair, REC->pair[0] / REC->pair[1])";

static struct perf_origin at(int tid, uint64_t time, unsigned event)
{
	return (struct perf_origin){ .pid = tid, .tid = tid, .time = time, .event = event };
}

static void add_sideband(struct perf_writer *w)
{
	struct perf_origin late = at(2, 30, 0);

	perf_writer_build_id(w, "/opt/demo/a", "0123", PERF_RECORD_MISC_USER, -1);
	perf_writer_words(w, PERF_TOOL_TIME_CONV, PERF_WORDS(1, 2, 3), NULL);
	perf_writer_words(w, PERF_TOOL_ID_INDEX,
			  PERF_WORDS(1, perf_writer_id(w, 1, 0), 0, 0, 0, 9, 1), NULL);
	perf_writer_mmap(w, at(-1, 0, 0),
			 &(struct perf_mmap){ .start = -0x100000,
					      .size = 0x1000,
					      .path = "[kernel.kallsyms]_text" });
	perf_writer_comm(w, at(1, 1, 0), "demo", true);
	for (uint64_t i = 0; i < 17; i++)
		perf_writer_mmap(w, at(1, 2, 0),
				 &(struct perf_mmap){ .start = i << 11,
						      .size = 0x1000,
						      .path = i % 4 ? "/opt/demo/a" : "//anon",
						      .old = i % 8 });
	perf_writer_fork(w, at(2, 3, 0), 1, 1);
	perf_writer_switch(w, at(2, 4, 0), 0);
	perf_writer_switch_cpu_wide(w, at(2, 9, 0), PERF_RECORD_MISC_SWITCH_OUT, 1, 1);
	perf_writer_lost(w, late, 1);
	perf_writer_words(w, PERF_RECORD_KSYMBOL, PERF_WORDS(-0x2000, 64, 'b'), &late);
	perf_writer_words(w, PERF_RECORD_TEXT_POKE, PERF_WORDS(-0x2000, 0x20002), &late);
	perf_writer_words(w, 22, PERF_WORDS(77, 1, 0x1200), &late);
	perf_writer_exit(w, late, 1);
	perf_writer_round(w);
}

static void write_samples(const char *path, const struct perf_writer_options *options)
{
	struct perf_writer *w = perf_writer_open(path, options);
	struct perf_event_attr rich = perf_default_attr();

	rich.sample_type = (PERF_SAMPLE_CODE_PAGE_SIZE << 1) - 1;
	rich.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	perf_writer_event(w, "plain", NULL);
	perf_writer_event(w, "rich", &rich);
	add_sideband(w);
	for (uint64_t i = 0; i < 4; i++)
		perf_writer_sample(w, at(2, 20 - i, i % 2),
				   &(struct perf_sample){
					   .ip = 0x1100,
					   .read = PERF_WORDS(1, i, perf_writer_id(w, 1, 0)),
					   .callchain = PERF_WORDS(-0xff000, -640, 77),
					   .branches = PERF_WORDS(1, 2, 3),
					   .aux = { "auxbytes", 8 },
				   });
	perf_writer_auxtrace(w, &(struct perf_auxtrace){ .trace = { "tracebit", 8 } });
	perf_writer_close(w);
}

static void write_tracepoints(const char *path)
{
	struct perf_writer *w =
		perf_writer_open(path, &(struct perf_writer_options){ .bare = true });
	struct perf_event_attr switches = tracepoint_attr(SCHED_SWITCH_ID),
			       custom = tracepoint_attr(CUSTOM_TRACEPOINT_ID);
	struct blob raw = { 0 };

	perf_writer_event(w, "switches", &switches);
	perf_writer_event(w, "custom", &custom);
	add_tracing_data(w, custom_format);
	add_sched_switch(w, at(1, 1, 0), 0, 2);
	add_sched_switch(w, at(2, 2, 0), 1, 1);
	blob_int(&raw, CUSTOM_TRACEPOINT_ID, 8);
	blob_hex(&raw, "10000400 04000100 61626300");
	perf_writer_sample(w, at(1, 3, 1), &(struct perf_sample){ .raw = { raw.data, raw.size } });
	blob_free(&raw);
	perf_writer_close(w);
}

int main(int count, char **arguments)
{
	if (count != 2 || chdir(arguments[1]))
		return EXIT_FAILURE;
	write_samples("file", NULL);
	write_samples("pipe", &(struct perf_writer_options){ .pipe = true, .attr_size = 136 });
	write_samples("big-endian",
		      &(struct perf_writer_options){ .big_endian = true, .bare = true });
	write_samples("zstd", &(struct perf_writer_options){ .compress = PERF_TOOL_COMPRESSED2,
							     .compress_bytes = 700 });
	write_tracepoints("tracepoints");
	return EXIT_SUCCESS;
}
