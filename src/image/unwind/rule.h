/* How to get from a frame that is at one address to its caller's. Plain data, for any thread. */
#ifndef PDX_IMAGE_UNWIND_RULE_H
#define PDX_IMAGE_UNWIND_RULE_H

#include <elfutils/libdw.h>

#include "arch/registers.h"

enum pdx_rule_kind {
	PDX_RULE_EXACT,		/* the CFA and the saved registers are known */
	PDX_RULE_FIRST,		/* a thread's first function, which has no caller */
	PDX_RULE_FRAME_POINTER, /* no table, but the function has set its frame pointer */
	PDX_RULE_FRAMELESS,	/* no table, and it has not */
	PDX_RULE_UNKNOWN,	/* no table, and no code to tell by */
	PDX_RULE_NO_BINARY,
};

enum pdx_location_kind {
	PDX_LOCATION_AT_CFA,   /* in memory, at CFA + offset */
	PDX_LOCATION_CFA,      /* the value is CFA + offset */
	PDX_LOCATION_REGISTER, /* the value is that of the register `base` + offset */
	PDX_LOCATION_EXPRESSION,
};

/* Where a value of the caller's is. The CFA is its stack pointer at the call. */
struct pdx_saved_value {
	uint8_t kind, target, base;
	int32_t offset; /* or the number of operations */
	const Dwarf_Op *operations;
};

struct pdx_unwind_rule {
	enum pdx_rule_kind kind;
	bool in_table;		  /* and not in a PLT */
	bool keeps_frame_pointer; /* here, it points to the caller's and the return address */
	bool returns_from_signal; /* the caller was interrupted, and made no call */
	bool sets_sp;		  /* to something other than the CFA */
	bool finds_return;	  /* the return address is among the saved registers */
	uint8_t count;
	uint16_t plain_size;  /* if not 0, every saved register lies within this below the CFA */
	int32_t frame_record; /* if the frame pointer is saved at an offset from the CFA, that */
	union {
		struct pdx_saved_value cfa;
		uint64_t function; /* PDX_RULE_FRAMELESS: its start */
	};
	struct pdx_saved_value saved[]; /* any other register keeps its value */
};

#endif
