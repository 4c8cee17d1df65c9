/* Counting a trace from its journal, which call stacks, times and --time need. */
#ifndef PDX_PROFILE_JOURNAL_JOURNAL_H
#define PDX_PROFILE_JOURNAL_JOURNAL_H

#include "profile/build/counter.h"

bool pdx_query_needs_journal(const struct pdx_query *query);

/* As pdx_count_trace(). The query's events have been chosen. */
enum pdx_status pdx_count_journal(struct pdx_counter *counter, struct pdx_pt_error_counts *tally,
				  struct pdx_error *err);

#endif
