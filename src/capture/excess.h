/* Records that are longer than their fields. A damaged size hides the records that it covers. */
#ifndef PDX_CAPTURE_EXCESS_H
#define PDX_CAPTURE_EXCESS_H

#include "capture/internal.h"

/*
 * What follows the fields of a record other than a sample, and a sample_id of this size. Empty if
 * the type does not fix the record's length.
 */
struct pdx_cursor pdx_record_excess(const struct pdx_record *record, size_t trailer_size);

/* Whether such a rest is more than padding. If so, it is counted as unread. */
bool pdx_excess_hides_records(struct pdx_capture *capture, const struct pdx_record *record,
			      struct pdx_cursor excess);

#endif
