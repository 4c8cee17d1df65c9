/* The PT listing as text: which pieces make up the line of each kind of item. */
#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "listing/pt/pieces.h"
#include "output/escape.h"

enum { MARK_SIZE = 2, MOST_IPC_SIZE = 96, DEEPEST_INDENT = 64 };
enum { LINES_AT_ONCE = 64, CACHE_LINE = 64 };

/* Few pieces are longer than these. */
enum { USUAL_START = 64, USUAL_LABEL = 48, USUAL_WHERE = 80, USUAL_INSN = PDX_PT_TEXT_ROOM };

/* Copying a fixed size is much faster than copying the right one. The next piece hides the rest. */
static inline char *put(char *to, struct pdx_pt_text text, size_t usual_size)
{
	memcpy(to, text.bytes, usual_size);
	if (PDX_UNLIKELY(text.size > usual_size))
		memcpy(to, text.bytes, text.size);
	return to + text.size;
}

/* As %.2f would. Only at an exact tie does the rounding of the quotient itself decide. */
static char *put_ratio(char *to, uint64_t instructions, uint64_t cycles)
{
	if ((instructions | cycles) >> 32 || instructions * 200 % (2 * cycles) == cycles)
		return to +
		       snprintf(to, PDX_NUMBER_SIZE, "%.2f", (double)instructions / (double)cycles);

	uint64_t hundredths = (instructions * 200 + cycles) / (2 * cycles);

	to = pdx_put_decimal(to, hundredths / 100);
	*to++ = '.';
	*to++ = (char)('0' + hundredths / 10 % 10);
	*to++ = (char)('0' + hundredths % 10);
	return to;
}

static char *put_ipc(char *to, const struct pdx_item *item)
{
	to = put_ratio(mempcpy(to, "  IPC: ", 7), item->instructions, item->cycles);
	to = pdx_put_decimal(mempcpy(to, " (", 2), item->instructions);
	*to++ = '/';
	to = pdx_put_decimal(to, item->cycles);
	*to++ = ')';
	return to;
}

static bool shows_insns(const struct pdx_pt_writer *writer)
{
	return writer->listing->view == PDX_PT_VIEW_INSNS ||
	       writer->listing->view == PDX_PT_VIEW_SOURCE;
}

static inline struct pdx_pt_text where(struct pdx_pt_writer *writer,
				       const struct pdx_resolved_address *resolved, unsigned bits)
{
	return shows_insns(writer) ? pdx_pt_where_with_insn(writer, resolved, bits)
				   : pdx_pt_where(writer, resolved);
}

/* What follows the start of a branch's or an instruction's line. */
struct flow_line {
	struct pdx_pt_text label, from, to; /* an instruction has only `from` */
};

/* Returns the size of all their pieces. */
static size_t gather(struct pdx_pt_writer *writer, const struct pdx_item *item,
		     const struct pdx_pt_event *events, size_t count, struct flow_line *lines)
{
	const struct pdx_task *task = pdx_item_mapper(item);
	const uint64_t time = item->time;
	size_t size = 0;

	for (size_t i = 0; i < count; i++) {
		const struct pdx_pt_event *event = &events[i];
		const struct pdx_resolved_address *resolved =
			pdx_pt_writer_find(writer, task, event->ip, time);
		struct flow_line *line = &lines[i];

		if (event->kind == PDX_PT_EVENT_BRANCH) {
			line->label = pdx_pt_branch_label(writer, event);
			line->from = where(writer, resolved, event->bits);
			line->to = pdx_pt_target(writer,
						 pdx_pt_writer_find(writer, task, event->to, time));
			__builtin_prefetch(line->to.bytes + CACHE_LINE - 1);
			size += line->label.size + line->to.size;
		} else {
			line->from = pdx_pt_where_with_insn(writer, resolved, event->bits);
			__builtin_prefetch(line->from.bytes + 2 * CACHE_LINE - 1);
			size += MARK_SIZE;
		}
		__builtin_prefetch(line->from.bytes + CACHE_LINE - 1);
		size += line->from.size;
	}
	return size;
}

static inline char *put_line(char *to, const struct pdx_pt_event *event, struct pdx_pt_text start,
			     const struct flow_line *line)
{
	to = put(to, start, USUAL_START);
	if (event->kind == PDX_PT_EVENT_BRANCH) {
		to = put(to, line->label, USUAL_LABEL);
		return put(put(to, line->from, USUAL_WHERE), line->to, USUAL_WHERE);
	}
	to = mempcpy(to, event->flags & PDX_PT_IN_TRANSACTION ? "x " : "  ", MARK_SIZE);
	return put(to, line->from, USUAL_INSN);
}

/*
 * A branch or an instruction, and its followers. Most of a listing's time goes here, in waiting
 * for memory. So the pieces of several lines are found first, which lets those waits overlap.
 */
__attribute__((flatten)) static void write_flow(struct pdx_pt_writer *writer, struct pdx_out *out,
						const struct pdx_item *item)
{
	const struct pdx_pt_text start = pdx_pt_start(writer, item);
	const struct pdx_pt_event *with_ipc = item->cycles ? item->event : NULL;
	const struct pdx_pt_event *event = item->event, *end = event + 1 + item->followers;

	while (event != end && !writer->out_of_memory) {
		struct flow_line lines[LINES_AT_ONCE];
		size_t count = PDX_MIN((size_t)(end - event), LINES_AT_ONCE);
		size_t size = gather(writer, item, event, count, lines) + count * (start.size + 1);
		char *to = pdx_out_reserve(out, size + MOST_IPC_SIZE + PDX_PT_TEXT_ROOM);

		if (!to)
			return;
		for (size_t i = 0; i < count; i++, event++) {
			to = put_line(to, event, start, &lines[i]);
			if (PDX_UNLIKELY(event == with_ipc))
				to = put_ipc(to, item);
			*to++ = '\n';
		}
		pdx_out_commit(out, to);
	}
}

static void write_call_line(struct pdx_pt_writer *writer, struct pdx_out *out,
			    const struct pdx_item *item)
{
	const struct pdx_resolved_address *resolved =
		pdx_pt_writer_resolve(writer, item, pdx_item_call_ip(item));
	struct pdx_pt_view_memo *memo = pdx_pt_view_memo(resolved);
	size_t depth = pdx_pt_call_depth(item);

	if (!memo->function.bytes)
		memo->function = pdx_pt_make_function(writer, resolved);
	pdx_pt_write_piece(out, pdx_pt_start(writer, item));
	pdx_pt_write_piece(out, pdx_pt_branch_label(writer, item->event));
	pdx_out_repeat(out, ' ', 4 * PDX_MIN(depth, DEEPEST_INDENT));
	if (depth > DEEPEST_INDENT)
		pdx_out_printf(out, "[%zu] ", depth);
	pdx_pt_write_piece(out, memo->function);
	pdx_out_char(out, '\n');
}

static void write_switch(struct pdx_out *out, const struct pdx_item *item)
{
	const struct pdx_switch *change = &item->change;
	char time[PDX_PT_TIME_SIZE];

	pdx_pt_write_context(out, change->out ? "Switch out " : "Switch In  ", item->task,
			     item->cpu);
	pdx_out_bytes(out, time, (size_t)(pdx_pt_put_time(time, item->time) - time));
	pdx_out_char(out, ' ');
	if (change->has_other)
		pdx_out_printf(out, "%5d/%-5d ", change->other_pid, change->other_tid);
	if (item->machine_pid)
		pdx_out_printf(out, "machine PID %d VCPU %d", item->machine_pid, item->vcpu);
	pdx_out_string(out, change->preempted ? " preempt\n" : " \n");
}

/* The lines that are too rare to be worth a cached label. */
static void write_other(struct pdx_pt_writer *writer, struct pdx_out *out,
			const struct pdx_item *item)
{
	uint64_t ip = pdx_item_own_ip(item);
	char label[PDX_PT_LABEL_SIZE];
	unsigned bits = 0;

	pdx_pt_write_piece(out, pdx_pt_start(writer, item));
	if (pdx_item_is_error(item)) {
		pdx_out_printf(out, "%8s  %21s %16" PRIx64 " %s\n", "error", "", ip,
			       pdx_pt_error_text(item));
		return;
	}
	if (item->kind == PDX_ITEM_TRACE) {
		pdx_out_bytes(out, label, pdx_pt_format_label(writer, item->event, label));
		pdx_pt_write_detail(out, writer->config, item->event);
		bits = item->event->bits;
	} else {
		pdx_write_padded(out, item->record->event->name, 8);
		pdx_out_repeat(out, ' ', 24);
	}
	pdx_pt_write_piece(out, where(writer, pdx_pt_writer_resolve(writer, item, ip), bits));
	pdx_out_char(out, '\n');
}

static void write_chain(struct pdx_pt_writer *writer, struct pdx_out *out,
			const struct pdx_item *item)
{
	for (size_t i = 0, length = pdx_pt_chain_length(writer, item); i < length; i++) {
		struct pdx_pt_text text = pdx_pt_where(
			writer, pdx_pt_writer_resolve(writer, item, pdx_pt_chain_ip(item, i)));

		pdx_out_char(out, '\t');
		pdx_out_bytes(out, text.bytes, text.size - (text.size > 0));
		pdx_out_char(out, '\n');
	}
}

void pdx_pt_write_text(struct pdx_pt_writer *writer, struct pdx_out *out,
		       const struct pdx_item *item)
{
	enum pdx_pt_view view = writer->listing->view;

	if (item->kind == PDX_ITEM_SWITCH)
		write_switch(out, item);
	else if (!pdx_item_is_flow(item))
		write_other(writer, out, item);
	else if (view == PDX_PT_VIEW_SOURCE)
		pdx_pt_write_source_line(writer, out, item);
	else if (view == PDX_PT_VIEW_CALLS && item->event->kind == PDX_PT_EVENT_BRANCH)
		write_call_line(writer, out, item);
	else
		write_flow(writer, out, item);
	if (PDX_UNLIKELY(writer->listing->itrace.callchain))
		write_chain(writer, out, item);
}
