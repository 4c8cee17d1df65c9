#include "listing/pt/words.h"

#include <stdio.h>

#include "pt/packet/clock.h"

static const char *branch_name(const struct pdx_pt_event *event)
{
	static const char *const names[] = {
		[PDX_INSN_NO_BRANCH] = "",	   [PDX_INSN_JUMP] = "jmp",
		[PDX_INSN_CALL] = "call",	   [PDX_INSN_CONDITIONAL] = "jcc",
		[PDX_INSN_RETURN] = "return",	   [PDX_INSN_INDIRECT_JUMP] = "jmp",
		[PDX_INSN_INDIRECT_CALL] = "call", [PDX_INSN_FAR_JUMP] = "jmp",
		[PDX_INSN_FAR_CALL] = "call",	   [PDX_INSN_FAR_RETURN] = "return",
		[PDX_INSN_INTERRUPT] = "int",	   [PDX_INSN_IRET] = "iret",
		[PDX_INSN_SYSCALL] = "syscall",	   [PDX_INSN_SYSRET] = "sysret",
		[PDX_INSN_VMENTRY] = "vmentry",
	};

	if (event->flags & PDX_PT_ABORT)
		return "tx abrt";
	if (event->flags & PDX_PT_VMEXIT)
		return "vmexit";
	if (event->flags & PDX_PT_ASYNC)
		return event->flags & PDX_PT_TRACE_END ? "async" : "hw int";
	return event->flags & PDX_PT_TRACE_BEGIN ? "jmp" : names[event->branch];
}

static bool has_flags(const struct pdx_pt_event *event)
{
	return event->kind == PDX_PT_EVENT_BRANCH || event->kind == PDX_PT_EVENT_IFLAG ||
	       (event->ip && event->kind != PDX_PT_EVENT_PSB && event->kind != PDX_PT_EVENT_ERROR);
}

const char *pdx_pt_flags_text(const struct pdx_pt_event *event, char text[PDX_PT_FLAGS_SIZE])
{
	char *end = text;

	*end = '\0';
	if (!has_flags(event))
		return text;
	if (event->flags & (PDX_PT_TRACE_BEGIN | PDX_PT_TRACE_END))
		end = stpcpy(end, event->flags & PDX_PT_TRACE_BEGIN ? "tr strt " : "tr end  ");
	stpcpy(end, branch_name(event));
	return text;
}

const char *pdx_pt_marks_text(const struct pdx_pt_event *event, char text[PDX_PT_MARKS_SIZE])
{
	unsigned flags = has_flags(event) ? event->flags : 0;
	char *end = text + 1;

	text[0] = '(';
	if (flags & PDX_PT_IN_TRANSACTION)
		*end++ = 'x';
	if (flags & PDX_PT_INTERRUPTS_OFF)
		*end++ = 'D';
	if (flags & PDX_PT_INTERRUPTS_TOGGLE)
		*end++ = 't';
	if (end == text + 1)
		text[0] = '\0';
	else
		stpcpy(end, ")");
	return text;
}

const char *pdx_pt_error_text(const struct pdx_item *item)
{
	if (item->kind == PDX_ITEM_LOSS)
		return "trace data was lost, because its buffer was full";
	return pdx_pt_trouble_text(item->event);
}

const char *pdx_pt_cfe_name(unsigned type)
{
	static const char *const names[] = {
		[1] = "INTR",	     [2] = "IRET",	[3] = "SMI",	 [4] = "RSM",
		[5] = "SIPI",	     [6] = "INIT",	[7] = "VMENTRY", [8] = "VMEXIT",
		[9] = "VMEXIT_INTR", [10] = "SHUTDOWN", [12] = "UINT",	 [13] = "UIRET",
	};

	return type < PDX_COUNT(names) ? names[type] : NULL;
}

const char *pdx_pt_evd_name(unsigned type)
{
	static const char *const names[] = { [1] = "PFA", [2] = "VMXQ", [3] = "VMXR" };

	return type < PDX_COUNT(names) ? names[type] : NULL;
}

struct pdx_pt_speed pdx_pt_speed(const struct pdx_pt_config *config, uint64_t ratio)
{
	uint64_t base = config->max_non_turbo_ratio;

	if (!base)
		return (struct pdx_pt_speed){ 0 };

	/* The TSC runs at the highest ratio without turbo. */
	uint64_t bus_kilohertz = pdx_pt_ticks(config, 1000000000) / base / 1000;

	return (struct pdx_pt_speed){ (ratio * bus_kilohertz + 500) / 1000,
				      (ratio * 1000 / base + 5) / 10 };
}

struct pdx_pt_power pdx_pt_power(uint64_t payload)
{
	return (struct pdx_pt_power){
		.hints = payload & 0xff,
		.extensions = payload >> 32 & 3,
		.by_hardware = payload >> 7 & 1,
		.cstate = payload >> 12 & 15,
		.sub_cstate = payload >> 8 & 15,
		.deepest_cstate = payload & 15,
		.last_cstate = payload >> 4 & 15,
		.wake_reason = payload >> 8 & 15,
	};
}

const char *pdx_pt_payload_text(uint64_t payload, char text[9])
{
	size_t length = 0;

	for (; (uint8_t)payload >= ' ' && (uint8_t)payload <= '~'; payload >>= 8)
		text[length++] = (char)payload;
	text[payload ? 0 : length] = '\0';
	return text;
}

bool pdx_pt_disassemble(const struct pdx_resolved_address *resolved, unsigned bits,
			enum pdx_syntax syntax, struct pdx_pt_disassembly *disassembly)
{
	struct pdx_image *image = resolved->binary ? resolved->binary->image : NULL;
	struct pdx_branch_insn insn;
	size_t size = 0;

	if (!image || !pdx_bits_are_x86(pdx_image_bits(image)))
		return false;
	if (!bits)
		bits = pdx_image_bits(image);
	disassembly->bytes = pdx_image_code(image, resolved->address, &size);
	if (!disassembly->bytes || !size ||
	    !pdx_branch_decode(disassembly->bytes, size, bits, &insn))
		return false;
	disassembly->length = insn.length;
	if (bits == 16 || !pdx_insn_format(NULL, disassembly->bytes, size, bits, resolved->ip,
					   syntax, disassembly->text))
		stpcpy(disassembly->text, PDX_UNKNOWN);
	return true;
}

const char *pdx_pt_thread_name(const struct pdx_task *task, char text[PDX_NUMBER_SIZE])
{
	const char *name = pdx_task_comm(task, text);

	return name ? name : "Unknown";
}
