/*
 * perf.data, from bytes to records in time order.
 *
 * A capture can be read any number of times. The heap holds a round or two, however large the
 * file is. Damage that leaves something to report becomes a note, not an error.
 */
#ifndef PDX_CAPTURE_CAPTURE_H
#define PDX_CAPTURE_CAPTURE_H

#include "base/notes.h"
#include "base/text.h"
#include "capture/build_id.h"
#include "capture/record.h"

struct pdx_capture;
struct pdx_reader;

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
};

/* What the latest reader has met so far. */
struct pdx_capture_tally {
	uint64_t records, samples;
	uint64_t lost_records, lost_samples, throttles;
	uint64_t unknown_records, damaged_records;
	uint64_t unread_bytes;			      /* after a cut, or after damage */
	uint64_t first_time, last_time;		      /* of any record; PDX_NO_TIME if none */
	uint64_t first_sample_time, last_sample_time; /* likewise */
};

/*
 * path is a file, perhaps compressed as a whole, a perf directory, or "-". notes must outlive the
 * capture. Of a file that is no capture, the error says what it looks like.
 */
enum pdx_status pdx_capture_open(struct pdx_capture **capture, const char *path,
				 struct pdx_notes *notes, struct pdx_error *err);
void pdx_capture_close(struct pdx_capture *capture); /* accepts NULL */

/* Opening reads the header records that lead a pipe-mode stream, so these are ready at once. */
const struct pdx_capture_info *pdx_capture_info(const struct pdx_capture *capture);
const struct pdx_capture_tally *pdx_capture_tally(const struct pdx_capture *capture);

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

/* Bytes of the file read so far, for a progress bar. */
uint64_t pdx_reader_position(const struct pdx_reader *reader);

#endif
