/*
 * A profile: how many events fell on each (context, site, stack), with every name resolved.
 *
 * It is plain data that refers to no capture and no binary, so it can be saved, merged and
 * grouped by any key. Its strings are interned in it: equal names have equal pointers.
 * A string that is not known is NULL.
 */
#ifndef PDX_PROFILE_PROFILE_H
#define PDX_PROFILE_PROFILE_H

#include "base/notes.h"
#include "image/image.h"
#include "pt/count.h"
#include "timeline/recording.h"

/* Work that is done only if some view needs it. */
enum pdx_detail {
	PDX_DETAIL_SYMBOL = 1 << 0,
	PDX_DETAIL_INSN = 1 << 1,      /* mnemonic, category, isa, vectors and level */
	PDX_DETAIL_INSN_TEXT = 1 << 2, /* the disassembly */
	PDX_DETAIL_FRAMES = 1 << 3,    /* file, line and the inline chain */
	PDX_DETAIL_STACKS = 1 << 4,
};

/* One event of one capture. */
struct pdx_profile_event {
	const char *capture, *name;
	bool traced; /* it counts instructions from Intel PT, not samples */
};

struct pdx_context {
	const char *comm;
	uint32_t event;
	int32_t pid, tid, cpu; /* or PDX_NO_ID */
};

/* One address in one binary. */
struct pdx_site {
	const char *dso, *build_id;
	uint64_t address;
	bool has_address; /* false if the binary was not found */
	bool kernel;
	uint8_t vectors, level; /* as in struct pdx_insn */
	const char *symbol;
	uint64_t symbol_start;
	const char *insn, *mnemonic, *category, *isa;
	uint32_t first_frame, frame_count; /* the inline chain in `frames`, innermost first */
};

#define PDX_NO_STACK UINT32_MAX

/* A call, and the stack on which it was made. */
struct pdx_stack {
	uint32_t site;
	uint32_t caller; /* an earlier stack, or PDX_NO_STACK */
};

struct pdx_entry {
	uint32_t context, site;
	uint32_t stack; /* the site's callers, or PDX_NO_STACK */
	uint64_t count, weight;
};

/* A zeroed profile is empty. The numbers in one array are indices into the others. */
struct pdx_profile {
	unsigned details; /* the enum pdx_detail that it holds */
	PDX_VEC(struct pdx_profile_event) events;
	PDX_VEC(struct pdx_context) contexts;
	PDX_VEC(struct pdx_site) sites;
	PDX_VEC(struct pdx_frame) frames;
	PDX_VEC(struct pdx_stack) stacks;
	PDX_VEC(struct pdx_entry) entries;
	struct pdx_strings strings;
};

struct pdx_profile_request {
	const struct pdx_filter *filter;
	unsigned details;
	bool all_events; /* else the one that the filter names, or the design's default */
	enum pdx_pt_engine engine;
	unsigned threads;
};

/* Counts a recording into an empty profile, whose order is the same for any number of threads. */
enum pdx_status pdx_profile_build(struct pdx_profile *profile, struct pdx_recording *recording,
				  const struct pdx_profile_request *request, struct pdx_error *err);
void pdx_profile_fini(struct pdx_profile *profile);

#endif
