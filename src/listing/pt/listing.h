/* The listing of an Intel PT trace: formats/pt-listing.md describes its lines. */
#ifndef PDX_LISTING_PT_LISTING_H
#define PDX_LISTING_PT_LISTING_H

#include "arch/insn.h"
#include "base/out.h"
#include "locate/source.h"
#include "recording/timeline.h"

enum pdx_pt_view { PDX_PT_VIEW_EVENTS, PDX_PT_VIEW_INSNS, PDX_PT_VIEW_SOURCE, PDX_PT_VIEW_CALLS };

struct pdx_pt_listing {
	const struct pdx_filter *filter;
	struct pdx_itrace itrace;
	enum pdx_pt_view view;
	enum pdx_syntax syntax;
	bool json;
	bool all_switches;
	unsigned interleave;	     /* 0 for none */
	struct pdx_sources *sources; /* for PDX_PT_VIEW_SOURCE */
};

/* Stops early, with PDX_OK, once `out` has failed. */
enum pdx_status pdx_write_pt_listing(struct pdx_out *out, struct pdx_recording *recording,
				     const struct pdx_pt_listing *listing, struct pdx_error *err);

/* The packets of the streams that the filter's CPUs and threads select. */
enum pdx_status pdx_write_pt_packets(struct pdx_out *out, struct pdx_recording *recording,
				     const struct pdx_pt_listing *listing, struct pdx_error *err);

#endif
