/*
 * Code that the kernel rewrote while it was recorded. Each state of a rewritten page is an image of
 * its own, made when it is hit; every other page stays with the kernel's one image.
 */
#include "arch/insn.h"
#include "base/bisect.h"
#include "locate/lookup.h"

/* A page's image reaches far enough into the next for an instruction that straddles them. */
enum { PAGE = 4096, SPAN = PAGE + PDX_INSN_MAX_LENGTH, PAGES_LOOKED_AROUND = 256 };

struct poked_page {
	uint64_t key;			     /* its address */
	PDX_VEC(struct pdx_text_poke) pokes; /* in time order */
};

struct pdx_poke_index {
	struct pdx_map pages;
	size_t indexed;
};

struct patched_image {
	struct pdx_image image;
	struct pdx_image *base;
	uint64_t address;
	uint8_t bytes[SPAN];
	bool known[SPAN];
};

static const uint8_t *patched_code(struct pdx_image *image, uint64_t address, size_t *size)
{
	struct patched_image *self = (struct patched_image *)image;
	uint64_t at = address - self->address;

	if (at >= SPAN)
		return pdx_image_code(self->base, address, size);

	const bool *gap = memchr(self->known + at, false, SPAN - at);

	*size = (gap ? (size_t)(gap - self->known) : SPAN) - at;
	return *size ? self->bytes + at : NULL;
}

static struct pdx_image *base_of(struct pdx_image *image)
{
	return ((struct patched_image *)image)->base;
}

static bool patched_symbol(struct pdx_image *image, uint64_t address, struct pdx_symbol *symbol)
{
	return pdx_image_symbol(base_of(image), address, symbol);
}

static size_t patched_frames(struct pdx_image *image, uint64_t address, struct pdx_frame *frames)
{
	return pdx_image_frames(base_of(image), address, frames);
}

static const char *patched_debug_problem(struct pdx_image *image)
{
	return pdx_image_debug_problem(base_of(image));
}

static void patched_free(struct pdx_image *image)
{
	free(image);
}

/* Without bytes, the range becomes unknown. */
static void overwrite(struct patched_image *self, uint64_t address, const uint8_t *bytes,
		      size_t size)
{
	for (size_t i = 0; i < size; i++) {
		uint64_t at = address + i - self->address;

		if (at < SPAN) {
			self->bytes[at] = bytes ? bytes[i] : 0;
			self->known[at] = bytes;
		}
	}
}

static void copy_base(struct patched_image *self)
{
	for (size_t at = 0, size; at < SPAN; at += size) {
		const uint8_t *bytes = pdx_image_code(self->base, self->address + at, &size);

		size = bytes ? PDX_MIN(size, SPAN - at) : 1;
		overwrite(self, self->address + at, bytes, size);
	}
}

/* The page after its first `applied` pokes. */
static struct pdx_image *patched_image_new(const struct pdx_lookup *lookup,
					   const struct poked_page *page, size_t applied)
{
	static const struct pdx_image_kind kind = {
		.code = patched_code,
		.symbol = patched_symbol,
		.frames = patched_frames,
		.debug_problem = patched_debug_problem,
		.free = patched_free,
	};
	struct patched_image *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->base = lookup->binary.image;
	self->image = (struct pdx_image){ .kind = &kind, .bits = self->base->bits };
	self->address = page->key - lookup->bias;
	copy_base(self);
	/* kcore may have been read after the later pokes, so undo those first. */
	for (size_t i = page->pokes.count; i-- > applied;) {
		const struct pdx_text_poke *poke = &page->pokes.items[i];

		if (!poke->old_size)
			overwrite(self, poke->address - lookup->bias, NULL, poke->new_size);
		overwrite(self, poke->address - lookup->bias, poke->old_bytes, poke->old_size);
	}
	for (size_t i = 0; i < applied; i++) {
		const struct pdx_text_poke *poke = &page->pokes.items[i];

		if (!poke->new_size)
			overwrite(self, poke->address - lookup->bias, NULL, poke->old_size);
		overwrite(self, poke->address - lookup->bias, poke->new_bytes, poke->new_size);
	}
	return &self->image;
}

static bool index_pokes(struct pdx_poke_index *index, const struct pdx_machine *machine)
{
	for (; index->indexed < pdx_machine_text_poke_count(machine); index->indexed++) {
		const struct pdx_text_poke *poke =
			pdx_machine_text_poke_at(machine, index->indexed);
		uint64_t first = (poke->address - (SPAN - PAGE)) / PAGE * PAGE;
		uint64_t length = poke->address - first + PDX_MAX(poke->old_size, poke->new_size);

		for (uint64_t into = 0; into < length; into += PAGE) {
			struct poked_page *page =
				pdx_map_insert(&index->pages, &(uint64_t){ first + into }, NULL);

			if (!page || !pdx_vec_push(&page->pokes, *poke))
				return false;
		}
	}
	return true;
}

/* How many bytes of untouched pages lie next to a page, in one direction. */
static uint64_t untouched(const struct pdx_poke_index *index, uint64_t page, int64_t step)
{
	uint64_t pages = 0;

	for (; pages < PAGES_LOOKED_AROUND; pages++) {
		page += (uint64_t)step;
		if (pdx_map_find(&index->pages, &page))
			break;
	}
	return pages * PAGE;
}

static size_t pokes_until(const struct poked_page *page, uint64_t time)
{
	return pdx_bisect(i, 0, page->pokes.count, page->pokes.items[i].time <= time);
}

static struct pdx_poke_index *current_index(struct pdx_resolver *resolver)
{
	if (!pdx_machine_text_poke_count(resolver->machine))
		return NULL;
	if (!resolver->poke_index) {
		resolver->poke_index =
			pdx_resolver_allocate(resolver, sizeof(struct pdx_poke_index));
		if (!resolver->poke_index)
			return NULL;
		resolver->poke_index->pages = PDX_MAP(struct poked_page);
	}
	resolver->out_of_memory |= !index_pokes(resolver->poke_index, resolver->machine);
	return resolver->poke_index;
}

void pdx_poked_region(struct pdx_lookup *lookup, uint64_t address, uint64_t time,
		      struct pdx_region *region)
{
	const struct pdx_poke_index *index = current_index(lookup->resolver);

	if (!index)
		return;

	uint64_t start = address / PAGE * PAGE;
	const struct poked_page *page = pdx_map_find(&index->pages, &start);
	uint64_t before = page ? 0 : untouched(index, start, -PAGE);
	uint64_t after = PAGE + (page ? 0 : untouched(index, start, PAGE));
	size_t applied = page ? pokes_until(page, time) : 0;

	pdx_region_narrow(
		region, start - PDX_MIN(before, start), start + PDX_MIN(after, UINT64_MAX - start),
		applied ? page->pokes.items[applied - 1].time : 0,
		page && applied < page->pokes.count ? page->pokes.items[applied].time : UINT64_MAX);
	if (!page)
		return;

	bool added;
	struct pdx_lookup *state = pdx_lookup_variant(lookup, start, applied, &added);

	if (!state)
		return;
	if (added) {
		state->binary.image = pdx_resolver_own(lookup->resolver,
						       patched_image_new(lookup, page, applied));
		state->kcore.size = 0; /* the parent lists it */
		state->binary.has_code = true;
		if (state->binary.state == PDX_BINARY_VERIFIED)
			state->binary.problem = state->binary.remedy = NULL;
	}
	region->binary = &state->binary;
}

void pdx_poke_index_free(struct pdx_poke_index *index)
{
	if (!index)
		return;
	pdx_map_each (struct poked_page, page, &index->pages)
		pdx_vec_fini(&page->pokes);
	pdx_map_fini(&index->pages);
}
