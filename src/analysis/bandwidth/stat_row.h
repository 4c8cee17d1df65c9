/* One counter row of perf stat, in each of its three forms. See formats/perf-stat.md. */
#ifndef PDX_ANALYSIS_BANDWIDTH_STAT_ROW_H
#define PDX_ANALYSIS_BANDWIDTH_STAT_ROW_H

#include <math.h>
#include <stdint.h>

#include "base/text.h"

#define PDX_NO_TID (-1)

/* Parts that the row lacks are empty. All of them point into the line. */
struct pdx_stat_row {
	double time;	       /* with -I; else NaN */
	bool summary;	       /* marked as a total of intervals */
	struct pdx_span scope; /* a thread, a CPU, a socket and so on, as written */
	struct pdx_span thread_name;
	int64_t tid;
	struct pdx_span value; /* a number, or "<not ...>" */
	struct pdx_span unit, event;
	double running; /* the fraction of the time for which the counter ran */
	bool running_unreadable;
	bool ungrouped; /* CSV or JSON */
	bool escaped;	/* the event and the thread may hold JSON's backslashes */
};

/* Each is false if the line is no row of its form. The line is trimmed. */
bool pdx_stat_text_row(struct pdx_span line, struct pdx_stat_row *row);
bool pdx_stat_csv_row(struct pdx_span line, struct pdx_stat_row *row);
bool pdx_stat_json_row(struct pdx_span line, struct pdx_stat_row *row);

/* What the three share. */

static inline struct pdx_stat_row pdx_stat_blank_row(struct pdx_span line)
{
	struct pdx_span none = { line.start, line.start };

	return (struct pdx_stat_row){ .time = NAN,
				      .scope = none,
				      .thread_name = none,
				      .tid = PDX_NO_TID,
				      .value = none,
				      .unit = none,
				      .event = none,
				      .running = 1 };
}

static inline bool pdx_stat_is(struct pdx_span text, const char *word)
{
	return pdx_span_length(text) == strlen(word) && !memcmp(text.start, word, strlen(word));
}

bool pdx_stat_is_digits(struct pdx_span text);
bool pdx_stat_is_value(struct pdx_span text);
bool pdx_stat_is_unit(struct pdx_span text);	/* letters, or nothing */
bool pdx_stat_is_event(struct pdx_span text);	/* by its first character */
bool pdx_stat_is_cpu(struct pdx_span text);	/* CPU3 */
bool pdx_stat_is_cpu_set(struct pdx_span text); /* S0-D0-C1, N0: a count of CPUs follows */

/* Sets the scope, the name and the tid from NAME-TID. False, with row unchanged, if it is not. */
bool pdx_stat_take_thread(struct pdx_span text, struct pdx_stat_row *row);

/* Sets `running` from a percentage. False if the text is no number. */
bool pdx_stat_take_running(struct pdx_span percentage, struct pdx_stat_row *row);

#endif
