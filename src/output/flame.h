/* Counted stacks of names, written as folded lines or as a flame graph. */
#ifndef PDX_OUTPUT_FLAME_H
#define PDX_OUTPUT_FLAME_H

#include "base/out.h"
#include "base/strings.h"
#include "base/tree.h"

/* The caller of the outermost frames. */
#define PDX_FLAME_ROOT PDX_TREE_ROOT

/* A zeroed one is empty. It keeps its own copies of names. */
struct pdx_flame {
	struct pdx_strings names;
	struct pdx_tree frames; /* labelled by the numbers of their names */
	struct pdx_map amounts;
};

/* Moves *frame to its callee of this name, which is added if it is new. */
enum pdx_status pdx_flame_enter(struct pdx_flame *flame, uint32_t *frame, const char *name,
				struct pdx_error *err);

/*
 * Adds to the stack that ends in this frame, which is not the root. The weight is not written, but
 * the counts can be checked against it.
 */
enum pdx_status pdx_flame_add(struct pdx_flame *flame, uint32_t frame, uint64_t count,
			      uint64_t weight, struct pdx_error *err);
void pdx_flame_fini(struct pdx_flame *flame);

/* The count of the stack that ends in this frame. */
uint64_t pdx_flame_self(const struct pdx_flame *flame, uint32_t frame);

/* The sum under the root, and then under each frame. The caller frees it. NULL without memory. */
uint64_t *pdx_flame_totals(const struct pdx_flame *flame, bool of_weights);

/* The frame whose shares of the count and of the weight differ most, callees included. */
struct pdx_flame_skew {
	const char *name;  /* NULL if they differ nowhere, or there are no weights */
	double difference; /* from 0 to 1 */
	uint64_t count, whole_count, weight, whole_weight;
};

enum pdx_status pdx_flame_find_skew(const struct pdx_flame *flame, struct pdx_flame_skew *skew,
				    struct pdx_error *err);

/* A frame as it is drawn: it covers [start, start + total) of the whole count. */
struct pdx_flame_box {
	const char *name;
	uint32_t caller; /* an earlier box, or PDX_FLAME_ROOT */
	uint32_t depth;	 /* 0 for the outermost */
	uint64_t start, total, self;
};

/* Each frame comes before its callees, and those in the order of their names. */
struct pdx_flame_layout {
	PDX_VEC(struct pdx_flame_box) boxes;
	uint64_t total;
	size_t frames_with_counts, frames_too_deep; /* whether or not they have a box */
};

/* Which frames get no box. The others lie where they would without it. Zeroed, it cuts none. */
struct pdx_flame_cut {
	double least_share;
	uint32_t most_depth; /* in rows */

	/* At least this many of the rest stay: the widest, and among equals the outermost. */
	size_t enough_boxes;
};

/* Fills a zeroed layout, which borrows the flame's names. */
enum pdx_status pdx_flame_lay_out(const struct pdx_flame *flame, struct pdx_flame_cut cut,
				  struct pdx_flame_layout *layout, struct pdx_error *err);
void pdx_flame_layout_fini(struct pdx_flame_layout *layout);

/* Lines such as "main;parse 41", the largest first. top is 0 for all. */
enum pdx_status pdx_flame_write_folded(const struct pdx_flame *flame, size_t top,
				       struct pdx_out *out, struct pdx_error *err);

/* An SVG document, whose script only adds zoom and search. unit is in the singular: "sample". */
enum pdx_status pdx_flame_write_svg(const struct pdx_flame *flame, const char *title,
				    const char *unit, struct pdx_out *out, struct pdx_error *err);

#endif
