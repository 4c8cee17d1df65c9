/*
 * The pieces of the text listing's lines. Each is formatted once and then copied: the start, which
 * changes with the thread and the time; a branch's label; and one for each address.
 */
#ifndef PDX_LISTING_PT_PIECES_H
#define PDX_LISTING_PT_PIECES_H

#include "listing/pt/writer.h"

enum { PDX_PT_TIME_SIZE = 32 };

/* The two halves of a line's start. */
void pdx_pt_write_context(struct pdx_out *out, const char *name, const struct pdx_task *task,
			  int32_t cpu);
char *pdx_pt_put_time(char *to, uint64_t time);

/* The event's name and flags. Returns the size. */
size_t pdx_pt_format_label(const struct pdx_pt_writer *writer, const struct pdx_pt_event *event,
			   char label[PDX_PT_LABEL_SIZE - 1]);

/* These make what struct pdx_pt_memo and the writer keep. */
struct pdx_pt_text pdx_pt_make_where(struct pdx_pt_writer *writer,
				     const struct pdx_resolved_address *resolved);
struct pdx_pt_text pdx_pt_make_target(struct pdx_pt_writer *writer,
				      const struct pdx_resolved_address *resolved);
struct pdx_pt_text pdx_pt_make_insn(struct pdx_pt_writer *writer,
				    const struct pdx_resolved_address *resolved, unsigned bits);
struct pdx_pt_text pdx_pt_make_brief(struct pdx_pt_writer *writer,
				     const struct pdx_resolved_address *resolved, unsigned bits,
				     bool with_insn);
struct pdx_pt_text pdx_pt_make_function(struct pdx_pt_writer *writer,
					const struct pdx_resolved_address *resolved);
void pdx_pt_make_branch_label(const struct pdx_pt_writer *writer, const struct pdx_pt_event *event,
			      struct pdx_pt_label *label);
void pdx_pt_renew_start(struct pdx_pt_writer *writer, struct pdx_pt_line_start *start,
			const struct pdx_item *item);

static inline struct pdx_pt_text pdx_pt_start(struct pdx_pt_writer *writer,
					      const struct pdx_item *item)
{
	struct pdx_pt_line_start *start = pdx_pt_writer_start(writer, item);

	if (!pdx_pt_start_fits(start, item) || start->time != item->time)
		pdx_pt_renew_start(writer, start, item);
	return (struct pdx_pt_text){ start->text.bytes, start->text.used };
}

static inline struct pdx_pt_text pdx_pt_branch_label(struct pdx_pt_writer *writer,
						     const struct pdx_pt_event *event)
{
	struct pdx_pt_label *label =
		&writer->branch_labels[(event->flags & PDX_PT_SHOWN_FLAGS) << 4 | event->branch];

	if (PDX_UNLIKELY(!label->size))
		pdx_pt_make_branch_label(writer, event, label);
	return (struct pdx_pt_text){ label->text, label->size };
}

/* The rest take an address that has a memo. */

static inline struct pdx_pt_text pdx_pt_where(struct pdx_pt_writer *writer,
					      const struct pdx_resolved_address *resolved)
{
	struct pdx_pt_memo *memo = resolved->memo;

	if (PDX_UNLIKELY(!memo->where.bytes))
		memo->where = pdx_pt_make_where(writer, resolved);
	return memo->where;
}

static inline struct pdx_pt_text pdx_pt_target(struct pdx_pt_writer *writer,
					       const struct pdx_resolved_address *resolved)
{
	struct pdx_pt_memo *memo = resolved->memo;

	if (PDX_UNLIKELY(!memo->target.bytes))
		memo->target = pdx_pt_make_target(writer, resolved);
	return memo->target;
}

/* bits is 0 if the mode is not known. */
static inline struct pdx_pt_text pdx_pt_where_with_insn(struct pdx_pt_writer *writer,
							const struct pdx_resolved_address *resolved,
							unsigned bits)
{
	struct pdx_pt_memo *memo = pdx_pt_memo_in_mode(resolved, bits);

	if (PDX_UNLIKELY(!memo->insn.bytes))
		memo->insn = pdx_pt_make_insn(writer, resolved, memo->bits);
	return memo->insn;
}

#endif
