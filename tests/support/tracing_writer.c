#include "support/tracing_writer.h"

#include <stdlib.h>
#include <string.h>

static void add_sized(struct blob *data, const char *text)
{
	blob_int(data, strlen(text), 8);
	blob_add(data, text, strlen(text));
}

static void add_system(struct blob *data, const char *system, const char *name, unsigned id,
		       const char *rest)
{
	blob_text(data, system, 1);
	blob_int(data, 1, 4);

	char *format =
		must_format("name: %s\nID: %u\nformat:\n"
			    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
			    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n%s\n",
			    name, id, rest);

	add_sized(data, format);
	free(format);
}

void add_tracing_data(struct perf_writer *writer, const char *custom_fields_and_format)
{
	struct blob data = perf_writer_blob(writer);

	blob_text(&data, "\x17\x08\x44tracing0.6", 1);
	blob_int(&data, data.big_endian, 1);
	blob_int(&data, 8, 1);
	blob_int(&data, 4096, 4);
	blob_text(&data, "header_page", 1);
	add_sized(&data, "");
	blob_text(&data, "header_event", 1);
	add_sized(&data, "");
	blob_int(&data, 0, 4);
	blob_int(&data, custom_fields_and_format ? 2 : 1, 4);
	add_system(&data, "sched", "sched_switch", SCHED_SWITCH_ID,
		   "\tfield:pid_t prev_pid;\toffset:8;\tsize:4;\tsigned:1;\n"
		   "\tfield:pid_t next_pid;\toffset:12;\tsize:4;\tsigned:1;\n"
		   "\tfield:long prev_state;\toffset:16;\tsize:8;\tsigned:1;\n\n"
		   "print fmt: \"%d to %d\", REC->prev_pid, REC->next_pid");
	if (custom_fields_and_format)
		add_system(&data, "demo", "custom", CUSTOM_TRACEPOINT_ID, custom_fields_and_format);
	blob_add(&data, NULL, 16); /* no symbols, printk formats or command lines */
	perf_writer_feature(writer, PERF_FEATURE_TRACING_DATA, &data);
	blob_free(&data);
}

struct perf_event_attr tracepoint_attr(unsigned id)
{
	struct perf_event_attr attr = perf_default_attr();

	attr.type = PERF_TYPE_TRACEPOINT;
	attr.config = id;
	attr.sample_type |= PERF_SAMPLE_RAW;
	return attr;
}

void add_sched_switch(struct perf_writer *writer, struct perf_origin origin, unsigned state,
		      int next_tid)
{
	struct blob raw = perf_writer_blob(writer);

	blob_int(&raw, SCHED_SWITCH_ID, 2);
	blob_add(&raw, NULL, 6);
	blob_int(&raw, origin.tid, 4);
	blob_int(&raw, next_tid, 4);
	blob_int(&raw, state, 8);
	perf_writer_sample(writer, origin,
			   &(struct perf_sample){ .period = 1, .raw = { raw.data, raw.size } });
	blob_free(&raw);
}
