/*
 * pdx's record numbers, sizes and offsets against libperf's. Records are built as libperf's
 * structs, and pdx must find in them what was put there.
 */
#include <criterion/criterion.h>

/* The header expects this from the kernel's own tools. */
#define __packed __attribute__((packed)) /* NOLINT(bugprone-reserved-identifier) */
#include <perf/event.h>

#include "capture/layout.h"
#include "capture/sideband.h"

#define NAMED(type) \
	{ \
		PERF_RECORD_##type, PDX_RECORD_##type, #type \
	}
#define HEADER(type) \
	{ \
		PERF_RECORD_HEADER_##type, PDX_RECORD_##type, #type \
	}

Test(libperf, record_numbers)
{
	static const struct {
		unsigned theirs, ours;
		const char *name;
	} types[] = {
		HEADER(ATTR),	       HEADER(EVENT_TYPE),   HEADER(TRACING_DATA),
		HEADER(BUILD_ID),      HEADER(FEATURE),	     NAMED(FINISHED_ROUND),
		NAMED(ID_INDEX),       NAMED(AUXTRACE_INFO), NAMED(AUXTRACE),
		NAMED(AUXTRACE_ERROR), NAMED(THREAD_MAP),    NAMED(CPU_MAP),
		NAMED(STAT_CONFIG),    NAMED(STAT),	     NAMED(STAT_ROUND),
		NAMED(EVENT_UPDATE),   NAMED(TIME_CONV),     NAMED(COMPRESSED),
		NAMED(FINISHED_INIT),
	};

	for (size_t i = 0; i < PDX_COUNT(types); i++) {
		cr_expect_eq(types[i].ours, types[i].theirs, "%s", types[i].name);
		cr_expect_str_eq(pdx_record_name(types[i].theirs), types[i].name);
	}
}

Test(libperf, sizes_and_constants)
{
	cr_expect_eq(PDX_RECORD_HEADER_SIZE, offsetof(struct perf_record_sample, array));
	cr_expect_eq(PDX_RECORD_MISC_AT, offsetof(struct perf_record_sample, header.misc));
	cr_expect_eq(PDX_RECORD_SIZE_AT, offsetof(struct perf_record_sample, header.size));
	cr_expect_eq(PDX_AUXTRACE_RECORD_SIZE, sizeof(struct perf_record_auxtrace));
	cr_expect_eq(PDX_ID_INDEX_ENTRY_SIZE, sizeof(struct id_index_entry));
	cr_expect_eq(PDX_BUILD_ID_FIELD_SIZE,
		     sizeof(((struct perf_record_header_build_id *)0)->build_id));
	cr_expect_eq(PDX_MISC_BUILD_ID_SIZE, PERF_RECORD_MISC_BUILD_ID_SIZE);
	cr_expect_eq((int)PDX_EVENT_UPDATE_UNIT, PERF_EVENT_UPDATE__UNIT);
	cr_expect_eq((int)PDX_EVENT_UPDATE_SCALE, PERF_EVENT_UPDATE__SCALE);
	cr_expect_eq((int)PDX_EVENT_UPDATE_NAME, PERF_EVENT_UPDATE__NAME);
}

static struct pdx_record record_of(const void *bytes, size_t size)
{
	const struct perf_event_header *header = bytes;

	return (struct pdx_record){
		.type = header->type,
		.misc = header->misc,
		.body = pdx_cursor(header + 1, size - sizeof(*header), 0),
	};
}

/* The arguments after the struct's name initialise it. */
#define RECORD(name, ...) \
	((struct pdx_record[]){ record_of(&(struct name){ __VA_ARGS__ }, sizeof(struct name)) })

Test(libperf, mappings)
{
	struct pdx_mmap map;

	cr_assert(pdx_mmap_parse(RECORD(perf_record_mmap, .pid = 1, .tid = 2, .start = 3, .len = 4,
					.pgoff = 5, .filename = "a"),
				 &map));
	cr_expect(map.pid == 1 && map.tid == 2 && map.start == 3 && map.size == 4 &&
		  map.file_offset == 5);
	cr_expect_str_eq(map.path, "a");
	cr_assert(
		pdx_mmap_parse(RECORD(perf_record_mmap2, .header.type = PERF_RECORD_MMAP2, .maj = 6,
				      .min = 7, .ino = 8, .ino_generation = 9, .filename = "b"),
			       &map));
	cr_expect(map.device_major == 6 && map.device_minor == 7 && map.inode == 8 &&
		  map.inode_generation == 9);
	cr_expect_str_eq(map.path, "b");
	cr_assert(pdx_mmap_parse(
		RECORD(perf_record_mmap2,
		       .header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID, 0 },
		       .build_id_size = 2, .build_id = "id"),
		&map));
	cr_expect(map.build_id.size == 2 && memcmp(map.build_id.bytes, "id", 2) == 0);
}

Test(libperf, threads)
{
	struct pdx_comm comm;
	struct pdx_fork fork;
	struct pdx_switch change;

	cr_assert(pdx_comm_parse(RECORD(perf_record_comm, .pid = 1, .tid = 2, .comm = "c"), &comm));
	cr_expect(comm.pid == 1 && comm.tid == 2);
	cr_assert(pdx_fork_parse(RECORD(perf_record_fork, .pid = 1, .ppid = 2, .tid = 3, .ptid = 4),
				 &fork));
	cr_expect(fork.pid == 1 && fork.parent_pid == 2 && fork.tid == 3 && fork.parent_tid == 4);
	cr_assert(pdx_switch_parse(RECORD(perf_record_switch,
					  .header.type = PERF_RECORD_SWITCH_CPU_WIDE,
					  .next_prev_pid = 5, .next_prev_tid = 6),
				   &change));
	cr_expect(change.other_pid == 5 && change.other_tid == 6);
}

Test(libperf, kernel_code_and_time)
{
	struct pdx_ksymbol symbol;
	struct pdx_text_poke poke;
	struct pdx_time_conversion clock;

	cr_assert(pdx_ksymbol_parse(
		RECORD(perf_record_ksymbol, .addr = 1, .len = 2, .flags = 1, .name = "k"),
		&symbol));
	cr_expect(symbol.start == 1 && symbol.size == 2 && symbol.removed);
	cr_assert(pdx_text_poke_parse(
		RECORD(perf_record_text_poke_event, .addr = 3, .old_len = 1, .new_len = 2), &poke));
	cr_expect(poke.address == 3 && poke.old_size == 1 && poke.new_size == 2);
	cr_assert(pdx_time_conversion_parse(RECORD(perf_record_time_conv, .time_shift = 1,
						   .time_mult = 2, .time_zero = 3, .time_cycles = 4,
						   .time_mask = 5, .cap_user_time_short = 1),
					    &clock));
	cr_expect(clock.shift == 1 && clock.multiplier == 2 && clock.zero == 3 &&
		  clock.cycles == 4 && clock.mask == 5);
}

/* A pipe-mode stream. */
struct stream {
	union {
		uint8_t bytes[1024];
		uint64_t alignment;
	};
	size_t size;
};

/* Adds a zeroed record of a struct and `more` bytes. */
#define APPEND(stream, name, type, more) \
	((struct name *)append(stream, type, sizeof(struct name) + (more)))

static void *append(struct stream *stream, uint32_t type, size_t size)
{
	struct perf_event_header *header = (void *)(stream->bytes + stream->size);

	header->type = type;
	header->size = (size + 7) / 8 * 8;
	stream->size += header->size;
	return header;
}

static void add_header_records(struct stream *stream)
{
	static const uint64_t id = 42;
	static const char hostname[] = "\2\0\0\0h";
	struct perf_record_header_attr *attr =
		APPEND(stream, perf_record_header_attr, PERF_RECORD_HEADER_ATTR, sizeof(id));
	struct perf_record_event_update *update =
		APPEND(stream, perf_record_event_update, PERF_RECORD_EVENT_UPDATE, 0);
	struct perf_record_header_feature *feature =
		APPEND(stream, perf_record_header_feature, PERF_RECORD_HEADER_FEATURE, 8);
	struct perf_record_header_build_id *named =
		APPEND(stream, perf_record_header_build_id, PERF_RECORD_HEADER_BUILD_ID, 8);

	attr->attr.size = sizeof(attr->attr);
	memcpy(attr + 1, &id, sizeof(id));
	update->type = PERF_EVENT_UPDATE__SCALE;
	update->id = id;
	update->scale.scale = 0.5;
	feature->feat_id = PDX_FEATURE_HOSTNAME;
	memcpy(feature->data, hostname, sizeof(hostname));
	named->header.misc = PERF_RECORD_MISC_BUILD_ID_SIZE;
	named->data[0] = 0xab;
	named->size = 3;
	named->filename[0] = 'f';
}

Test(libperf, a_stream)
{
	struct stream stream = { .bytes = "PERFILE2\20", .size = 16 };
	struct pdx_diagnostics diags = { 0 };
	struct pdx_capture *capture;
	struct pdx_reader *reader;
	const struct pdx_record *record;
	struct pdx_error err;

	add_header_records(&stream);
	APPEND(&stream, perf_record_header_tracing_data, PERF_RECORD_HEADER_TRACING_DATA, 0)->size =
		24;
	stream.size += 24;
	APPEND(&stream, perf_record_auxtrace, PERF_RECORD_AUXTRACE, 0)->size = 32;
	stream.size += 32;
	APPEND(&stream, perf_record_lost, PERF_RECORD_LOST, 0)->lost = 7;
	APPEND(&stream, perf_record_lost_samples, PERF_RECORD_LOST_SAMPLES, 0)->lost = 9;

	cr_assert_eq(
		pdx_capture_open_bytes(&capture, stream.bytes, stream.size, "stream", &diags, &err),
		PDX_OK, "%s", err.message);
	cr_assert_eq(pdx_reader_open(&reader, capture, &err), PDX_OK);
	while (pdx_reader_next(reader, &record, &err) == PDX_OK && record)
		continue;

	const struct pdx_capture_tally *tally = pdx_capture_tally(capture);
	const struct pdx_build_id *id = pdx_capture_build_id(capture, "f");

	cr_expect(tally->records == 8 && tally->lost_records == 7 && tally->lost_samples == 9);
	cr_expect(id && id->size == 3 && id->bytes[0] == 0xab);
	cr_expect(pdx_capture_event_by_id(capture, 42)->scale == 0.5);
	cr_expect_str_eq(pdx_capture_info(capture)->hostname, "h");
	pdx_reader_close(reader);
	pdx_capture_close(capture);
	pdx_diagnostics_fini(&diags);
}
