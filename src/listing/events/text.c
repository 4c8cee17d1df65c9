/* The text form of `pdx events`, which follows `perf script --ns`. */
#include "base/number.h"
#include "listing/events/line.h"
#include "output/escape.h"

enum { NANOSECONDS = 1000000000 };

/* Like printf's %*lld or %*llx. A negative width pads on the right. */
static void write_digits(struct pdx_out *out, const char *digits, const char *end, int width,
			 char pad)
{
	size_t length = (size_t)(end - digits), wanted = (size_t)abs(width);
	size_t padding = wanted > length ? wanted - length : 0;

	pdx_out_repeat(out, pad, width > 0 ? padding : 0);
	pdx_out_bytes(out, digits, length);
	pdx_out_repeat(out, pad, width < 0 ? padding : 0);
}

static void write_decimal(struct pdx_out *out, uint64_t value, int width, char pad)
{
	char digits[PDX_NUMBER_SIZE];

	write_digits(out, digits, pdx_put_decimal(digits, value), width, pad);
}

static void write_id(struct pdx_out *out, int32_t id, int width)
{
	char digits[PDX_NUMBER_SIZE] = "-";

	write_digits(out, digits, pdx_put_decimal(digits + (id < 0), (uint64_t)llabs(id)), width,
		     ' ');
}

static void write_until_fraction(const struct pdx_event_line *line, struct pdx_out *out)
{
	const struct pdx_record *record = line->record;

	pdx_write_padded(out, line->comm, 16);
	pdx_out_char(out, ' ');
	write_id(out, record->pid, 7);
	pdx_out_char(out, '/');
	write_id(out, record->tid, -7);
	if (record->cpu >= 0) {
		pdx_out_string(out, " [");
		write_decimal(out, (uint64_t)record->cpu, 3, '0');
		pdx_out_char(out, ']');
	}
	if (record->time != PDX_NO_TIME) {
		pdx_out_char(out, ' ');
		write_decimal(out, record->time / NANOSECONDS, 5, ' ');
		pdx_out_char(out, '.');
	}
}

static void write_fraction(struct pdx_out *out, uint32_t nanoseconds)
{
	enum { DIGITS = 9 };
	char *room = pdx_out_reserve(out, DIGITS);
	const uint32_t thirds[] = { nanoseconds / 1000000, nanoseconds / 1000 % 1000,
				    nanoseconds % 1000 };

	if (!room)
		return;
	for (size_t i = 0; i < PDX_COUNT(thirds); i++) {
		*room++ = (char)('0' + thirds[i] / 100);
		*room++ = (char)('0' + thirds[i] / 10 % 10);
		*room++ = (char)('0' + thirds[i] % 10);
	}
	pdx_out_commit(out, room);
}

/* out is in memory, so what was just written can be read back. */
static void write_start(const struct pdx_event_line *line, struct pdx_line_start *start,
			struct pdx_out *out)
{
	const struct pdx_record *record = line->record;
	struct pdx_recent_start *recent =
		&start->recent[(line->task->index + 7 * (uint32_t)record->cpu) %
			       PDX_COUNT(start->recent)];
	uint64_t second = record->time == PDX_NO_TIME ? PDX_NO_TIME : record->time / NANOSECONDS;
	size_t first = out->used;

	if (recent->task == line->task && recent->second == second && recent->pid == record->pid &&
	    recent->tid == record->tid && recent->cpu == record->cpu) {
		pdx_out_bytes(out, recent->text, recent->length);
	} else {
		write_until_fraction(line, out);
		if (!out->failure && out->used - first <= sizeof(recent->text)) {
			*recent = (struct pdx_recent_start){
				line->task,  second,	  record->pid,
				record->tid, record->cpu, (uint32_t)(out->used - first),
				""
			};
			memcpy(recent->text, out->bytes + first, recent->length);
		}
	}
	if (record->time != PDX_NO_TIME)
		write_fraction(out, (uint32_t)(record->time % NANOSECONDS));
	pdx_out_string(out, ": ");
}

static void write_place(const struct pdx_resolved_address *resolved, bool returns,
			struct pdx_out *out)
{
	char digits[PDX_NUMBER_SIZE];

	write_digits(out, digits, pdx_put_hex(digits, resolved->ip + returns), 16, ' ');
	pdx_out_char(out, ' ');
	pdx_write_plain(out, pdx_symbol_name(resolved));
	if (resolved->symbol) {
		pdx_out_string(out, "+0x");
		pdx_out_hex(out, resolved->offset + returns);
	}
	pdx_out_string(out, " (");
	pdx_write_plain(out, pdx_dso_name(resolved));
	pdx_out_char(out, ')');
}

static void write_switch(const struct pdx_switch *change, struct pdx_out *out)
{
	pdx_out_string(out, change->out ? PDX_SWITCH_EVENT ": out" : PDX_SWITCH_EVENT ": in");
	if (change->preempted)
		pdx_out_string(out, " preempted");
	if (change->has_other) {
		pdx_out_string(out, change->out ? " next=" : " prev=");
		write_id(out, change->other_pid, 0);
		pdx_out_char(out, '/');
		write_id(out, change->other_tid, 0);
	}
}

static void write_sample(const struct pdx_event_line *line, struct pdx_out *out)
{
	if (!line->has_trace) {
		write_decimal(out, line->record->period, 10, ' ');
		pdx_out_char(out, ' ');
	}
	pdx_write_plain(out, line->record->event->name);
	pdx_out_string(out, ": ");
	if (!line->has_trace && line->resolved)
		write_place(line->resolved, false, out);
}

/* FROM/TO/PREDICTION/CYCLES, the latest first. */
static void write_branches(struct pdx_cursor branches, struct pdx_out *out)
{
	for (struct pdx_branch_record record; pdx_branch_record_take(&branches, &record);) {
		pdx_out_string(out, " 0x");
		pdx_out_hex(out, record.from);
		pdx_out_string(out, "/0x");
		pdx_out_hex(out, record.to);
		pdx_out_string(out, record.mispredicted ? "/M/" : record.predicted ? "/P/" : "/-/");
		write_decimal(out, record.cycles, 0, ' ');
	}
}

size_t pdx_event_line_write_text(const struct pdx_event_line *line, struct pdx_line_start *start,
				 struct pdx_out *out)
{
	write_start(line, start, out);
	if (line->change)
		write_switch(line->change, out);
	else
		write_sample(line, out);

	size_t trace_at = out->used;

	if (line->branches)
		write_branches(*line->branches, out);
	pdx_out_char(out, '\n');
	for (size_t i = 0; i < line->frame_count; i++) {
		pdx_out_char(out, '\t');
		write_place(line->frames[i].resolved, line->frames[i].returns, out);
		pdx_out_char(out, '\n');
	}
	if (line->cut) {
		pdx_out_string(out, "\t[cut: ");
		pdx_out_string(out, pdx_stack_end_name(line->cut));
		pdx_out_string(out, "]\n");
	}
	if (line->frame_count || line->cut)
		pdx_out_char(out, '\n');
	return trace_at;
}
