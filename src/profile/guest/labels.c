#include "profile/guest/labels.h"

#include <inttypes.h>
#include <stdio.h>

#include "output/table.h"

#define NONE "none"
#define ENTRY "(function entry/block)"
#define NO_SOURCE "(source missing)"
#define NO_MNEMONIC "(no mnemonic)"

static const char *const entry_parts[] = {
	[PDX_ENTRY_PROLOGUE] = "prologue",     [PDX_ENTRY_EPILOGUE] = "epilogue",
	[PDX_ENTRY_DISPATCH] = "dispatch",     [PDX_ENTRY_NO_LINE] = "no line",
	[PDX_ENTRY_NO_COMMENT] = "no comment", [PDX_ENTRY_SPECULATED] = "speculated",
};

struct labeller {
	struct pdx_strings *strings;
	bool out_of_memory;
};

static const char *keep_span(struct labeller *labeller, struct pdx_span text)
{
	const char *start = text.start ? text.start : "";
	const char *kept = pdx_intern_bytes(labeller->strings, start,
					    text.start ? strnlen(start, pdx_span_length(text)) : 0);

	labeller->out_of_memory |= !kept;
	return kept ? kept : "";
}

static const char *keep(struct labeller *labeller, const char *text)
{
	return keep_span(labeller, (struct pdx_span){ text, text + strlen(text) });
}

static const char *keep_function(struct labeller *labeller, const struct pdx_frame *frame)
{
	return keep(labeller, frame->function ? frame->function : PDX_UNKNOWN);
}

static void label_instruction(struct labeller *labeller, const struct pdx_guest *guest,
			      const struct pdx_guest_location *location,
			      struct pdx_guest_place *place)
{
	const char *mnemonic = keep_span(labeller, location->mnemonic);
	const char *operands = keep_span(labeller, location->operands);
	char text[PDX_LONGEST_MATCHED_LINE], other[PDX_KIND_SIZE];

	if (!mnemonic[0]) {
		place->kind = place->mnemonic = keep(labeller, NO_MNEMONIC);
		return;
	}
	snprintf(text, sizeof(text), "%s%s%s", mnemonic, operands[0] ? " " : "", operands);
	place->mnemonic = mnemonic;
	place->instruction = keep(labeller, text);
	place->kind = keep(labeller, pdx_guest_kind(guest, mnemonic, operands, other));
}

static void label_location(struct labeller *labeller, const struct pdx_guest *guest,
			   const struct pdx_guest_location *location, struct pdx_guest_place *place)
{
	char address[32];

	if (location->kind == PDX_GUEST_INSTRUCTION)
		label_instruction(labeller, guest, location, place);
	else
		place->kind = place->mnemonic =
			keep(labeller, location->kind == PDX_GUEST_PAST_END ? NO_SOURCE : ENTRY);
	if (location->kind == PDX_GUEST_ENTRY) {
		place->entry_part = keep(labeller, entry_parts[location->part]);
		place->address = keep(labeller, NONE);
	}
	if (location->has_address) {
		snprintf(address, sizeof(address), "0x%08" PRIx64, location->address);
		place->address = keep(labeller, address);
		place->has_address = true;
	}
}

struct pdx_guest_place *pdx_label_lifted(struct pdx_profile *profile,
					 const struct pdx_lifter *lifter,
					 const struct pdx_attribution *attribution)
{
	struct labeller labeller = { .strings = &profile->strings };
	struct pdx_guest_place *place = pdx_arena_new(&profile->arena, struct pdx_guest_place);
	struct pdx_span function = attribution->location.function;

	if (!place)
		return NULL;
	place->lifted = true;
	place->depth = attribution->depth;
	place->shard = keep(&labeller, pdx_base_name(attribution->file->key));
	place->function = pdx_span_length(function) ? keep_span(&labeller, function)
						    : keep_function(&labeller, attribution->frame);
	if (attribution->helper)
		place->helper = keep_function(&labeller, attribution->helper);
	label_location(&labeller, &lifter->guest, &attribution->location, place);
	return labeller.out_of_memory ? NULL : place;
}

struct pdx_guest_place *pdx_label_outside(struct pdx_profile *profile)
{
	struct pdx_guest_place *place = pdx_arena_new(&profile->arena, struct pdx_guest_place);
	const char *none = pdx_intern(&profile->strings, NONE);

	if (!place || !none)
		return NULL;
	place->address = place->mnemonic = place->kind = place->function = none;
	return place;
}
