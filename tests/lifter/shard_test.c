#include "lifter/shard.h"

#include <inttypes.h>

#include "lifter/built_in.h"
#include "support/run.h"

static struct pdx_lifter *open_lifter(const char *name)
{
	struct pdx_lifter *lifter;
	struct pdx_error err;

	cr_assert_eq(pdx_lifter_open(&lifter, name, &err), PDX_OK, "%s: %s", name, err.message);
	return lifter;
}

static const char *word(struct pdx_span span)
{
	return span.start == span.end ? ""
				      : formatted(" %.*s", (int)pdx_span_length(span), span.start);
}

/* "ADDRESS FUNCTION MNEMONIC OPERANDS", as the files of shapes have it after an "@". */
static const char *describe(struct pdx_guest_location location)
{
	const char *address = location.has_address ? formatted("%" PRIx64, location.address) : "?";

	if (location.kind == PDX_GUEST_PAST_END)
		return "past the end";
	if (location.kind == PDX_GUEST_NONE)
		return "none";
	return formatted("%s%s%s%s%s", location.kind == PDX_GUEST_ENTRY ? "entry" : address,
			 word(location.function), word(location.mnemonic), word(location.operands),
			 location.miscounted ? " miscounted" : "");
}

static const char *shape_source(const char *name, const char *line_end)
{
	return run_ok("sed 's/ @.*//; s/$/%s/' test-data/lifted/shapes/%s.txt", line_end, name);
}

static void check_shape(const char *name, const char *line_end)
{
	struct pdx_lifter *lifter = open_lifter(name);
	struct pdx_span rest = pdx_span_of(run_ok("cat test-data/lifted/shapes/%s.txt", name)),
			line;
	struct pdx_shard shard;
	size_t checked = 0;

	cr_assert(pdx_shard_init(&shard, lifter, pdx_span_of(shape_source(name, line_end))));
	for (uint32_t number = 1; pdx_next_line(&rest, &line); number++) {
		const char *at = memchr(line.start, '@', pdx_span_length(line));

		if (!at)
			continue;

		const char *expected = formatted("%.*s", (int)(line.end - at - 1), at + 1);
		const char *got = describe(pdx_shard_locate(&shard, number));

		cr_expect_str_eq(got, expected, "%s:%u: \"%s\", not \"%s\"", name, number, got,
				 expected);
		checked++;
	}
	cr_expect_geq(checked, 3, "%s", name);
	pdx_shard_fini(&shard);
	pdx_lifter_free(lifter);
}

Test(shard, each_preset_reads_its_shape)
{
	for (size_t i = 0; i < PDX_BUILT_IN_LIFTERS; i++) {
		check_shape(pdx_built_in_lifters[i].name, "");
		check_shape(pdx_built_in_lifters[i].name, "\\r");
	}
}

Test(shard, a_shape_fits_only_its_own_preset)
{
	for (size_t i = 0; i < PDX_BUILT_IN_LIFTERS; i++) {
		const char *shape = pdx_built_in_lifters[i].name;
		struct pdx_span text = pdx_span_of(shape_source(shape, ""));

		for (size_t j = 0; j < PDX_BUILT_IN_LIFTERS; j++) {
			const char *name = pdx_built_in_lifters[j].name;
			struct pdx_lifter *lifter = open_lifter(name);
			bool inherited =
				pdx_equal(shape, "xenonrecomp") && pdx_equal(name, "rexglue");

			cr_expect_eq(pdx_shard_fits(lifter, "any.c", text), i == j || inherited,
				     "%s as %s", shape, name);
			cr_expect_not(pdx_shard_fits(lifter, "main.c",
						     pdx_span_of("void tick(void)\n{\n}\n")));
			pdx_lifter_free(lifter);
		}
	}
}

static const char *locate(const char *lifter_name, const char *text, uint32_t line)
{
	struct pdx_lifter *lifter = open_lifter(lifter_name);
	struct pdx_shard shard;

	cr_assert(pdx_shard_init(&shard, lifter, pdx_span_of(text)));

	const char *description = describe(pdx_shard_locate(&shard, line));

	pdx_shard_fini(&shard);
	pdx_lifter_free(lifter);
	return description;
}

Test(shard, nfsu2_looks_at_59_lines)
{
	const char *text =
		run_ok("echo 'void sub_00401000(CPU *c) {'; echo '/* 00401000  cdq  */'; "
		       "seq 3 70");

	cr_expect_str_eq(locate("nfsu2", text, 60), "401000 sub_00401000 cdq");
	cr_expect_str_eq(locate("nfsu2", text, 61), "entry sub_00401000");
	cr_expect_str_eq(locate("nfsu2", text, 0), "entry");
	cr_expect_str_eq(locate("nfsu2", text, 71), "past the end");
}

Test(shard, a_return_address_checks_the_count)
{
	const char *text = "PPC_FUNC_IMPL(__imp__sub_82001000) {\n"
			   "\t// bl 0x82002000\n"
			   "\tctx.lr = 0x82001008;\n";

	cr_expect_str_eq(locate("xenonrecomp", text, 3),
			 "82001000 sub_82001000 bl 0x82002000 miscounted");
}

Test(shard, a_pattern_can_match_the_sampled_line_itself)
{
	const char *preset = write_scratch_text(
		"own.json", "{\"schema\": \"pdx.lifter/1\", \"name\": \"own\", \"guest\": \"mips\","
			    "\"reach\": 1, \"instruction\": {\"address\": 1,"
			    "\"pattern\": \"/[*] 0x([0-9A-F]{8}): 0x[0-9A-F]{8} [*]/\"}}");
	const char *text = "a += 4; /* 0x80010000: 0x24840004 */\n"
			   "b = 2; /* 0x80010004: 0x24020002 */\n"
			   "return;\n";

	cr_expect_str_eq(locate(preset, text, 1), "80010000");
	cr_expect_str_eq(locate(preset, text, 2), "80010004");
	cr_expect_str_eq(locate(preset, text, 3), "entry");
}
