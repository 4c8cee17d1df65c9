/*
 * What every view of a profile shares. A whole view is:
 *
 *	PDX_CLEANUP(cli_view_close) struct cli_view view = { 0 };
 *
 *	PDX_TRY(cli_view_keys(&view, cli, "file,line", err));
 *	PDX_TRY(cli_view_open(&view, cli, cli->input, err));
 *	PDX_TRY(cli_view_count(&view, cli, 0, err));
 *	return cli_view_write(&view, cli, NULL, err);
 */
#ifndef PDX_CLI_VIEW_H
#define PDX_CLI_VIEW_H

#include "cli/cli.h"
#include "output/flame.h"
#include "profile/query/group.h"

/* For a command's list of options. */
#define CLI_BY_OPTION(default_keys) \
	{ \
		"by", 0, "KEY,...", \
			"group by these keys (default " default_keys "): capture event comm pid " \
			"tid cpu dso buildid symbol address file line inline insn mnemonic " \
			"category isa width vectors level", \
			0 \
	}

struct cli_view {
	const char *path;
	struct pdx_keys keys;
	struct pdx_images *images;
	struct pdx_recording *recording; /* NULL for a saved profile */

	/* Filled in by cli_view_open() from the options. A command may adjust it before counting.
	 */
	struct pdx_profile_request request;
	bool children;	 /* for cli_view_write(); count with PDX_DETAIL_STACKS */
	bool one_event;	 /* even if --event matches several */
	bool keep_quiet; /* the command itself reports what stayed unresolved */

	struct pdx_profile profile;
};

/* Takes the keys from --by, or else these. A view need not have keys. */
enum pdx_status cli_view_keys(struct cli_view *view, struct cli *cli, const char *default_keys,
			      struct pdx_error *err);

/* Opens a capture, a bundle or a saved profile. */
enum pdx_status cli_view_open(struct cli_view *view, struct cli *cli, const char *path,
			      struct pdx_error *err);

/* Refuses a saved profile: "WHAT needs LACKING, which a saved profile does not hold". */
enum pdx_status cli_view_need_recording(const struct cli_view *view, const char *what,
					const char *lacking, struct pdx_error *err);

/*
 * Leaves in view->profile what the filters select, with what the keys need and these further
 * details (name PDX_DETAIL_TID and the like too: contexts are collapsed). It holds one event,
 * unless `event` is a key, or there are keys and --event matches several: `event` then becomes the
 * first key. Notes say which event was chosen, and what stayed unresolved.
 */
enum pdx_status cli_view_count(struct cli_view *view, struct cli *cli, unsigned details,
			       struct pdx_error *err);

/* Whether the options select only a part of an event. */
bool cli_view_is_filtered(const struct cli *cli);

/* Groups by the keys, and writes text, CSV, or JSON of the schema "profile". extra may be NULL. */
enum pdx_status cli_view_write(const struct cli_view *view, struct cli *cli,
			       const struct pdx_extra_column *extra, struct pdx_error *err);

/* Writes a flame made of the profile, as folded lines or as SVG. */
enum pdx_status cli_view_write_flame(const struct cli_view *view, struct cli *cli,
				     const struct pdx_flame *flame, const char *subject,
				     struct pdx_error *err);

/* Accepts a zeroed view. */
void cli_view_close(struct cli_view *view);

#endif
