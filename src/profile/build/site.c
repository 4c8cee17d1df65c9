#include "profile/build/site.h"

#include "arch/insn.h"
#include "image/demangle.h"
#include "profile/build/site_nameless.h"

static enum pdx_status enter_binary(struct pdx_site_namer *namer, const struct pdx_binary *binary,
				    struct pdx_error *err)
{
	struct pdx_strings *strings = &namer->profile->strings;

	if (binary == namer->binary)
		return PDX_OK;
	namer->binary = binary;
	namer->swept_from = namer->swept_to = 0;
	PDX_TRY(pdx_intern_known(strings, binary->path, &namer->dso, err));
	return pdx_intern_known(strings, binary->build_id, &namer->build_id, err);
}

static enum pdx_status name_symbol(struct pdx_site_namer *namer, struct pdx_site *site,
				   struct pdx_error *err)
{
	struct pdx_symbol symbol;

	if (!pdx_image_symbol(namer->binary->image, site->address, &symbol))
		return PDX_OK;
	if (symbol.name != namer->symbol_name) {
		PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
		const char *signature = symbol.mangled && namer->details & PDX_DETAIL_FUNCTION
						? pdx_demangle_signature(&arena, symbol.mangled)
						: symbol.name;

		if (!signature)
			return pdx_fail_memory(err);
		PDX_TRY(pdx_intern_known(&namer->profile->strings, symbol.name, &namer->symbol,
					 err));
		PDX_TRY(pdx_intern_known(&namer->profile->strings, signature, &namer->function,
					 err));
	}
	namer->symbol_name = symbol.name;
	site->symbol = namer->symbol;
	site->function = namer->function == namer->symbol ? NULL : namer->function;
	site->symbol_start = symbol.start;
	return PDX_OK;
}

static bool decode(struct pdx_image *image, uint64_t address, unsigned bits, struct pdx_insn *insn)
{
	size_t size = 0;
	const uint8_t *code = bits ? pdx_image_code(image, address, &size) : NULL;

	return code && pdx_insn_decode(code, size, bits, insn);
}

/*
 * Moves a site from the last byte of a call to its first. x86 cannot be read backwards, so this
 * sweeps the function from its start, or from the call found before.
 */
static bool find_call_start(struct pdx_site_namer *namer, struct pdx_site *site)
{
	struct pdx_image *image = namer->binary->image;
	struct pdx_symbol function;
	struct pdx_insn insn;

	if (!pdx_image_symbol(image, site->address, &function))
		return false;
	if (namer->swept_from != function.start || namer->swept_to > site->address)
		namer->swept_from = namer->swept_to = function.start;
	for (; decode(image, namer->swept_to, site->bits, &insn); namer->swept_to += insn.length) {
		uint64_t distance = site->address - namer->swept_to;

		if (distance >= insn.length)
			continue;
		if (distance + 1 != insn.length)
			return false;
		site->address = namer->swept_to;
		return true;
	}
	return false;
}

static enum pdx_status disassemble(struct pdx_site_namer *namer, struct pdx_site *site,
				   struct pdx_error *err)
{
	size_t size = 0;
	const uint8_t *code = pdx_image_code(namer->binary->image, site->address, &size);
	char text[PDX_INSN_TEXT_SIZE];

	if (!code || !site->bits ||
	    !pdx_insn_format(code, size, site->bits, site->address, PDX_SYNTAX_INTEL, text))
		return PDX_OK;
	return pdx_intern_known(&namer->profile->strings, text, &site->insn, err);
}

static enum pdx_status name_frames(struct pdx_site_namer *namer, struct pdx_site *site,
				   struct pdx_error *err)
{
	struct pdx_profile *profile = namer->profile;
	struct pdx_frame frames[PDX_MOST_FRAMES];

	if (profile->frames.count > UINT32_MAX - PDX_MOST_FRAMES)
		return pdx_fail_memory(err);
	site->first_frame = (uint32_t)profile->frames.count;
	site->frame_count = (uint32_t)pdx_image_frames(namer->binary->image, site->address, frames);
	for (struct pdx_frame *frame = frames; frame < frames + site->frame_count; frame++) {
		PDX_TRY(pdx_intern_known(&profile->strings, frame->function, &frame->function,
					 err));
		PDX_TRY(pdx_intern_known(&profile->strings, frame->file, &frame->file, err));
		if (!pdx_vec_push(&profile->frames, *frame))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

static enum pdx_status name_from_image(struct pdx_site_namer *namer, struct pdx_image_address at,
				       struct pdx_site *site, struct pdx_error *err)
{
	const unsigned need_start = PDX_DETAIL_ADDRESS | PDX_DETAIL_INSN | PDX_DETAIL_INSN_TEXT;
	unsigned details = namer->details;

	site->has_address = true;
	site->bits = (uint8_t)(at.bits ? at.bits : pdx_image_bits(namer->binary->image));
	if (at.ends_call && details & need_start && !find_call_start(namer, site))
		site->bits = 0;
	if (details & PDX_DETAIL_SYMBOL)
		PDX_TRY(name_symbol(namer, site, err));
	if (details & PDX_DETAIL_INSN_TEXT)
		PDX_TRY(disassemble(namer, site, err));
	return details & PDX_DETAIL_FRAMES ? name_frames(namer, site, err) : PDX_OK;
}

enum pdx_status pdx_site_add(struct pdx_site_namer *namer, const struct pdx_binary *binary,
			     struct pdx_image_address at, struct pdx_error *err)
{
	struct pdx_profile *profile = namer->profile;
	struct pdx_site site = { .address = at.address, .binary = at.binary };

	if (binary) {
		PDX_TRY(enter_binary(namer, binary, err));
		site.dso = namer->dso;
		site.build_id = namer->build_id;
		site.kernel = binary->kernel;
		if (binary->image)
			PDX_TRY(name_from_image(namer, at, &site, err));
		if (!site.symbol && site.dso && namer->details & PDX_DETAIL_FUNCTION)
			PDX_TRY(pdx_site_name_nameless(
				&site, profile->sites.count ? pdx_vec_last(&profile->sites) : NULL,
				binary->image, &profile->strings, err));
	}
	return pdx_vec_push(&profile->sites, site) ? PDX_OK : pdx_fail_memory(err);
}
