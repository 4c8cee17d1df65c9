/* What the parts of the overview's builder share. */
#ifndef PDX_ANALYSIS_OVERVIEW_PARTS_H
#define PDX_ANALYSIS_OVERVIEW_PARTS_H

#include "analysis/lines/reader.h"
#include "analysis/overview/overview.h"
#include "profile/query/group_table.h"

/* The helpers below do not fail: they remember that memory ran out, and the build then does. */
struct pdx_overview_builder {
	struct pdx_overview *overview;
	const struct pdx_overview_request *request;
	const struct pdx_profile *profile;
	const struct pdx_recording *recording; /* NULL for a saved profile */
	bool filtered;			       /* the profile is only a part of its event */
	const struct pdx_profile_event *event; /* NULL if there is nothing to count */
	struct pdx_amount total;
	struct pdx_basis basis;
	uint64_t cpu_time; /* of a trace, in nanoseconds; 0 if it is not known */
	const char *unit;  /* "sample" or "instruction" */
	struct pdx_line_reader lines;
	struct pdx_diagnostics doubts; /* about the sources that sections read */
	bool out_of_memory;
};

/* The key `function` without parameters, which would crowd the names out of a narrow table. */
extern const struct pdx_key pdx_short_function_key;

/* Text that lasts as long as the overview. */
PDX_PRINTF(2, 3)
const char *pdx_overview_text(struct pdx_overview_builder *b, const char *format, ...);

/* "3 threads". */
const char *pdx_overview_counted(struct pdx_overview_builder *b, uint64_t count, const char *noun);

/* "12.5% of the samples", by weight as in the tables. */
const char *pdx_overview_share(struct pdx_overview_builder *b, struct pdx_amount part);

/* "a, b". Either may be NULL or empty. */
const char *pdx_overview_join(struct pdx_overview_builder *b, const char *list, const char *item);

/* With the arguments that make it read what the overview did. */
const char *pdx_overview_command(struct pdx_overview_builder *b, const char *command);

void pdx_overview_fact(struct pdx_overview_builder *b, const char *name, struct pdx_cell value);

/* Ignored if there is no text. */
void pdx_overview_headline(struct pdx_overview_builder *b, const char *label, const char *text);

/* Appends a copy, whose table the caller fills. NULL if memory ran out. */
struct pdx_section *pdx_overview_section(struct pdx_overview_builder *b,
					 const struct pdx_section *section);

/* The rows that the request wants in a section's table; 0 for all. */
size_t pdx_overview_rows(const struct pdx_overview_builder *b, const struct pdx_section *section);

/* Sums up the profile, grouped by level, in the section's summary. */
enum pdx_status pdx_overview_conclude_levels(struct pdx_overview_builder *b,
					     const struct pdx_groups *groups,
					     struct pdx_section *section, struct pdx_error *err);

/* Of the recording, in nanoseconds; 0 if it is not known. */
uint64_t pdx_overview_duration(const struct pdx_overview_builder *b);

void pdx_overview_add_facts(struct pdx_overview_builder *b);

enum pdx_trust pdx_trust_of(enum pdx_severity level);

/* of_counting is the number of the input's diagnostics that came before the gaps. */
void pdx_overview_add_trust(struct pdx_overview_builder *b, size_t of_counting);

/* Runs the overview's `timing` query, for the parts below. */
enum pdx_status pdx_overview_count_time(struct pdx_overview_builder *b, struct pdx_error *err);

enum pdx_status pdx_overview_add_timed(struct pdx_overview_builder *b, struct pdx_error *err);
enum pdx_status pdx_overview_add_vectors(struct pdx_overview_builder *b, struct pdx_error *err);
enum pdx_status pdx_overview_add_rankings(struct pdx_overview_builder *b, struct pdx_error *err);
enum pdx_status pdx_overview_add_calls(struct pdx_overview_builder *b, struct pdx_error *err);
enum pdx_status pdx_overview_add_measures(struct pdx_overview_builder *b, struct pdx_error *err);
enum pdx_status pdx_overview_add_switches(struct pdx_overview_builder *b, struct pdx_error *err);
enum pdx_status pdx_overview_add_lifted(struct pdx_overview_builder *b, struct pdx_error *err);

#endif
