/* The words for a trace's events, which text and JSON share. */
#ifndef PDX_LISTING_PT_WORDS_H
#define PDX_LISTING_PT_WORDS_H

#include "arch/insn.h"
#include "recording/timeline.h"

enum { PDX_PT_FLAGS_SIZE = 24, PDX_PT_MARKS_SIZE = 8 };

/* Such as "call" or "tr end  syscall"; empty if the event is at no branch. Returns text. */
const char *pdx_pt_flags_text(const struct pdx_pt_event *event, char text[PDX_PT_FLAGS_SIZE]);

/* Such as "(xDt)", or empty. Returns text. */
const char *pdx_pt_marks_text(const struct pdx_pt_event *event, char text[PDX_PT_MARKS_SIZE]);

/* Of an error event, or of a loss. */
const char *pdx_pt_error_text(const struct pdx_item *item);

/* NULL for a type that has no name. */
const char *pdx_pt_cfe_name(unsigned type);
const char *pdx_pt_evd_name(unsigned type);

struct pdx_pt_speed {
	uint64_t megahertz, percent; /* of the highest ratio without turbo; 0 if that is unknown */
};
struct pdx_pt_speed pdx_pt_speed(const struct pdx_pt_config *config, uint64_t ratio);

/* The payload of a power packet, read as each kind would be. */
struct pdx_pt_power {
	unsigned hints, extensions; /* MWAIT */
	bool by_hardware;	    /* PWRE */
	unsigned cstate, sub_cstate;
	unsigned deepest_cstate, last_cstate, wake_reason; /* PWRX */
};
struct pdx_pt_power pdx_pt_power(uint64_t payload);

/* A ptwrite's bytes if they are printable ASCII, less trailing NULs; else empty. Returns text. */
const char *pdx_pt_payload_text(uint64_t payload, char text[9]);

struct pdx_pt_disassembly {
	const uint8_t *bytes;
	size_t length;
	char text[PDX_INSN_TEXT_SIZE];
};

/* False if the address has no instruction. bits is 0 for the binary's own mode. */
bool pdx_pt_disassemble(const struct pdx_resolved_address *resolved, unsigned bits,
			enum pdx_syntax syntax, struct pdx_pt_disassembly *disassembly);

/* As pdx_task_comm(), with perf's name for a thread that is not known. */
const char *pdx_pt_thread_name(const struct pdx_task *task, char text[PDX_NUMBER_SIZE]);

#endif
