/* From options to an open input and a query of it, and from a result to the chosen format. */
#ifndef PDX_CLI_QUERY_H
#define PDX_CLI_QUERY_H

#include "cli/cli.h"
#include "output/flame.h"
#include "profile/query/cost.h"
#include "profile/query/group_table.h"

/* For a command's list of options. */
#define CLI_BY_OPTION(default_keys) \
	{ \
		"by", 's', "KEY,...", \
			"group by these keys (default " default_keys "):", CLI_LISTS_KEYS \
	}

#define CLI_FRAMES_OPTION \
	{ \
		"by", 0, "KEY", "what a frame is: symbol (default) or guest_function", 0 \
	}

#define CLI_ONE_METRIC_OPTION \
	{ \
		"metrics", 0, "METRIC", "what to measure: an event, or one that adds up of", \
			CLI_LISTS_METRICS \
	}

/* Opens FILE as cli->opened. */
enum pdx_status cli_open(struct cli *cli, struct pdx_error *err);

/* The same, and refuses a saved profile as pdx_input_need_recording() does. */
enum pdx_status cli_open_recording(struct cli *cli, const char *what, const char *lacking,
				   struct pdx_error *err);

/* The same, for a command to which a saved profile is just another wrong kind of file. */
enum pdx_status cli_open_capture(struct cli *cli, struct pdx_error *err);

/* Makes cli->sources for the opened input. fallback is a last directory to try, or NULL. */
enum pdx_status cli_open_sources(struct cli *cli, const char *fallback, struct pdx_error *err);

/* Fills a zeroed query from the options. default_keys is NULL if it is not grouped by keys. */
enum pdx_status cli_query(const struct cli *cli, const char *default_keys, struct pdx_query *query,
			  struct pdx_error *err);

struct pdx_groups_layout cli_groups_layout(const struct cli *cli);

/* As text, CSV, or JSON of the schema "profile". The table has that layout. */
enum pdx_status cli_write_groups(struct cli *cli, const struct pdx_groups *groups,
				 struct pdx_table *table, struct pdx_error *err);

/* What --metrics says; else counts for folded lines and pprof, and the shares' basis for SVG. */
enum pdx_status cli_cost(const struct cli *cli, const struct pdx_query *query,
			 struct pdx_cost *cost, struct pdx_error *err);

/* As folded lines or as SVG. */
enum pdx_status cli_write_flame(struct cli *cli, const struct pdx_query *query,
				const struct pdx_cost *cost, const struct pdx_flame *flame,
				const char *subject, struct pdx_error *err);

/* Writes these options as they were given, each after a space. The list ends with NULL. */
void cli_repeat_options(const struct cli *cli, const char *const *options, struct pdx_out *text);

/* Adds the options that find binaries, and FILE unless it is the default. NULL if memory ran out.
 */
const char *cli_input_arguments(const struct cli *cli, struct pdx_out *text);

#endif
