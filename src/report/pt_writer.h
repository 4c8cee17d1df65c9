/* What the parts of the PT listing share. A writer turns one item into its lines. */
#ifndef PDX_REPORT_PT_WRITER_H
#define PDX_REPORT_PT_WRITER_H

#include "report/pt_listing.h"
#include "report/pt_words.h"

/* Formatted text, with slack after it so that it can be copied in whole pieces. */
struct pdx_pt_text {
	const char *bytes;
	size_t size;
};

enum { PDX_PT_TEXT_PIECE = 32 };

/* What has been worked out about a spot. Each part is made when it is first needed. */
struct pdx_pt_memo {
	struct pdx_pt_text where;    /* the address, the symbol, the dso and a space */
	struct pdx_pt_text target;   /* the same after "=> " */
	struct pdx_pt_text insn;     /* the same with bytes and disassembly, if there are any */
	struct pdx_pt_text brief[2]; /* for a source trace: the symbol; that and the disassembly */
	unsigned bits;		     /* the mode of the disassembly */
	bool has_frame;
	struct pdx_frame frame; /* the innermost */
};

/* The start of the latest line of some CPUs. */
struct pdx_pt_line_start {
	const struct pdx_task *task;
	uint64_t time;
	int32_t cpu, machine_pid, vcpu;
	size_t time_at; /* in text */
	struct pdx_out text;
};

enum { PDX_PT_LINE_STARTS = 64, PDX_PT_LABELS = 1 << 12, PDX_PT_LABEL_SIZE = 64 };

struct pdx_pt_writer {
	const struct pdx_pt_listing *listing;
	const struct pdx_pt_config *config;
	struct pdx_spots *spots;
	struct pdx_notes *notes;
	bool out_of_memory;
	char names[PDX_PT_EVENT_TICK][PDX_PT_EVENT_NAME_SIZE];

	struct pdx_spot blank_spot;
	struct pdx_pt_memo blank_memo;
	struct pdx_out scratch;
	struct pdx_pt_line_start starts[PDX_PT_LINE_STARTS];
	struct {
		uint8_t size;
		char text[PDX_PT_LABEL_SIZE - 1];
	} branch_labels[PDX_PT_LABELS]; /* by kind of branch and flags */

	/* What the latest line of a source trace was about. */
	const char *file;
	uint32_t line;
	const char *lineless_dso;
};

void pdx_pt_write_text(struct pdx_pt_writer *writer, struct pdx_out *out,
		       const struct pdx_item *item);
void pdx_pt_write_json(struct pdx_pt_writer *writer, struct pdx_out *out,
		       const struct pdx_item *item);

/* Writes what an event says besides its place, and a space, if it says anything. */
void pdx_pt_write_detail(struct pdx_out *out, const struct pdx_pt_config *config,
			 const struct pdx_pt_event *event);

struct pdx_spot *pdx_pt_writer_adopt(struct pdx_pt_writer *writer, struct pdx_spot *spot);

/* A spot that has a memo. If memory runs out, the writer notes it and this is a blank one. */
static inline struct pdx_spot *pdx_pt_writer_spot(struct pdx_pt_writer *writer,
						  const struct pdx_item *item, uint64_t ip)
{
	struct pdx_spot *spot = pdx_item_spot(writer->spots, item, ip);

	return PDX_LIKELY(spot && spot->memo) ? spot : pdx_pt_writer_adopt(writer, spot);
}

/* Keeps the scratch text for as long as the spots last. */
struct pdx_pt_text pdx_pt_writer_keep(struct pdx_pt_writer *writer);

/* The spot's source line. Its file is NULL if it has none. */
const struct pdx_frame *pdx_pt_writer_frame(struct pdx_pt_writer *writer, struct pdx_spot *spot);

/* The thread to show. A bare trace has none. */
static inline const struct pdx_task *pdx_pt_writer_task(const struct pdx_pt_writer *writer,
							const struct pdx_item *item)
{
	return writer->config->event ? item->task : &pdx_unmapped_task;
}

/* How many entries the item's call chain has, its own address included. */
size_t pdx_pt_chain_length(const struct pdx_pt_writer *writer, const struct pdx_item *item);
uint64_t pdx_pt_chain_ip(const struct pdx_item *item, size_t index);

/* For a branch in a call trace: how deep it is drawn, and the address that names it. */
size_t pdx_pt_call_depth(const struct pdx_item *item);
uint64_t pdx_pt_call_ip(const struct pdx_item *item);

#endif
