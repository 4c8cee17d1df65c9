/* Functions of one name, each with its source lines and its instructions, and their counts. */
#ifndef PDX_ANALYSIS_ANNOTATE_ANNOTATION_H
#define PDX_ANALYSIS_ANNOTATE_ANNOTATION_H

#include "analysis/annotate/unreached.h"
#include "analysis/lines/reader.h"
#include "arch/insn.h"
#include "base/bisect.h"
#include "profile/input.h"

/* Here, sums have an amount for each measure. What has no counts has pdx_no_sums. */
extern const struct pdx_amount pdx_no_sums[PDX_MOST_MEASURES];

/* Where an instruction lies among the loops, and among the arrows that show jumps. */
struct pdx_insn_flow {
	uint64_t loop; /* the header of the innermost, if there is a depth */
	uint32_t loop_depth;
	uint8_t goes_up, goes_down; /* a bit for each lane whose arrow does */
	bool is_target;
};

struct pdx_branch_use {
	bool conditional;
	uint64_t executed, taken;
	struct pdx_branch_outcomes outcomes;
};

struct pdx_branch_target {
	struct pdx_annotated_insn *insn;
	const struct pdx_site *site;
	uint64_t count;
};

struct pdx_annotated_insn {
	uint64_t address;
	struct pdx_insn_flow flow;
	struct pdx_branch_use branch;
	const struct pdx_branch_target *targets; /* of an indirect branch, the commonest first */
	size_t target_count;
	const char *callee; /* the symbol outside the function that a direct branch leads to */
	uint64_t callee_offset;
	const char *text; /* NULL if it cannot be decoded */
	const struct pdx_amount *sums;
	uint64_t cycles;
	const struct pdx_frame *frames; /* innermost first */
	size_t frame_count;
};

/* A line of the function itself, which is charged with what was inlined there. */
struct pdx_annotated_line {
	const char *file;
	uint32_t line;
	const struct pdx_amount *sums;
	uint64_t cycles;
};

struct pdx_annotated_function {
	const struct pdx_site *site; /* one of its sites */
	const char *name;	     /* its symbol if that was asked for, else its `function` */
	uint64_t start, size;
	unsigned lanes; /* of arrows */
	const struct pdx_amount *sums;
	uint64_t cycles;
	PDX_VEC(struct pdx_annotated_insn) insns; /* by address */
	PDX_VEC(struct pdx_annotated_line) lines; /* by file and line */
	PDX_VEC(struct pdx_branch_target) targets;
};

/* NULL unless the site is one of the function's instructions, and selected. */
static inline struct pdx_annotated_insn *
pdx_annotated_insn_at(const struct pdx_annotated_function *function, const struct pdx_site *site)
{
	struct pdx_annotated_insn *insns = function->insns.items;

	if (site->binary != function->site->binary || site->unselected)
		return NULL;

	size_t at = pdx_bisect(i, 0, function->insns.count, insns[i].address < site->address);

	return at < function->insns.count && insns[at].address == site->address ? &insns[at] : NULL;
}

/* A zeroed annotation is empty. It borrows from the query and the input. */
struct pdx_annotation {
	struct pdx_groups by_site;
	const struct pdx_group_event *event;
	bool has_cycles;				  /* see cycles.h */
	PDX_VEC(struct pdx_annotated_function) functions; /* the hottest first */
	struct pdx_query estimate;			  /* from branch records */
	struct pdx_unreached unreached;
	struct pdx_arena arena;
};

/*
 * The input is a recording. The name is as for pdx_site_is_called() or pdx_choose_function(), or
 * NULL for the hottest function. PDX_NOT_FOUND if there is no such function, or if it has no
 * samples. Finish the annotation whether or not this works.
 */
enum pdx_status pdx_annotate(struct pdx_annotation *annotation, struct pdx_input *input,
			     struct pdx_query *query, const char *name, enum pdx_syntax syntax,
			     struct pdx_error *err);
void pdx_annotation_fini(struct pdx_annotation *annotation);

/* The text leaves out what is more than `context` rows from a count; SIZE_MAX shows everything. */
void pdx_annotation_write_text(const struct pdx_annotation *annotation,
			       struct pdx_line_reader *reader, size_t context, bool colour,
			       struct pdx_out *out);
enum pdx_status pdx_annotation_write_csv(const struct pdx_annotation *annotation,
					 struct pdx_out *out, struct pdx_error *err);

/* The members of the schema "annotate", into an open object. */
void pdx_annotation_write_json(const struct pdx_annotation *annotation,
			       struct pdx_line_reader *reader, struct pdx_json *json);

#endif
