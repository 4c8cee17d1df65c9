/* What the parts of the PT listing share. A writer turns one item into its lines. */
#ifndef PDX_LISTING_PT_WRITER_H
#define PDX_LISTING_PT_WRITER_H

#include "listing/pt/listing.h"
#include "listing/pt/words.h"

/* Formatted text. At least PDX_PT_TEXT_ROOM bytes can be read, however short it is. */
struct pdx_pt_text {
	const char *bytes;
	size_t size;
};

enum { PDX_PT_TEXT_ROOM = 144 };

/*
 * What has been worked out about an address. Each part is made when it is first needed. In JSON,
 * the texts hold the members that say the same, each after a comma.
 */
struct pdx_pt_memo {
	struct pdx_pt_text where;  /* the address, the symbol, the dso and a space */
	struct pdx_pt_text target; /* the same after "=> " */
	struct pdx_pt_text insn;   /* the same with bytes and disassembly, if there are any */
	unsigned bits;		   /* the mode of the disassembly */
};

/* The memo in a source trace and in a call trace. The other views do without its bulk. */
struct pdx_pt_view_memo {
	struct pdx_pt_memo common;
	struct pdx_pt_text function; /* for a call trace */
	struct pdx_pt_text brief[2]; /* for a source trace: the symbol; that and the disassembly */
	unsigned brief_bits;
	struct pdx_pt_text source; /* the file, the line and its text */
	bool has_frame;
	struct pdx_frame frame; /* the innermost */
};

static inline struct pdx_pt_view_memo *pdx_pt_view_memo(const struct pdx_resolved_address *resolved)
{
	return resolved->memo;
}

/* The start of the latest line of some CPUs. */
struct pdx_pt_line_start {
	const struct pdx_task *task;
	uint64_t time;
	int32_t cpu, machine_pid, vcpu;
	size_t time_at; /* in text */
	struct pdx_out text;
};

enum { PDX_PT_LINE_STARTS = 64, PDX_PT_LABELS = 1 << 12, PDX_PT_LABEL_SIZE = 64 };

struct pdx_pt_label {
	uint8_t size;
	char text[PDX_PT_LABEL_SIZE - 1];
};

struct pdx_pt_writer {
	const struct pdx_pt_listing *listing;
	const struct pdx_pt_config *config;
	struct pdx_address_cache *addresses;
	struct pdx_diagnostics *diags;
	bool out_of_memory;
	char names[PDX_PT_EVENT_TICK][PDX_PT_EVENT_NAME_SIZE];

	struct pdx_resolved_address blank_address;
	struct pdx_pt_view_memo blank_memo;
	struct pdx_out scratch;
	struct pdx_pt_line_start starts[PDX_PT_LINE_STARTS];
	struct pdx_pt_label branch_labels[PDX_PT_LABELS]; /* by kind of branch and flags */

	/* What the latest line of a source trace was about. */
	const char *file;
	uint32_t line;
	const char *lineless_dso;
};

void pdx_pt_write_text(struct pdx_pt_writer *writer, struct pdx_out *out,
		       const struct pdx_item *item);
void pdx_pt_write_json(struct pdx_pt_writer *writer, struct pdx_out *out,
		       const struct pdx_item *item);

/* Of a branch or an instruction. */
void pdx_pt_write_source_line(struct pdx_pt_writer *writer, struct pdx_out *out,
			      const struct pdx_item *item);

/* Writes what an event says besides its place, and a space, if it says anything. */
void pdx_pt_write_detail(struct pdx_out *out, const struct pdx_pt_config *config,
			 const struct pdx_pt_event *event);

struct pdx_resolved_address *pdx_pt_writer_adopt(struct pdx_pt_writer *writer,
						 struct pdx_resolved_address *resolved);

/*
 * An address that has a memo. If memory runs out, the writer remembers it and this is a blank one.
 */
static inline struct pdx_resolved_address *pdx_pt_writer_find(struct pdx_pt_writer *writer,
							      const struct pdx_task *task,
							      uint64_t ip, uint64_t time)
{
	struct pdx_resolved_address *resolved =
		pdx_resolve_address(writer->addresses, task, ip, time);

	return PDX_LIKELY(resolved && resolved->memo) ? resolved
						      : pdx_pt_writer_adopt(writer, resolved);
}

/* The same for one of an item's addresses. */
static inline struct pdx_resolved_address *
pdx_pt_writer_resolve(struct pdx_pt_writer *writer, const struct pdx_item *item, uint64_t ip)
{
	return pdx_pt_writer_find(writer, pdx_item_mapper(item), ip, pdx_item_moment(item));
}

/* The same bytes can run in two modes. bits is 0 for whichever the memo has. */
static inline struct pdx_pt_memo *pdx_pt_memo_in_mode(const struct pdx_resolved_address *resolved,
						      unsigned bits)
{
	struct pdx_pt_memo *memo = resolved->memo;

	if (PDX_UNLIKELY(memo->bits != bits && bits)) {
		memo->insn.bytes = NULL;
		memo->bits = bits;
	}
	return memo;
}

/* An empty place to write a text in. */
static inline struct pdx_out *pdx_pt_writer_draft(struct pdx_pt_writer *writer)
{
	writer->scratch.used = 0;
	return &writer->scratch;
}

/* Keeps the draft for as long as the resolved addresses last. */
struct pdx_pt_text pdx_pt_writer_keep(struct pdx_pt_writer *writer);

static inline void pdx_pt_write_piece(struct pdx_out *out, struct pdx_pt_text text)
{
	pdx_out_bytes(out, text.bytes, text.size);
}

static inline struct pdx_pt_line_start *pdx_pt_writer_start(struct pdx_pt_writer *writer,
							    const struct pdx_item *item)
{
	return &writer->starts[(uint32_t)item->cpu % PDX_PT_LINE_STARTS];
}

/* Whether the start's text, up to the time, is that of the item. */
static inline bool pdx_pt_start_fits(const struct pdx_pt_line_start *start,
				     const struct pdx_item *item)
{
	return start->task == item->task && start->cpu == item->cpu &&
	       start->machine_pid == item->machine_pid &&
	       (!item->machine_pid || start->vcpu == item->vcpu);
}

/* Notes that it now is, and that the time comes next. */
void pdx_pt_start_adopt(struct pdx_pt_line_start *start, const struct pdx_item *item);

/* The address's source line. Its file is NULL if it has none. */
const struct pdx_frame *pdx_pt_writer_frame(struct pdx_pt_writer *writer,
					    struct pdx_resolved_address *resolved);

/* The thread to show. A bare trace has none. */
static inline const struct pdx_task *pdx_pt_writer_task(const struct pdx_pt_writer *writer,
							const struct pdx_item *item)
{
	return writer->config->event ? item->task : &pdx_unmapped_task;
}

/* How many entries the item's call chain has, its own address included. */
size_t pdx_pt_chain_length(const struct pdx_pt_writer *writer, const struct pdx_item *item);
uint64_t pdx_pt_chain_ip(const struct pdx_item *item, size_t index);

/* For a branch in a call trace: how deep it is drawn. */
size_t pdx_pt_call_depth(const struct pdx_item *item);

#endif
