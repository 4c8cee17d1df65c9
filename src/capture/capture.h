/*
 * perf.data, from bytes to records in time order.
 *
 * A capture can be read any number of times. The heap holds a round or two, however large the
 * file is. Damage that leaves something to report becomes a diagnostic, not an error.
 */
#ifndef PDX_CAPTURE_CAPTURE_H
#define PDX_CAPTURE_CAPTURE_H

#include "base/diagnostics.h"
#include "base/text.h"
#include "capture/build_id.h"
#include "capture/record.h"

struct pdx_capture;
struct pdx_file;
struct pdx_reader;

/* The path under which perf maps and lists the kernel. */
#define PDX_KERNEL_PATH "[kernel.kallsyms]"

/* What a capture says about itself. Strings that it lacks are NULL. */
struct pdx_capture_info {
	const char *path;      /* as given */
	const char *directory; /* of a perf directory; else NULL */
	uint64_t size;
	bool pipe_mode, big_endian, compressed;

	const char *hostname, *os_release, *perf_version, *arch, *cpu_description, *cpuid;
	struct pdx_names command_line;
	uint32_t cpu_count;
	uint64_t first_sample_time, last_sample_time; /* PDX_NO_TIME if the header lacks them */

	const struct pdx_event *const *events;
	size_t event_count;
	bool timed;	  /* records carry times, and are read in their order */
	bool maps_kernel; /* an MMAP record before the first sample places the kernel */
	bool stat;	  /* written by `perf stat record` */
};

/* What the latest reader has met so far. */
struct pdx_capture_tally {
	uint64_t records, samples;
	uint64_t lost_records, lost_samples, throttles;
	uint64_t unknown_records, damaged_records;
	uint64_t unread_bytes;			      /* after a cut, or after damage */
	uint64_t first_time, last_time;		      /* of any record; PDX_NO_TIME if none */
	uint64_t first_sample_time, last_sample_time; /* likewise */
	uint64_t off_cpu_sums;			      /* samples of that kind, which have no time */
	uint64_t late_records;			      /* read after a record with a later time */
};

struct pdx_record_count {
	uint32_t type;
	uint64_t count;
};

/* Feature sections, by their bit in the header. */
enum pdx_feature {
	PDX_FEATURE_TRACING_DATA = 1,
	PDX_FEATURE_BUILD_ID = 2,
	PDX_FEATURE_HOSTNAME = 3,
	PDX_FEATURE_OS_RELEASE = 4,
	PDX_FEATURE_VERSION = 5,
	PDX_FEATURE_ARCH = 6,
	PDX_FEATURE_CPU_COUNT = 7,
	PDX_FEATURE_CPU_DESCRIPTION = 8,
	PDX_FEATURE_CPUID = 9,
	PDX_FEATURE_COMMAND_LINE = 11,
	PDX_FEATURE_EVENT_DESC = 12,
	PDX_FEATURE_PMU_MAPPINGS = 16,
	PDX_FEATURE_GROUP_DESC = 17,
	PDX_FEATURE_STAT = 19,
	PDX_FEATURE_SAMPLE_TIME = 21,
	PDX_FEATURE_DIR_FORMAT = 24,
	PDX_FEATURE_BPF_PROG_INFO = 25,
	PDX_FEATURE_COMPRESSED = 27,
	PDX_FEATURE_LIMIT = 256,
};

/*
 * path is a file, perhaps compressed as a whole, a perf directory, or "-". diags must outlive the
 * capture. Of a file that is no capture, the error says what it looks like.
 */
enum pdx_status pdx_capture_open(struct pdx_capture **capture, const char *path,
				 struct pdx_diagnostics *diags, struct pdx_error *err);
/* The same, with another name in messages and in the capture's info. */
enum pdx_status pdx_capture_open_as(struct pdx_capture **capture, const char *path,
				    const char *name, struct pdx_diagnostics *diags,
				    struct pdx_error *err);
/* The same for bytes, which must outlive the capture. */
enum pdx_status pdx_capture_open_bytes(struct pdx_capture **capture, const uint8_t *bytes,
				       size_t size, const char *name, struct pdx_diagnostics *diags,
				       struct pdx_error *err);
/* The same for a mapped file, whose pages are given back as they are read. */
enum pdx_status pdx_capture_open_mapped(struct pdx_capture **capture, const struct pdx_file *file,
					const char *name, struct pdx_diagnostics *diags,
					struct pdx_error *err);
void pdx_capture_close(struct pdx_capture *capture); /* accepts NULL */

/*
 * Hints, which any thread may give while the capture is read. The first maps the later half of a
 * file that is small enough to stay in memory, and the second gives all pages back.
 */
void pdx_capture_map_later_pages(const struct pdx_capture *capture);
void pdx_capture_release_pages(const struct pdx_capture *capture);

/* Whether `perf stat record` wrote these uncompressed bytes. Far cheaper than opening them. */
bool pdx_capture_is_stat(const uint8_t *bytes, size_t size);

/* Opening reads the header records of a pipe-mode stream, so these are ready at once. */
const struct pdx_capture_info *pdx_capture_info(const struct pdx_capture *capture);
const struct pdx_capture_tally *pdx_capture_tally(const struct pdx_capture *capture);

/* The latest reader's records by type, in the order of the types. Returns how many types. */
enum { PDX_COUNTED_TYPES_MAX = 256 }; /* further unknown types are only in unknown_records */
size_t pdx_capture_record_counts(const struct pdx_capture *capture,
				 struct pdx_record_count counts[PDX_COUNTED_TYPES_MAX]);

/* The event that a sample id stands for, or NULL. */
const struct pdx_event *pdx_capture_event_by_id(const struct pdx_capture *capture, uint64_t id);

/* What the header and BUILD_ID records say of a path; NULL if nothing, or if they disagree. */
const struct pdx_build_id *pdx_capture_build_id(const struct pdx_capture *capture,
						const char *path);

/* One reader at a time. */
enum pdx_status pdx_reader_open(struct pdx_reader **reader, struct pdx_capture *capture,
				struct pdx_error *err);
void pdx_reader_close(struct pdx_reader *reader); /* accepts NULL */

/*
 * *record is NULL at the end, and else lasts until the next call. Records without a time, such as
 * AUXTRACE, come in the order of the file.
 */
enum pdx_status pdx_reader_next(struct pdx_reader *reader, const struct pdx_record **record,
				struct pdx_error *err);

/* The fields in which alike samples differ. `time` serves as the record's `moment` too. */
struct pdx_brief_sample {
	uint64_t ip, time, period;
};

/*
 * Right after a sample, takes some of the next records if they differ from it only in these
 * fields, which is several times quicker. Returns how many. That sample stays valid.
 */
size_t pdx_reader_take_alike(struct pdx_reader *reader, struct pdx_brief_sample *samples,
			     size_t most);

/* Bytes of the file read so far, for a progress bar. */
uint64_t pdx_reader_position(const struct pdx_reader *reader);

#endif
