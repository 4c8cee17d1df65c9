/* Functions of one name, each with its source lines and its instructions, and their counts. */
#ifndef PDX_ANALYSIS_ANNOTATE_ANNOTATION_H
#define PDX_ANALYSIS_ANNOTATE_ANNOTATION_H

#include "analysis/lines/hot_lines.h"
#include "arch/insn.h"

struct pdx_annotated_insn {
	uint64_t address;
	const char *text; /* NULL if it cannot be decoded */
	struct pdx_amount amount;
	const struct pdx_frame *frames; /* innermost first */
	size_t frame_count;
};

/* A line of the function itself, which is charged with what was inlined there. */
struct pdx_annotated_line {
	const char *file;
	uint32_t line;
	struct pdx_amount amount;
};

struct pdx_annotated_function {
	const struct pdx_site *site; /* one of its sites */
	uint64_t start, size;
	struct pdx_amount amount;
	PDX_VEC(struct pdx_annotated_insn) insns; /* by address */
	PDX_VEC(struct pdx_annotated_line) lines; /* by file and line */
};

/* A zeroed annotation is empty. It borrows from the profile and the resolver. */
struct pdx_annotation {
	const char *event;
	bool traced;
	struct pdx_amount total;
	PDX_VEC(struct pdx_annotated_function) functions; /* the hottest first */
	struct pdx_arena arena;
};

/*
 * The profile holds one event, with symbols. PDX_NOT_FOUND, naming similar symbols, if nothing was
 * counted in this one. Finish the annotation whether or not this works.
 */
enum pdx_status pdx_annotate(struct pdx_annotation *annotation, const struct pdx_profile *profile,
			     struct pdx_resolver *resolver, const char *symbol,
			     enum pdx_syntax syntax, struct pdx_diagnostics *diags,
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
