#include "output/flame.h"

#include "support/run.h"

/* Each letter is a frame. */
static void add(struct pdx_flame *flame, const char *letters, uint64_t count)
{
	uint32_t frame = PDX_FLAME_ROOT;
	struct pdx_error err;

	for (; *letters; letters++)
		if (pdx_flame_enter(flame, &frame, (char[]){ *letters, 0 }, &err) != PDX_OK)
			cr_assert_fail("%s", err.message);
	if (pdx_flame_add(flame, frame, count, 0, &err) != PDX_OK)
		cr_assert_fail("%s", err.message);
}

static struct pdx_flame example(void)
{
	struct pdx_flame flame = { 0 };

	add(&flame, "mz", 10);
	add(&flame, "m<", 10);
	add(&flame, "m", 5);
	add(&flame, "a;", 50);
	add(&flame, "m<", 25);
	return flame;
}

Test(flame, folded_lines_are_summed_and_sorted)
{
	PDX_CLEANUP(pdx_flame_fini) struct pdx_flame flame = example();
	PDX_CLEANUP(pdx_out_fini) struct pdx_out out = pdx_out_to_memory();
	struct pdx_error err;

	cr_assert_eq(pdx_flame_write_folded(&flame, 0, &out, &err), PDX_OK);
	cr_assert_eq(pdx_flame_write_folded(&flame, 1, &out, &err), PDX_OK);
	cr_expect_str_eq(pdx_out_text(&out), "a;: 50\nm;< 35\nm;z 10\nm 5\na;: 50\n");
}

Test(flame, callees_lie_within_their_caller)
{
	static const struct pdx_flame_box expected[] = {
		{ "a", PDX_FLAME_ROOT, 0, 0, 50, 0 },
		{ ";", 0, 1, 0, 50, 50 },
		{ "m", PDX_FLAME_ROOT, 0, 50, 50, 5 },
		{ "<", 2, 1, 50, 35, 35 },
		{ "z", 2, 1, 85, 10, 10 },
	};
	PDX_CLEANUP(pdx_flame_fini) struct pdx_flame flame = example();
	PDX_CLEANUP(pdx_flame_layout_fini) struct pdx_flame_layout layout = { 0 };
	struct pdx_error err;

	cr_assert_eq(pdx_flame_lay_out(&flame, (struct pdx_flame_cut){ 0 }, &layout, &err), PDX_OK);
	cr_assert_eq(layout.boxes.count, PDX_COUNT(expected));
	for (size_t i = 0; i < layout.boxes.count; i++) {
		const struct pdx_flame_box *a = &layout.boxes.items[i], *b = &expected[i];

		cr_expect(strcmp(a->name, b->name) == 0 && a->caller == b->caller &&
				  a->depth == b->depth && a->start == b->start &&
				  a->total == b->total && a->self == b->self,
			  "box %zu", i);
	}
}

static struct pdx_flame random_flame(unsigned seed)
{
	struct pdx_flame flame = { 0 };

	for (unsigned i = 0; i < 500; i++) {
		char letters[12] = { 0 };

		for (int at = rand_r(&seed) % 11; at >= 0; at--)
			letters[at] = "aaabbc"[rand_r(&seed) % 6];
		add(&flame, letters, (unsigned)rand_r(&seed) % 4);
	}
	return flame;
}

static bool belongs(const struct pdx_flame_layout *whole, const struct pdx_flame_box *box,
		    struct pdx_flame_cut cut)
{
	uint32_t rows = cut.most_depth ? cut.most_depth : UINT32_MAX;
	size_t better = 0;

	pdx_vec_each (other, &whole->boxes)
		better += other->depth < rows &&
			  (other->total > box->total ||
			   (other->total == box->total && other->depth < box->depth));
	return box->depth < rows && (double)box->total >= cut.least_share * (double)whole->total &&
	       (!cut.enough_boxes || better < cut.enough_boxes);
}

Test(flame, a_cut_leaves_the_other_boxes_where_they_were)
{
	static const struct pdx_flame_cut cuts[] = {
		{ .least_share = 0.0101 }, { .most_depth = 3 },
		{ .enough_boxes = 1 },	   { .enough_boxes = 300 },
		{ .enough_boxes = 900 },   { .most_depth = 6, .enough_boxes = 100 },
	};

	for (unsigned i = 0; i < PDX_COUNT(cuts); i++) {
		PDX_CLEANUP(pdx_flame_fini) struct pdx_flame flame = random_flame(i);
		PDX_CLEANUP(pdx_flame_layout_fini) struct pdx_flame_layout whole = { 0 };
		PDX_CLEANUP(pdx_flame_layout_fini) struct pdx_flame_layout part = { 0 };
		struct pdx_error err;
		size_t next = 0, wrong = 0;

		cr_assert_eq(pdx_flame_lay_out(&flame, (struct pdx_flame_cut){ 0 }, &whole, &err),
			     PDX_OK);
		cr_assert_eq(pdx_flame_lay_out(&flame, cuts[i], &part, &err), PDX_OK);
		pdx_vec_each (box, &whole.boxes) {
			if (!belongs(&whole, box, cuts[i]) || next++ >= part.boxes.count)
				continue;

			const struct pdx_flame_box *kept = &part.boxes.items[next - 1];

			wrong += kept->name != box->name || kept->depth != box->depth ||
				 kept->start != box->start || kept->total != box->total ||
				 kept->self != box->self;
		}
		cr_expect_eq(wrong, 0, "cut %u", i);
		cr_expect_eq(part.boxes.count, next, "cut %u", i);
		cr_expect(next > 0 && next < whole.boxes.count, "cut %u", i);
		cr_expect_eq(part.total, whole.total);
	}
}

Test(flame, svg_counts_the_frames_that_it_leaves_out)
{
	PDX_CLEANUP(pdx_flame_fini) struct pdx_flame flame = { 0 };
	PDX_CLEANUP(pdx_out_fini) struct pdx_out out = pdx_out_to_memory();
	struct pdx_error err;

	add(&flame, "mxyz", 1);
	add(&flame, "mw", 99999);
	add(&flame, "mo", 0);
	cr_assert_eq(pdx_flame_write_svg(&flame, "", "sample", &out, &err), PDX_OK);
	expect_contains(pdx_out_text(&out), "; 3 frames too narrow to draw");
	expect_lacks(out.bytes, "<title>x");
}

Test(flame, svg_draws_to_scale)
{
	PDX_CLEANUP(pdx_flame_fini) struct pdx_flame flame = example();
	PDX_CLEANUP(pdx_out_fini) struct pdx_out out = pdx_out_to_memory();
	struct pdx_error err;

	cr_assert_eq(pdx_flame_write_svg(&flame, "A & B", "sample", &out, &err), PDX_OK);
	expect_contains(pdx_out_text(&out), ">A &amp; B<");
	expect_contains(out.bytes, "<title>&lt; (35 samples, 35.00%)</title><rect x=\"600.00\"");
	expect_contains(out.bytes, "width=\"413.00\"");
}

Test(flame, a_deep_stack_needs_no_recursion)
{
	enum { DEPTH = 200000 };
	PDX_CLEANUP(pdx_flame_fini) struct pdx_flame flame = { 0 };
	PDX_CLEANUP(pdx_out_fini) struct pdx_out out = pdx_out_to_memory();
	struct pdx_error err;

	pdx_out_repeat(&out, 'f', DEPTH);
	add(&flame, pdx_out_text(&out), 1);
	out.used = 0;
	cr_assert_eq(pdx_flame_write_folded(&flame, 0, &out, &err), PDX_OK);
	cr_expect_eq(out.used, 2 * DEPTH + 2);
}
