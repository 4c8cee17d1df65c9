/* A PinComm trace, from bytes to whole records of the right shape. See formats/pincomm.md. */
#ifndef PDX_ANALYSIS_COMM_TRACE_H
#define PDX_ANALYSIS_COMM_TRACE_H

#include "base/diagnostics.h"

/* A type of one letter is that letter. */
enum { PDX_PCS_NONE, PDX_PCS_START, PDX_PCS_STOP, PDX_PCS_END };

enum { PDX_PCS_MOST_FIELDS = 5 };

struct pdx_pcs_record {
	int type;
	uint64_t offset; /* in the decompressed stream */

	/* The fields after the type, each in the array of its kind, by position. */
	int64_t numbers[PDX_PCS_MOST_FIELDS];
	const char *texts[PDX_PCS_MOST_FIELDS];

	const int64_t *tuples; /* their members in a row: four each for C, two for S */
	size_t tuple_count;
};

struct pdx_pcs_reader;

/* path may be "-". It and diags must outlive the reader. Close the reader on failure too. */
enum pdx_status pdx_pcs_open(struct pdx_pcs_reader **reader, const char *path,
			     struct pdx_diagnostics *diags, struct pdx_error *err);
void pdx_pcs_close(struct pdx_pcs_reader *reader); /* accepts NULL */

/*
 * The record lasts until the next call. The last one has the type PDX_PCS_NONE; an END record is
 * never handed out. A cut is a diagnostic, and damage an error.
 */
enum pdx_status pdx_pcs_next(struct pdx_pcs_reader *reader, struct pdx_pcs_record *record,
			     struct pdx_error *err);

#endif
