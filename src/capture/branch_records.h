/* The taken branches that `perf record -b` puts in each sample. */
#ifndef PDX_CAPTURE_BRANCH_RECORDS_H
#define PDX_CAPTURE_BRANCH_RECORDS_H

#include "capture/capture.h"

struct pdx_branch_record {
	uint64_t from, to;
	uint16_t cycles; /* since the branch before; 0 if the processor does not say */
	bool mispredicted, predicted;
};

enum { PDX_BRANCH_RECORD_SIZE = 3 * sizeof(uint64_t) };

static inline struct pdx_branch_record pdx_branch_record_at(const uint8_t *records, size_t index,
							    bool swap)
{
	const uint8_t *words = records + index * PDX_BRANCH_RECORD_SIZE;
	uint64_t flags = pdx_get64(words + 2 * sizeof(uint64_t), swap);

	/* A big-endian host fills bit fields from the top. */
	return (struct pdx_branch_record){ .from = pdx_get64(words, swap),
					   .to = pdx_get64(words + sizeof(uint64_t), swap),
					   .cycles = (uint16_t)(flags >> (swap ? 44 : 4)),
					   .mispredicted = flags >> (swap ? 63 : 0) & 1,
					   .predicted = flags >> (swap ? 62 : 1) & 1 };
}

/* Takes the next from pdx_sample_details.branches, which holds the latest first. */
static inline bool pdx_branch_record_take(struct pdx_cursor *branches,
					  struct pdx_branch_record *record)
{
	if (branches->left < PDX_BRANCH_RECORD_SIZE)
		return false;
	*record = pdx_branch_record_at(pdx_cursor_take(branches, 1, PDX_BRANCH_RECORD_SIZE), 0,
				       branches->swap);
	return true;
}

/* Whether its samples hold recent branches, and not a call stack or nothing. */
bool pdx_has_branch_records(const struct pdx_event *event);

/* Whether they are of some kinds only, so that the code between two of them is not known. */
bool pdx_branch_records_are_filtered(const struct pdx_event *event);

/* What an event's period counts, as far as branch records show it too. */
enum pdx_period_unit {
	PDX_PERIOD_OTHER,
	PDX_PERIOD_CYCLES,
	PDX_PERIOD_INSTRUCTIONS,
	PDX_PERIOD_BRANCHES,
	PDX_PERIOD_TAKEN_BRANCHES,
};

enum pdx_period_unit pdx_period_unit(const struct pdx_capture_info *info,
				     const struct pdx_event *event);

#endif
