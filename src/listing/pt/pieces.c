#include "listing/pt/pieces.h"

#include <stdio.h>

#include "base/number.h"
#include "output/escape.h"

enum { NAME_WIDTH = 16, PLACE_WIDTH = 40, DISASSEMBLY_WIDTH = 30, FLAGS_WIDTH = 16 };

#define BILLION 1000000000

char *pdx_pt_put_time(char *to, uint64_t time)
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

void pdx_pt_write_context(struct pdx_out *out, const char *name, const struct pdx_task *task,
			  int32_t cpu)
{
	pdx_write_padded(out, name, NAME_WIDTH);
	pdx_out_printf(out, " %5d/%-5d [%03d] ", task->pid, task->tid, cpu);
}

void pdx_pt_renew_start(struct pdx_pt_writer *writer, struct pdx_pt_line_start *start,
			const struct pdx_item *item)
{
	if (!pdx_pt_start_fits(start, item)) {
		const struct pdx_task *task = pdx_pt_writer_task(writer, item);
		char name[PDX_NUMBER_SIZE];

		start->text.used = 0;
		if (item->machine_pid)
			pdx_out_printf(&start->text, "VM:%5d VCPU:%03d ", item->machine_pid,
				       item->vcpu);
		pdx_pt_write_context(&start->text, pdx_pt_thread_name(task, name), task, item->cpu);
		pdx_pt_start_adopt(start, item);
	}
	start->time = item->time;
	start->text.used = start->time_at;

	char *room = pdx_out_reserve(&start->text, PDX_PT_TIME_SIZE + PDX_PT_TEXT_ROOM);

	if (room) {
		pdx_out_commit(&start->text, mempcpy(pdx_pt_put_time(room, item->time), "  ", 2));
	} else {
		start->text.used = start->time_at = 0;
		writer->out_of_memory = true;
	}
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
static size_t write_symbol(struct pdx_out *out, const struct pdx_resolved_address *resolved)
{
	size_t columns = pdx_write_plain(out, pdx_symbol_name(resolved)), before = out->used;

	if (resolved->symbol) {
		pdx_out_string(out, "+0x");
		pdx_out_hex(out, resolved->offset);
	}
	return columns + (out->used - before);
}

static void write_symbol_and_dso(struct pdx_out *out, const struct pdx_resolved_address *resolved)
{
	write_symbol(out, resolved);
	pdx_out_string(out, " (");
	pdx_write_plain(out, pdx_dso_name(resolved));
	pdx_out_char(out, ')');
}

struct pdx_pt_text pdx_pt_make_where(struct pdx_pt_writer *writer,
				     const struct pdx_resolved_address *resolved)
{
	struct pdx_out *out = pdx_pt_writer_draft(writer);

	write_address(out, resolved->ip);
	pdx_out_char(out, ' ');
	write_symbol_and_dso(out, resolved);
	pdx_out_char(out, ' ');
	return pdx_pt_writer_keep(writer);
}

struct pdx_pt_text pdx_pt_make_target(struct pdx_pt_writer *writer,
				      const struct pdx_resolved_address *resolved)
{
	struct pdx_out *out = pdx_pt_writer_draft(writer);

	if (resolved->ip) {
		pdx_out_string(out, "=> ");
		pdx_out_hex(out, resolved->ip);
		pdx_out_char(out, ' ');
		write_symbol_and_dso(out, resolved);
	}
	return pdx_pt_writer_keep(writer);
}

struct pdx_pt_text pdx_pt_make_insn(struct pdx_pt_writer *writer,
				    const struct pdx_resolved_address *resolved, unsigned bits)
{
	struct pdx_pt_disassembly insn;

	if (!pdx_pt_disassemble(resolved, bits, writer->listing->syntax, &insn))
		return pdx_pt_make_where(writer, resolved);

	struct pdx_out *out = pdx_pt_writer_draft(writer);

	write_address(out, resolved->ip);
	for (size_t i = 0; i < insn.length; i++) {
		char byte[3] = " ";

		pdx_put_hex_bytes(byte + 1, &insn.bytes[i], 1);
		pdx_out_bytes(out, byte, sizeof(byte));
	}
	pad(out, out->used, PLACE_WIDTH);
	pdx_out_string(out, "  ");
	pdx_write_padded(out, insn.text, -DISASSEMBLY_WIDTH);
	pdx_out_char(out, ' ');
	write_symbol_and_dso(out, resolved);
	pdx_out_char(out, ' ');
	return pdx_pt_writer_keep(writer);
}

struct pdx_pt_text pdx_pt_make_brief(struct pdx_pt_writer *writer,
				     const struct pdx_resolved_address *resolved, unsigned bits,
				     bool with_insn)
{
	struct pdx_out *out = pdx_pt_writer_draft(writer);
	struct pdx_pt_disassembly insn;

	if (resolved->symbol) {
		pad(out, write_symbol(out, resolved), PLACE_WIDTH);
	} else {
		write_address(out, resolved->ip);
		pad(out, out->used, PLACE_WIDTH);
	}
	if (with_insn && pdx_pt_disassemble(resolved, bits, writer->listing->syntax, &insn))
		pdx_write_padded(out, insn.text, -DISASSEMBLY_WIDTH);
	pdx_out_char(out, ' ');
	return pdx_pt_writer_keep(writer);
}

struct pdx_pt_text pdx_pt_make_function(struct pdx_pt_writer *writer,
					const struct pdx_resolved_address *resolved)
{
	struct pdx_out *out = pdx_pt_writer_draft(writer);

	if (resolved->symbol)
		pdx_write_plain(out, resolved->symbol);
	else
		pdx_out_hex(out, resolved->ip);
	pdx_out_string(out, " (");
	pdx_write_plain(out, pdx_dso_name(resolved));
	pdx_out_char(out, ')');
	return pdx_pt_writer_keep(writer);
}

size_t pdx_pt_format_label(const struct pdx_pt_writer *writer, const struct pdx_pt_event *event,
			   char label[PDX_PT_LABEL_SIZE - 1])
{
	char flags[PDX_PT_FLAGS_SIZE], marks[PDX_PT_MARKS_SIZE];
	int size = snprintf(label, PDX_PT_LABEL_SIZE - 1, "%8.20s  %-15.15s%6.6s ",
			    writer->names[event->kind], pdx_pt_flags_text(event, flags),
			    pdx_pt_marks_text(event, marks));

	return size > 0 ? (size_t)size : 0;
}

void pdx_pt_make_branch_label(const struct pdx_pt_writer *writer, const struct pdx_pt_event *event,
			      struct pdx_pt_label *label)
{
	char flags[PDX_PT_FLAGS_SIZE];

	if (writer->listing->view == PDX_PT_VIEW_CALLS)
		label->size = (uint8_t)snprintf(label->text, sizeof(label->text), "%-*s",
						FLAGS_WIDTH, pdx_pt_flags_text(event, flags));
	else
		label->size = (uint8_t)pdx_pt_format_label(writer, event, label->text);
}
