/*
 * The PT listing as text. A line is a few pieces, each formatted once and then copied: its start,
 * which changes with the thread and the time; the event's label; and one for each address.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "report/pt_writer.h"
#include "table/escape.h"

enum { NAME_WIDTH = 16, PLACE_WIDTH = 40, DISASSEMBLY_WIDTH = 30, PATH_WIDTH = 40 };
enum { MOST_TIME_SIZE = 32, MOST_IPC_SIZE = 96, DEEPEST_INDENT = 64 };

#define BILLION 1000000000

static inline char *put(char *to, struct pdx_pt_text text)
{
	for (size_t done = 0; done < text.size; done += PDX_PT_TEXT_PIECE)
		memcpy(to + done, text.bytes + done, PDX_PT_TEXT_PIECE);
	return to + text.size;
}

static void write_piece(struct pdx_out *out, struct pdx_pt_text text)
{
	pdx_out_bytes(out, text.bytes, text.size);
}

static char *put_time(char *to, uint64_t time)
{
	char digits[PDX_NUMBER_SIZE];
	uint64_t shown = time == PDX_NO_TIME ? 0 : time;
	size_t length = (size_t)(pdx_put_decimal(digits, shown / BILLION) - digits);
	size_t padding = length < 9 ? 9 - length : 0;

	to = mempcpy((char *)memset(to, ' ', padding) + padding, digits, length);

	/* The leading 1 keeps the zeros, and makes way for the point. */
	char *end = pdx_put_decimal(to, BILLION + shown % BILLION);

	*to = '.';
	return end;
}

static void write_context(struct pdx_out *out, const char *name, const struct pdx_task *task,
			  int32_t cpu)
{
	pdx_write_padded(out, name, NAME_WIDTH);
	pdx_out_printf(out, " %5d/%-5d [%03d] ", task->pid, task->tid, cpu);
}

static void renew_start(struct pdx_pt_writer *writer, struct pdx_pt_line_start *start,
			const struct pdx_item *item)
{
	if (start->task != item->task || start->cpu != item->cpu ||
	    start->machine_pid != item->machine_pid || start->vcpu != item->vcpu) {
		const struct pdx_task *task = pdx_pt_writer_task(writer, item);
		char name[16];

		start->text.used = 0;
		if (item->machine_pid)
			pdx_out_printf(&start->text, "VM:%5d VCPU:%03d ", item->machine_pid,
				       item->vcpu);
		write_context(&start->text, pdx_pt_thread_name(task, name), task, item->cpu);
		start->time_at = start->text.used;
		start->task = item->task;
		start->cpu = item->cpu;
		start->machine_pid = item->machine_pid;
		start->vcpu = item->vcpu;
	}
	start->time = item->time;
	start->text.used = start->time_at;

	char *room = pdx_out_reserve(&start->text, MOST_TIME_SIZE + PDX_PT_TEXT_PIECE);

	if (room) {
		pdx_out_commit(&start->text, mempcpy(put_time(room, item->time), "  ", 2));
	} else {
		start->text.used = start->time_at = 0;
		writer->out_of_memory = true;
	}
}

static inline struct pdx_pt_text line_start(struct pdx_pt_writer *writer,
					    const struct pdx_item *item)
{
	struct pdx_pt_line_start *start = &writer->starts[(uint32_t)item->cpu % PDX_PT_LINE_STARTS];

	if (start->time != item->time || start->task != item->task || start->cpu != item->cpu ||
	    item->machine_pid)
		renew_start(writer, start, item);
	return (struct pdx_pt_text){ start->text.bytes, start->text.used };
}

static struct pdx_out *begin_piece(struct pdx_pt_writer *writer)
{
	writer->scratch.used = 0;
	return &writer->scratch;
}

static void write_address(struct pdx_out *out, uint64_t ip)
{
	pdx_out_repeat(out, ' ', (size_t)__builtin_clzll(ip | 1) / 4);
	pdx_out_hex(out, ip);
}

static void pad(struct pdx_out *out, size_t used, size_t width)
{
	pdx_out_repeat(out, ' ', used < width ? width - used : 0);
}

/* Returns the columns used. */
static size_t write_symbol(struct pdx_out *out, const struct pdx_spot *spot)
{
	size_t columns = pdx_write_plain(out, pdx_spot_symbol(spot)), before = out->used;

	if (spot->symbol) {
		pdx_out_string(out, "+0x");
		pdx_out_hex(out, spot->offset);
	}
	return columns + (out->used - before);
}

static void write_symbol_and_dso(struct pdx_out *out, const struct pdx_spot *spot)
{
	write_symbol(out, spot);
	pdx_out_string(out, " (");
	pdx_write_plain(out, pdx_spot_dso(spot));
	pdx_out_char(out, ')');
}

static struct pdx_pt_text make_where(struct pdx_pt_writer *writer, const struct pdx_spot *spot)
{
	struct pdx_out *out = begin_piece(writer);

	write_address(out, spot->ip);
	pdx_out_char(out, ' ');
	write_symbol_and_dso(out, spot);
	pdx_out_char(out, ' ');
	return pdx_pt_writer_keep(writer);
}

static struct pdx_pt_text make_target(struct pdx_pt_writer *writer, const struct pdx_spot *spot)
{
	struct pdx_out *out = begin_piece(writer);

	pdx_out_string(out, "=> ");
	pdx_out_hex(out, spot->ip);
	pdx_out_char(out, ' ');
	write_symbol_and_dso(out, spot);
	return pdx_pt_writer_keep(writer);
}

static struct pdx_pt_text make_insn(struct pdx_pt_writer *writer, const struct pdx_spot *spot,
				    unsigned bits)
{
	static const char hex[] = "0123456789abcdef";
	struct pdx_pt_disassembly insn;

	if (!pdx_pt_disassemble(spot, bits, writer->listing->syntax, &insn))
		return make_where(writer, spot);

	struct pdx_out *out = begin_piece(writer);

	write_address(out, spot->ip);
	for (size_t i = 0; i < insn.length; i++)
		pdx_out_bytes(out,
			      (char[]){ ' ', hex[insn.bytes[i] >> 4], hex[insn.bytes[i] & 15] }, 3);
	pad(out, out->used, PLACE_WIDTH);
	pdx_out_string(out, "  ");
	pdx_write_padded(out, insn.text, -DISASSEMBLY_WIDTH);
	pdx_out_char(out, ' ');
	write_symbol_and_dso(out, spot);
	pdx_out_char(out, ' ');
	return pdx_pt_writer_keep(writer);
}

static struct pdx_pt_text make_brief(struct pdx_pt_writer *writer, const struct pdx_spot *spot,
				     unsigned bits, bool with_insn)
{
	struct pdx_out *out = begin_piece(writer);
	struct pdx_pt_disassembly insn;

	if (spot->symbol) {
		pad(out, write_symbol(out, spot), PLACE_WIDTH);
	} else {
		write_address(out, spot->ip);
		pad(out, out->used, PLACE_WIDTH);
	}
	if (with_insn && pdx_pt_disassemble(spot, bits, writer->listing->syntax, &insn))
		pdx_write_padded(out, insn.text, -DISASSEMBLY_WIDTH);
	pdx_out_char(out, ' ');
	return pdx_pt_writer_keep(writer);
}

/* The same bytes can run in two modes. */
static inline struct pdx_pt_memo *memo_in_mode(const struct pdx_spot *spot, unsigned bits)
{
	struct pdx_pt_memo *memo = spot->memo;

	if (PDX_UNLIKELY(memo->bits != bits && bits)) {
		memo->insn.bytes = memo->brief[true].bytes = NULL;
		memo->bits = bits;
	}
	return memo;
}

static inline struct pdx_pt_text where(struct pdx_pt_writer *writer, const struct pdx_item *item,
				       uint64_t ip, bool with_insn)
{
	const struct pdx_spot *spot = pdx_pt_writer_spot(writer, item, ip);
	struct pdx_pt_memo *memo = spot->memo;

	if (with_insn) {
		unsigned bits = item->kind == PDX_ITEM_TRACE ? item->event->bits : 0;

		if (PDX_UNLIKELY(!memo_in_mode(spot, bits)->insn.bytes))
			memo->insn = make_insn(writer, spot, memo->bits);
		return memo->insn;
	}
	if (PDX_UNLIKELY(!memo->where.bytes))
		memo->where = make_where(writer, spot);
	return memo->where;
}

static inline struct pdx_pt_text target(struct pdx_pt_writer *writer, const struct pdx_item *item)
{
	if (!item->event->to)
		return (struct pdx_pt_text){ "", 0 };

	const struct pdx_spot *spot = pdx_pt_writer_spot(writer, item, item->event->to);
	struct pdx_pt_memo *memo = spot->memo;

	if (PDX_UNLIKELY(!memo->target.bytes))
		memo->target = make_target(writer, spot);
	return memo->target;
}

static size_t format_label(const struct pdx_pt_writer *writer, const struct pdx_pt_event *event,
			   char label[PDX_PT_LABEL_SIZE - 1])
{
	char flags[PDX_PT_FLAGS_SIZE], marks[PDX_PT_MARKS_SIZE];
	int size = snprintf(label, PDX_PT_LABEL_SIZE - 1, "%8.20s  %-15.15s%6.6s ",
			    writer->names[event->kind], pdx_pt_flags_text(event, flags),
			    pdx_pt_marks_text(event, marks));

	return size > 0 ? (size_t)size : 0;
}

static inline struct pdx_pt_text branch_label(struct pdx_pt_writer *writer,
					      const struct pdx_pt_event *event)
{
	__typeof__(writer->branch_labels[0]) *label =
		&writer->branch_labels[(event->flags & PDX_PT_SHOWN_FLAGS) << 4 | event->branch];

	if (PDX_UNLIKELY(!label->size)) {
		char text[sizeof(label->text)];

		label->size = (uint8_t)format_label(writer, event, text);
		memcpy(label->text, text, label->size);
	}
	return (struct pdx_pt_text){ label->text, label->size };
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

static inline void write_line(struct pdx_out *out, const struct pdx_item *item,
			      struct pdx_pt_text start, struct pdx_pt_text label,
			      struct pdx_pt_text from, struct pdx_pt_text to)
{
	char *end = pdx_out_reserve(out, start.size + label.size + from.size + to.size +
						 MOST_IPC_SIZE + PDX_PT_TEXT_PIECE);

	if (!end)
		return;
	end = put(put(put(put(end, start), label), from), to);
	if (item->cycles)
		end = put_ipc(end, item);
	*end++ = '\n';
	pdx_out_commit(out, end);
}

static void write_source(struct pdx_pt_writer *writer, struct pdx_out *out,
			 const struct pdx_frame *frame)
{
	size_t length = strlen(frame->file);
	struct pdx_span line;

	if (length > PATH_WIDTH) {
		pdx_out_string(out, "...");
		pdx_write_padded(out, frame->file + length - (PATH_WIDTH - 3), 3 - PATH_WIDTH);
	} else {
		pdx_write_padded(out, frame->file, -PATH_WIDTH);
	}
	pdx_out_printf(out, " %4" PRIu32 " ", frame->line);
	if (!pdx_sources_line(writer->listing->sources, frame->file, frame->line, &line)) {
		pdx_out_string(out, "<source not found>");
		return;
	}
	/* Tabs are the only control characters that a line of source keeps. */
	for (const char *end; line.start < line.end; line.start = end + (end < line.end)) {
		struct pdx_out *part = begin_piece(writer);

		end = memchr(line.start, '\t', pdx_span_length(line));
		end = end ? end : line.end;
		pdx_out_bytes(part, line.start, (size_t)(end - line.start));
		pdx_write_plain(out, pdx_out_text(part) ? part->bytes : "");
		pdx_out_repeat(out, '\t', end < line.end);
	}
}

static void write_source_line(struct pdx_pt_writer *writer, struct pdx_out *out,
			      const struct pdx_item *item)
{
	struct pdx_spot *spot = pdx_pt_writer_spot(writer, item, item->event->ip);
	struct pdx_pt_memo *memo = memo_in_mode(spot, item->event->bits);
	const struct pdx_frame *frame = pdx_pt_writer_frame(writer, spot);
	bool with_insn = item->event->kind == PDX_PT_EVENT_INSTRUCTION;

	if (!memo->brief[with_insn].bytes)
		memo->brief[with_insn] = make_brief(writer, spot, memo->bits, with_insn);
	write_piece(out, line_start(writer, item));
	write_piece(out, memo->brief[with_insn]);
	if (!frame->file) {
		if (!writer->lineless_dso || !pdx_equal(writer->lineless_dso, pdx_spot_dso(spot)))
			pdx_write_plain(out, pdx_spot_dso(spot));
	} else if (frame->line != writer->line || !writer->file ||
		   (frame->file != writer->file && !pdx_equal(frame->file, writer->file))) {
		write_source(writer, out, frame);
	}
	writer->lineless_dso = frame->file ? NULL : pdx_spot_dso(spot);
	writer->file = frame->file;
	writer->line = frame->line;
	pdx_out_char(out, '\n');
}

static void write_call_line(struct pdx_pt_writer *writer, struct pdx_out *out,
			    const struct pdx_item *item)
{
	const struct pdx_spot *spot = pdx_pt_writer_spot(writer, item, pdx_pt_call_ip(item));
	size_t depth = pdx_pt_call_depth(item);
	char flags[PDX_PT_FLAGS_SIZE];

	write_piece(out, line_start(writer, item));
	pdx_write_padded(out, pdx_pt_flags_text(item->event, flags), -NAME_WIDTH);
	pdx_out_repeat(out, ' ', 4 * PDX_MIN(depth, DEEPEST_INDENT));
	if (depth > DEEPEST_INDENT)
		pdx_out_printf(out, "[%zu] ", depth);
	if (spot->symbol)
		pdx_write_plain(out, spot->symbol);
	else
		pdx_out_hex(out, spot->ip);
	pdx_out_string(out, " (");
	pdx_write_plain(out, pdx_spot_dso(spot));
	pdx_out_string(out, ")\n");
}

static void write_switch(struct pdx_out *out, const struct pdx_item *item)
{
	const struct pdx_switch *change = &item->change;
	char time[MOST_TIME_SIZE];

	write_context(out, change->out ? "Switch out " : "Switch In  ", item->task, item->cpu);
	pdx_out_bytes(out, time, (size_t)(put_time(time, item->time) - time));
	pdx_out_char(out, ' ');
	if (change->has_other)
		pdx_out_printf(out, "%5d/%-5d ", change->other_pid, change->other_tid);
	if (item->machine_pid)
		pdx_out_printf(out, "machine PID %d VCPU %d", item->machine_pid, item->vcpu);
	pdx_out_string(out, change->preempted ? " preempt\n" : " \n");
}

static bool shows_insns(const struct pdx_pt_writer *writer)
{
	return writer->listing->view == PDX_PT_VIEW_INSNS ||
	       writer->listing->view == PDX_PT_VIEW_SOURCE;
}

/* The lines that are too rare to be worth a cached label. */
static void write_other(struct pdx_pt_writer *writer, struct pdx_out *out,
			const struct pdx_item *item)
{
	const struct pdx_pt_event *event = item->kind == PDX_ITEM_TRACE ? item->event : NULL;
	uint64_t ip = event ? event->ip : pdx_item_ip(item);
	char label[PDX_PT_LABEL_SIZE];

	write_piece(out, line_start(writer, item));
	if (item->kind == PDX_ITEM_LOSS || (event && event->kind == PDX_PT_EVENT_ERROR)) {
		pdx_out_printf(out, "%8s  %21s %16" PRIx64 " %s\n", "error", "", ip,
			       pdx_pt_error_text(item));
		return;
	}
	if (event) {
		pdx_out_bytes(out, label, format_label(writer, event, label));
		pdx_pt_write_detail(out, writer->config, event);
	} else {
		pdx_write_padded(out, item->record->event->name, 8);
		pdx_out_repeat(out, ' ', 24);
	}
	write_piece(out, where(writer, item, ip, shows_insns(writer)));
	pdx_out_char(out, '\n');
}

static void write_chain(struct pdx_pt_writer *writer, struct pdx_out *out,
			const struct pdx_item *item)
{
	for (size_t i = 0, length = pdx_pt_chain_length(writer, item); i < length; i++) {
		struct pdx_pt_text text = where(writer, item, pdx_pt_chain_ip(item, i), false);

		pdx_out_char(out, '\t');
		pdx_out_bytes(out, text.bytes, text.size - (text.size > 0));
		pdx_out_char(out, '\n');
	}
}

void pdx_pt_write_text(struct pdx_pt_writer *writer, struct pdx_out *out,
		       const struct pdx_item *item)
{
	static const char marks[2][PDX_PT_TEXT_PIECE] = { "  ", "x " };
	const struct pdx_pt_event *event = item->event;
	enum pdx_pt_view view = writer->listing->view;
	bool branch = item->kind == PDX_ITEM_TRACE && event->kind == PDX_PT_EVENT_BRANCH;

	if (item->kind == PDX_ITEM_SWITCH)
		write_switch(out, item);
	else if (!branch &&
		 (item->kind != PDX_ITEM_TRACE || event->kind != PDX_PT_EVENT_INSTRUCTION))
		write_other(writer, out, item);
	else if (view == PDX_PT_VIEW_SOURCE)
		write_source_line(writer, out, item);
	else if (!branch)
		write_line(
			out, item, line_start(writer, item),
			(struct pdx_pt_text){ marks[!!(event->flags & PDX_PT_IN_TRANSACTION)], 2 },
			where(writer, item, event->ip, true), (struct pdx_pt_text){ "", 0 });
	else if (view == PDX_PT_VIEW_CALLS)
		write_call_line(writer, out, item);
	else
		write_line(out, item, line_start(writer, item), branch_label(writer, event),
			   where(writer, item, event->ip, shows_insns(writer)),
			   target(writer, item));
	if (PDX_UNLIKELY(writer->listing->itrace.callchain))
		write_chain(writer, out, item);
}
