/* What the files of this layer share. Other layers use capture.h. */
#ifndef PDX_CAPTURE_INTERNAL_H
#define PDX_CAPTURE_INTERNAL_H

#include "base/file.h"
#include "capture/capture.h"
#include "capture/layout.h"
#include "capture/tracepoint/tracing.h"

enum {
	PDX_EVENTS_MAX = 1 << 16,
	PDX_EVENT_IDS_MAX = 1 << 22,
};

/* Where the fixed fields are: from a sample's start, or back from another record's end. */
struct pdx_field_offsets {
	uint8_t ip, tid, time, address, id, cpu, period; /* 0 if absent */
	uint8_t size;
};

/* An event, with what it takes to decode its records. */
struct pdx_event_layout {
	struct pdx_event event;
	struct pdx_field_offsets sample, trailer;
	uint64_t fields; /* the sample_type as recorded; that of the event is as yielded */
	bool has_parts;	 /* counters, or any of struct pdx_sample_parts */
	bool has_branch_counters;
	uint32_t sound_size,
		sound_rest; /* of a sample, and of what follows its parts: the latest */
	struct {
		const struct pdx_trace_field *previous, *state, *next;
	} sched_switch; /* NULL in any other event */
};

/* One file of records: the capture itself, or one of a directory's. */
struct pdx_data_file {
	const uint8_t *bytes;
	size_t size;
	struct pdx_file mapping; /* zeroed if the bytes are borrowed */
	const char *name;
	uint64_t start, end; /* of the records */
	bool mapped;	     /* its pages can be given back */
};

/* Records that perf synthesized after the recording, and the time from which they hold. */
struct pdx_tail_part {
	uint64_t start, end, time;
};

/* How much of one kind of damage a reader has met, and where it first did. */
struct pdx_fault {
	uint64_t amount, offset;
};

static inline void pdx_fault_add(struct pdx_fault *fault, const struct pdx_record *record,
				 uint64_t amount)
{
	if (!fault->amount)
		fault->offset = record->body.offset - PDX_RECORD_HEADER_SIZE;
	fault->amount += amount;
}

struct pdx_event_id {
	uint64_t key;
	struct pdx_event_layout *layout;
};

struct pdx_named_build_id {
	uint64_t key; /* the hash of path */
	const char *path;
	struct pdx_build_id id;
	bool ambiguous;
};

/* Where the event behind a sample id was opened. */
struct pdx_id_origin {
	uint64_t key;
	int32_t cpu;
	int32_t machine_pid, vcpu; /* of a guest */
};

struct pdx_pmu {
	uint32_t key; /* attr.type */
	const char *name;
};

struct pdx_capture {
	struct pdx_capture_info info;
	struct pdx_diagnostics *diags;
	struct pdx_arena arena;
	PDX_VEC(struct pdx_data_file) files; /* the first has the header */
	bool swap;

	PDX_VEC(struct pdx_event *) events; /* each is the start of a struct pdx_event_layout */
	struct pdx_map ids;		    /* of struct pdx_event_id */
	struct pdx_map build_ids;	    /* of struct pdx_named_build_id */
	struct pdx_map origins;		    /* of struct pdx_id_origin */
	struct pdx_map pmus;		    /* of struct pdx_pmu */
	uint64_t buffer_count;		    /* ring buffers; 0 if no ID_INDEX record says */
	bool has_guests, has_off_cpu;
	bool injected;	    /* `perf inject` has made samples of a trace */
	bool starts_bare;   /* no thread or mapping is described before the first sample */
	bool ends_in_round; /* a pipe of `perf record` whose last samples end no round */
	PDX_VEC(struct pdx_tail_part) tail; /* at the end of the first file */
	struct pdx_cursor features[PDX_FEATURE_LIMIT];
	struct pdx_tracing tracing;

	struct pdx_capture_tally tally;
	uint64_t type_counts[PDX_RECORD_TYPE_LIMIT];
	struct pdx_record_count rare_types[PDX_COUNTED_TYPES_MAX - PDX_RECORD_TYPE_LIMIT];
	size_t rare_type_count;
	uint64_t restated_losses; /* what perf sums up at its end, in LOST_SAMPLES records */
	const char *first_damage; /* what was wrong with the first damaged record */
	uint64_t first_damage_offset;
	struct pdx_fault hidden_bytes, stray_times;

	/* Without times: the losses stated since the last sample or round, which `after` counts. */
	struct {
		uint64_t count, after;
	} trailing_losses;
};

static inline struct pdx_event_layout *pdx_layout_at(const struct pdx_capture *capture,
						     size_t index)
{
	return (struct pdx_event_layout *)capture->events.items[index];
}

/* header.c: reads everything that comes before or after the first file's records. */
enum pdx_status pdx_header_read(struct pdx_capture *capture, struct pdx_error *err);

/* header_records.c: takes in the records that do a header's job. */
enum pdx_status pdx_header_records_read(struct pdx_capture *capture, struct pdx_error *err);

/* feature.c: a damaged section is a diagnostic, so these fail only for want of memory. */
enum pdx_status pdx_features_parse(struct pdx_capture *capture, struct pdx_error *err);
enum pdx_status pdx_build_id_add(struct pdx_capture *capture, uint16_t misc,
				 struct pdx_cursor *body, struct pdx_error *err);

/* event.c */
enum pdx_status pdx_event_add(struct pdx_capture *capture, struct pdx_cursor attr,
			      struct pdx_cursor ids, struct pdx_error *err);
enum pdx_status pdx_event_add_id(struct pdx_capture *capture, struct pdx_event_layout *layout,
				 uint64_t id, struct pdx_error *err);
struct pdx_event_layout *pdx_layout_of_id(const struct pdx_capture *capture, uint64_t id);
/* Names the events that nothing has named, and fills in what info says about events. */
enum pdx_status pdx_events_finish(struct pdx_capture *capture, struct pdx_error *err);

/* event_name.c: the name that perf derives from an attr. NULL if memory ran out. */
const char *pdx_event_default_name(struct pdx_capture *capture, const struct pdx_event *event);

/*
 * sample.c: sets the sample's parts, and yields its counters. Returns the size of what follows the
 * raw data, or SIZE_MAX if the sample is too short.
 */
size_t pdx_sample_split(struct pdx_record *sample, struct pdx_cursor *counters);
/* The size of each counter among those. */
size_t pdx_counter_size(uint64_t read_format);
/* What follows all the fields. Empty if some field is unknown or cut short. */
struct pdx_cursor pdx_sample_excess(const struct pdx_record *sample);

/* tail.c: finds what `--tail-synthesize` and `--overwrite` write after the samples. */
enum pdx_status pdx_tail_find(struct pdx_capture *capture, struct pdx_error *err);

/* tally.c */
void pdx_tally_reset(struct pdx_capture *capture);
void pdx_tally_count_type(struct pdx_capture *capture, uint32_t type);
void pdx_tally_count_losses(struct pdx_capture *capture, const struct pdx_record *record);
void pdx_tally_diagnose(struct pdx_capture *capture);

#endif
