/* Numbers as perf stat writes them, in any locale. */
#ifndef PDX_ANALYSIS_BANDWIDTH_STAT_NUMBER_H
#define PDX_ANALYSIS_BANDWIDTH_STAT_NUMBER_H

#include "base/text.h"

/* Digits, with single marks between them. */
bool pdx_stat_is_number(struct pdx_span text);

/* A number whose one mark, if it has any, is decimal: a time or a percentage. Else NaN. */
double pdx_stat_decimal(struct pdx_span text);

/* What is known about a count before reading it. */
struct pdx_stat_notation {
	char decimal_mark; /* '.' or ','; 0 if the log does not show it */
	bool ungrouped;	   /* as in CSV and JSON */
	bool whole;	   /* it counts events, so it has no fraction */
};

enum pdx_stat_reading {
	PDX_STAT_CERTAIN,
	PDX_STAT_GUESSED,   /* a lone mark before three digits was taken to group them */
	PDX_STAT_AMBIGUOUS, /* the number contradicts the notation */
	PDX_STAT_GARBLED,   /* no locale writes this */
};

enum pdx_stat_reading pdx_stat_count(struct pdx_span text, struct pdx_stat_notation notation,
				     double *value);

#endif
