/* The sections that say how far floating-point arithmetic is vectorised, and where it is not. */
#include "analysis/loops/loops.h"
#include "analysis/overview/parts.h"
#include "arch/insn.h"
#include "output/real.h"
#include "profile/build/site_loops.h"

/* A smaller share of the profile is not worth a reader's time, or a search for loops. */
static const double NOTABLE_SHARE = 0.005;

struct arithmetic {
	struct pdx_amount by_form[PDX_SIMD_PACKED + 1], packed_integers;
	struct pdx_amount by_kind[PDX_SIMD_PACKED + 1][PDX_WIDTHS][PDX_ELEMENTS];
	uint64_t flops;
	bool scalable; /* so flops are only the least that there can have been */
};

struct kind {
	unsigned form, width, element;
	struct pdx_amount amount;
};

static void add_arithmetic(struct arithmetic *sums, const struct pdx_site *site,
			   struct pdx_amount amount)
{
	struct pdx_simd simd = site->simd;
	unsigned width = pdx_width_of(site->vectors);

	if (simd.form == PDX_SIMD_PACKED && simd.element && simd.element < PDX_ELEMENT_F16)
		pdx_amount_add(&sums->packed_integers, amount);
	if (!simd.flops)
		return;
	pdx_amount_add(&sums->by_form[simd.form], amount);
	pdx_amount_add(&sums->by_kind[simd.form][width][simd.element], amount);
	sums->scalable |= site->vectors & PDX_VECTORS_SCALABLE;
	sums->flops = pdx_saturating_add(sums->flops, amount.count * simd.flops);
}

static int compare_kinds(const void *left, const void *right)
{
	const struct kind *a = left, *b = right;
	int order = pdx_compare_amounts(a->amount, b->amount);

	return order ? order : memcmp(a, b, 3 * sizeof(unsigned));
}

static enum pdx_status fill_kinds(const struct arithmetic *sums, struct pdx_amount all,
				  struct pdx_section *section, struct pdx_error *err)
{
	static const struct pdx_column columns[] = {
		{ .name = "simd" },  { .name = "width" },  { .name = "element" },
		{ .name = "count" }, { .name = "weight" }, { .name = "share" },
	};
	struct kind kinds[sizeof(sums->by_kind) / sizeof(struct pdx_amount)];

	for (unsigned form = PDX_SIMD_SCALAR; form <= PDX_SIMD_PACKED; form++)
		for (unsigned width = 0; width < PDX_WIDTHS; width++)
			for (unsigned element = 0; element < PDX_ELEMENTS; element++)
				if (sums->by_kind[form][width][element].count)
					kinds[section->row_count++] = (struct kind){
						form, width, element,
						sums->by_kind[form][width][element]
					};
	qsort(kinds, section->row_count, sizeof(*kinds), compare_kinds);
	PDX_TRY(pdx_table_add_columns(&section->table, columns, PDX_COUNT(columns), err));
	for (const struct kind *kind = kinds; kind < kinds + section->row_count; kind++) {
		const struct pdx_cell cells[] = {
			PDX_TEXT_CELL(pdx_simd_name(kind->form)),
			PDX_TEXT_CELL(pdx_width_name(kind->width)),
			PDX_TEXT_CELL(pdx_element_name(kind->element)),
			PDX_COUNT_CELL(kind->amount.count),
			PDX_COUNT_CELL(kind->amount.weight),
			PDX_SHARE_CELL(pdx_amount_share(kind->amount, all)),
		};

		PDX_TRY(pdx_table_add_row(&section->table, cells, err));
	}
	return PDX_OK;
}

/* NULL without a time. An operation in a nanosecond is a GFLOP/s. */
static const char *rate(struct pdx_overview_builder *b, uint64_t flops, uint64_t nanoseconds,
			const char *of_what)
{
	char text[PDX_NUMBER_SIZE];

	*pdx_put_fixed(text, pdx_share(flops, nanoseconds), 3) = '\0';
	return nanoseconds ? pdx_overview_text(b, "%s GFLOP/s %s", text, of_what) : NULL;
}

/* Counts of a whole trace are executions, and its span is the time that they took. */
static const char *describe_rate(struct pdx_overview_builder *b, const struct arithmetic *sums)
{
	uint64_t flops = sums->flops;

	if (!b->event->traced)
		return "";

	const char *overall =
		rate(b, flops, b->filtered ? 0 : pdx_overview_duration(b), "over the recording");
	const char *running = rate(b, flops, b->cpu_time, "while on a CPU");

	pdx_overview_fact(b, "flops", PDX_COUNT_CELL(flops));
	if (running)
		pdx_overview_fact(b, "gflops", PDX_REAL_CELL(pdx_share(flops, b->cpu_time)));
	return pdx_overview_text(
		b, " That is %s%s%s%s%s%s.", pdx_overview_counted(b, flops, "operation"),
		overall || running ? ", or " : "", overall ? overall : "",
		overall && running ? " and " : "", running ? running : "",
		sums->scalable ? ", if scalable vectors had 128 bits, and more if they were wider"
			       : "");
}

static enum pdx_status add_kinds(struct pdx_overview_builder *b, const struct arithmetic *sums,
				 struct pdx_error *err)
{
	struct pdx_amount packed = sums->by_form[PDX_SIMD_PACKED], all = packed;

	pdx_amount_add(&all, sums->by_form[PDX_SIMD_SCALAR]);
	if (!all.count && !sums->packed_integers.count)
		return PDX_OK;

	struct pdx_section *section = pdx_overview_section(
		b, &(struct pdx_section){ .name = "arithmetic",
					  .title = "Vectorisation",
					  .command = "pdx mix --by simd,width,element",
					  .brief_rows = 4 });

	if (!section)
		return pdx_fail_memory(err);
	section->summary =
		!all.count
			? "No floating-point arithmetic was seen."
			: pdx_overview_text(
				  b, "Floating-point arithmetic has %s, and %s of it is packed.%s",
				  pdx_overview_share(b, all),
				  PDX_PERCENT(pdx_in_basis(&b->basis, packed),
					      pdx_in_basis(&b->basis, all)),
				  describe_rate(b, sums));
	if (sums->packed_integers.count)
		section->summary =
			pdx_overview_text(b, "%s Packed integers have %s.", section->summary,
					  pdx_overview_share(b, sums->packed_integers));
	if (pdx_amount_share(all, b->total) >= NOTABLE_SHARE)
		section->brief_columns = "share,simd,width,element";
	return fill_kinds(sums, all, section, err);
}

/* Only hot functions with scalar arithmetic are searched. */
static enum pdx_status find_loops(struct pdx_overview_builder *b, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_groups_fini) struct pdx_groups functions = { 0 };
	struct pdx_profile *profile = &b->request->query->profile;

	PDX_TRY(pdx_profile_group_by(profile, "dso,function,simd", &functions, err));
	pdx_vec_each (row, &functions.rows)
		if (profile->sites.items[row->site].simd.form == PDX_SIMD_SCALAR &&
		    pdx_amount_share(row->amount, b->total) >= NOTABLE_SHARE)
			PDX_TRY(pdx_profile_find_loops_at(profile, b->recording->resolver,
							  row->site, err));
	return PDX_OK;
}

static int compare_own_shares(const void *left, const void *right)
{
	const struct pdx_hot_loop *a = *(const struct pdx_hot_loop *const *)left;
	const struct pdx_hot_loop *b = *(const struct pdx_hot_loop *const *)right;
	int order = pdx_compare_amounts(a->self, b->self);

	return order ? order : PDX_COMPARE(a, b);
}

static enum pdx_status add_scalar_loops(struct pdx_overview_builder *b, struct pdx_error *err)
{
	static const struct pdx_section scalar_loops = {
		.name = "scalar_loops",
		.title = "Hot loops of scalar floating-point arithmetic",
		.command = "pdx loops",
		.brief_columns = "self_share,element,file,line,symbol",
		.brief_rows = 4,
	};
	PDX_CLEANUP(pdx_hot_loops_fini) struct pdx_hot_loops loops = { 0 };
	size_t kept = 0;

	PDX_TRY(find_loops(b, err));
	PDX_TRY(pdx_hot_loops_count(&loops, b->profile, err));
	pdx_vec_each (row, &loops.rows)
		if ((*row)->loop->simd.flops && (*row)->loop->simd.form == PDX_SIMD_SCALAR &&
		    pdx_amount_share((*row)->self, b->total) >= NOTABLE_SHARE)
			loops.rows.items[kept++] = *row;
	if (!(loops.rows.count = kept))
		return PDX_OK;
	pdx_vec_sort(&loops.rows, compare_own_shares);

	struct pdx_section *section = pdx_overview_section(b, &scalar_loops);

	if (!section)
		return pdx_fail_memory(err);
	section->row_count = kept;
	return pdx_hot_loops_table(&loops, pdx_overview_rows(b, section), &section->table, err);
}

enum pdx_status pdx_overview_add_vectors(struct pdx_overview_builder *b, struct pdx_error *err)
{
	struct arithmetic sums = { 0 };

	pdx_vec_each (entry, &b->profile->entries)
		add_arithmetic(&sums, &b->profile->sites.items[entry->site],
			       pdx_entry_amount(entry));
	PDX_TRY(add_kinds(b, &sums, err));
	return b->recording && sums.by_form[PDX_SIMD_SCALAR].count ? add_scalar_loops(b, err)
								   : PDX_OK;
}
