/* The stacks here are laid out word by word, as the x86-64 ABI and the program's directives
 * describe. */
#include "support/perf_writer.h"
#include "support/run.h"

static const char program[] =
	".macro function name, at\n"
	"	.org \\at; .globl \\name; .type \\name, @function; .size \\name, 0x40; \\name:\n"
	".endm\n"
	"function _start, 0\n"
	"	.cfi_startproc; .cfi_undefined rip; call __libc_start_call_main; hlt; .cfi_endproc\n"
	"function __libc_start_call_main, 0x40\n"
	"	.cfi_startproc; call main; ret; .cfi_endproc\n"
	"function main, 0x80\n"
	"	.cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
	"	mov %rsp, %rbp; .cfi_def_cfa_register rbp\n"
	"	call pushing; call linked; call bare; ret; .cfi_endproc\n"
	"function pushing, 0xc0\n"
	"	.cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
	"	call computed; pop %rbp; .cfi_def_cfa_offset 8; ret; .cfi_endproc\n"
	/* The CFA is rsp + (1 << 3) + 8. */
	"function computed, 0x100\n"
	"	.cfi_startproc; .cfi_escape 0x0f, 6, 0x77, 8, 0x31, 0x33, 0x24, 0x22\n"
	"	nop; ret; .cfi_endproc\n"
	/* An expression that jumps to itself. */
	"function endless, 0x140\n"
	"	.cfi_startproc; .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff; nop; ret; .cfi_endproc\n"
	"function linked, 0x180\n"
	"	push %rbp; mov %rsp, %rbp; nop; pop %rbp; ret\n"
	"function bare, 0x1c0\n"
	"	nop; nop; ret\n"
	/* The register 0x7000000 is undefined. */
	"function wild, 0x200\n"
	"	.cfi_startproc; .cfi_escape 0x07, 0x80, 0x80, 0x80, 0x38; nop; nop; ret; .cfi_endproc\n"
	".org 0x240\n";

enum {
	START = 0x401000,
	LIBC = START + 0x40,
	MAIN = START + 0x80,
	PUSHING = START + 0xc0,
	COMPUTED = START + 0x100,
	ENDLESS = START + 0x140,
	LINKED = START + 0x180,
	BARE = START + 0x1c0,
	WILD = START + 0x200,
	ABSENT = 0x500000,
	JIT = 0x600000,
	SP = 0x7ff000,

	/* Return addresses. */
	TO_START = START + 5,
	TO_LIBC = LIBC + 5,
	FROM_PUSHING = MAIN + 9,
	FROM_LINKED = MAIN + 14,
	FROM_BARE = MAIN + 19,
	TO_PUSHING = PUSHING + 6,
};

#define BUILD_ID "0123456789abcdef0123456789abcdef01234567"
#define KERNEL_IP UINT64_C(0xffffffff81000100)
#define MAIN_FRAME 0, TO_LIBC, TO_START
#define UNDER_MAIN "_start;__libc_start_call_main;main;"

static const struct perf_origin origin = { .pid = 7, .tid = 7, .time = 1000 };

static void build_program(void)
{
	run_ok("cd $SCRATCH && gcc -nostdlib -static -Wl,--eh-frame-hdr,-Ttext=%#x "
	       "-Wl,--build-id=0x%s -o app %s",
	       START, BUILD_ID, write_scratch_text("app.s", program));
}

static struct perf_event_attr with_chains(void)
{
	struct perf_event_attr attr = perf_default_attr();

	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	return attr;
}

static struct perf_event_attr with_dumps(void)
{
	struct perf_event_attr attr = with_chains();

	attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr.sample_regs_user = 7 << 6; /* bp, sp and ip */
	attr.sample_stack_user = 8192;
	attr.exclude_callchain_user = 1;
	return attr;
}

static void map(struct perf_writer *w, uint64_t start, const char *path)
{
	perf_writer_mmap(w, origin,
			 &(struct perf_mmap){
				 .start = start,
				 .size = 0x1000,
				 .file_offset = 0x1000,
				 .path = path,
				 .build_id = start == ABSENT || start == JIT ? NULL : BUILD_ID });
}

static struct perf_writer *start_capture(struct perf_event_attr attr, unsigned compress)
{
	struct perf_writer *w = perf_writer_open(
		scratch("perf.data"), &(struct perf_writer_options){ .compress = compress });

	perf_writer_event(w, "cycles", &attr);
	perf_writer_comm(w, origin, "app", true);
	map(w, START, scratch("app"));
	map(w, ABSENT, "/opt/demo/absent");
	map(w, JIT, "//anon");
	return w;
}

static void add_dump(struct perf_writer *w, uint64_t ip, uint64_t bp, struct perf_words stack)
{
	perf_writer_sample(
		w, origin,
		&(struct perf_sample){ .ip = ip,
				       .period = 1,
				       .user_regs = PERF_WORDS(PERF_SAMPLE_REGS_ABI_64, bp, SP, ip),
				       .user_stack = { stack.words, 8 * stack.count } });
}

static void write_sample(struct perf_event_attr attr, const struct perf_sample *sample)
{
	struct perf_writer *w = start_capture(attr, 0);

	perf_writer_sample(w, origin, sample);
	perf_writer_close(w);
}

/* Of the capture's only stack, outermost first. */
static void expect_stack(const char *name, const char *functions, const char *end)
{
	const char *folded = run_ok("pdx export -q --format folded $SCRATCH/perf.data | "
				    "sed 's/^app;//; s/^\\[cut\\];//'");
	const char *row = run_ok("pdx mix -q --by stack --format csv $SCRATCH/perf.data | "
				 "tail -n +2 | cut -d, -f1");

	cr_expect_str_eq(folded, formatted("%s 1\n", functions), "%s: %s", name, folded);
	cr_expect_str_eq(row, formatted("%s\n", end), "%s: %s", name, row);
}

Test(stacks, a_dump_gives_its_callers_and_no_others)
{
	const struct {
		const char *name;
		uint64_t ip, bp;
		struct perf_words stack;
		const char *functions, *end;
	} cases[] = {
		{ "an expression, and a saved frame pointer", COMPUTED, 1,
		  PERF_WORDS(0, TO_PUSHING, SP + 32, FROM_PUSHING, MAIN_FRAME),
		  UNDER_MAIN "pushing;computed", "whole" },
		{ "an epilogue", PUSHING + 7, SP + 8, PERF_WORDS(FROM_PUSHING, MAIN_FRAME),
		  UNDER_MAIN "pushing", "whole" },
		{ "a short dump", COMPUTED, 1, PERF_WORDS(0, TO_PUSHING, SP + 32),
		  "pushing;computed", "dump_too_short" },
		{ "a return into nothing", COMPUTED, 1, PERF_WORDS(0, 0x1234), "computed",
		  "damaged" },
		{ "a frame pointer that points down", PUSHING + 7, SP - 64,
		  PERF_WORDS(FROM_PUSHING, MAIN_FRAME), "main;pushing", "damaged" },
		{ "an endless expression", ENDLESS, 1, PERF_WORDS(TO_START), "endless", "damaged" },
		{ "a register past all bounds", WILD + 1, 1, PERF_WORDS(TO_START), "wild",
		  "no_unwind_rule" },
		{ "a missing binary", COMPUTED, SP + 16, PERF_WORDS(0, ABSENT + 5, MAIN_FRAME),
		  "[unknown];computed", "binary_missing" },
		{ "no table, but a frame pointer", LINKED + 4, SP,
		  PERF_WORDS(SP + 16, FROM_LINKED, MAIN_FRAME), UNDER_MAIN "linked", "whole" },
		{ "no table, in a prologue", LINKED + 1, SP + 16,
		  PERF_WORDS(SP + 16, FROM_LINKED, MAIN_FRAME), UNDER_MAIN "linked", "whole" },
		{ "a frame pointer that leads to no call", LINKED + 4, SP,
		  PERF_WORDS(SP + 16, MAIN + 4, MAIN_FRAME), "linked", "no_unwind_rule" },
		{ "no table and no frame", BARE + 1, SP + 8, PERF_WORDS(FROM_BARE, MAIN_FRAME),
		  UNDER_MAIN "bare", "whole" },
		{ "a stale return address", BARE + 1, SP + 16,
		  PERF_WORDS(TO_PUSHING, FROM_BARE, MAIN_FRAME), "bare", "no_unwind_rule" },
		{ "JIT code with a frame", JIT, SP, PERF_WORDS(SP + 16, FROM_LINKED, MAIN_FRAME),
		  UNDER_MAIN "[unknown]", "whole" },
		{ "JIT code with its caller's frame", JIT, SP + 8,
		  PERF_WORDS(FROM_BARE, MAIN_FRAME), "[unknown]", "no_unwind_rule" },
	};

	build_program();
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct perf_writer *w = start_capture(with_dumps(), 0);

		add_dump(w, cases[i].ip, cases[i].bp, cases[i].stack);
		perf_writer_close(w);
		expect_stack(cases[i].name, cases[i].functions, cases[i].end);
	}
}

Test(stacks, a_chain_keeps_its_frames_and_is_judged_by_the_tables)
{
	const struct {
		const char *name;
		struct perf_words chain;
		const char *functions, *end;
		bool warns;
	} cases[] = {
		{ "into start-up code",
		  PERF_WORDS(PERF_CONTEXT_USER, LINKED + 4, FROM_LINKED, TO_LIBC, 0x1234),
		  "[unknown];__libc_start_call_main;main;linked", "whole", false },
		{ "from a leaf into nothing", PERF_WORDS(PERF_CONTEXT_USER, COMPUTED, 0x1234),
		  "[unknown];computed", "no_frame_pointer", true },
		{ "through code without",
		  PERF_WORDS(PERF_CONTEXT_USER, LINKED + 4, TO_PUSHING, TO_LIBC),
		  "__libc_start_call_main;pushing;linked", "no_frame_pointer", true },
		{ "as long as it may be",
		  PERF_WORDS(PERF_CONTEXT_USER, MAIN + 4, FROM_BARE, FROM_BARE, FROM_BARE),
		  "main;main;main;main", "chain_full", false },
		{ "into a missing binary", PERF_WORDS(PERF_CONTEXT_USER, LINKED + 4, ABSENT + 5),
		  "[unknown];linked", "[unknown]", false },
	};
	struct perf_event_attr attr = with_chains();

	attr.sample_max_stack = 4;
	build_program();
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		write_sample(attr, &(struct perf_sample){ .ip = cases[i].chain.words[1],
							  .callchain = cases[i].chain });
		expect_stack(cases[i].name, cases[i].functions, cases[i].end);

		struct run export = run("pdx export --strict $SCRATCH/perf.data");

		cr_expect_eq(export.status, 0, "%s: %s", cases[i].name, export.err);
		expect_text(export.err, "without frame pointers", cases[i].warns, __FILE__,
			    __LINE__);
	}
}

Test(stacks, kernel_frames_are_callers_only_of_a_sample_in_the_kernel)
{
	struct perf_words stack = PERF_WORDS(FROM_PUSHING, MAIN_FRAME);
	struct perf_sample sample = {
		.ip = KERNEL_IP,
		.callchain = PERF_WORDS(PERF_CONTEXT_KERNEL, KERNEL_IP, KERNEL_IP + 64),
		.user_regs = PERF_WORDS(PERF_SAMPLE_REGS_ABI_64, SP + 8, SP, PUSHING),
		.user_stack = { stack.words, 8 * stack.count },
	};

	build_program();
	write_sample(with_dumps(), &sample);
	expect_stack("in the kernel", UNDER_MAIN "pushing;[unknown];[unknown]", "whole");
	sample.ip = PUSHING;
	write_sample(with_dumps(), &sample);
	expect_stack("precise, with a dump", UNDER_MAIN "pushing", "whole");
	write_sample(with_chains(), &sample);
	expect_stack("precise, without a user part", "pushing", "[unknown]");
	sample.callchain =
		PERF_WORDS(PERF_CONTEXT_KERNEL, KERNEL_IP, PERF_CONTEXT_USER, PUSHING + 1, TO_LIBC);
	write_sample(with_chains(), &sample);
	expect_stack("precise, with a chain", "__libc_start_call_main;pushing", "whole");
}

Test(stacks, the_lbr_replaces_the_callers_in_the_chain)
{
	struct perf_event_attr attr = with_chains();
	struct perf_sample sample = {
		.ip = COMPUTED,
		.callchain = PERF_WORDS(PERF_CONTEXT_USER, COMPUTED, 0x1234),
		.branches = PERF_WORDS(PUSHING + 1, COMPUTED, 0, MAIN + 4, PUSHING, 0, LIBC, MAIN,
				       0, START, LIBC, 0),
	};

	attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
	attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK;
	build_program();
	write_sample(attr, &sample);
	expect_stack("all calls", UNDER_MAIN "pushing;computed", "whole");
	sample.ip = KERNEL_IP;
	sample.callchain = PERF_WORDS(PERF_CONTEXT_KERNEL, KERNEL_IP);
	sample.branches.count = 3;
	write_sample(attr, &sample);
	expect_stack("the latest", "pushing;computed;[unknown]", "chain_full");
	expect_contains(run("pdx export $SCRATCH/perf.data").err, "LBR holds only the latest");
}

/* More samples than are unwound at once. Compressed, their bytes do not last. */
Test(stacks, cuts_are_explained_with_their_share_and_remedy)
{
	build_program();

	struct perf_writer *w = start_capture(with_dumps(), PERF_TOOL_COMPRESSED);

	for (int i = 0; i < 1000; i++) {
		for (int whole = 0; whole < 3; whole++)
			add_dump(w, PUSHING, SP + 8, PERF_WORDS(FROM_PUSHING, MAIN_FRAME));
		add_dump(w, COMPUTED, 1, PERF_WORDS(0));
		add_dump(w, COMPUTED, 1, PERF_WORDS(0, ABSENT + 5));
		perf_writer_round(w);
	}
	perf_writer_close(w);

	struct run export = run("pdx export --strict -j3 $SCRATCH/perf.data");
	const char *overview = run_ok("pdx analyze -q --strict --format json $SCRATCH/perf.data");

	cr_expect_eq(export.status, 1);
	expect_contains(export.out, UNDER_MAIN "pushing 3000\n");
	expect_contains(export.err,
			"20.0% of the samples have a stack that is cut: it goes on past "
			"the dump of 8192 bytes");
	expect_contains(export.err, "--call-graph dwarf,32768");
	expect_contains(export.err,
			"20.0% of the samples have a stack that is cut in /opt/demo/absent");
	expect_contains(overview, "60.0% of the samples have a stack that reaches");
	expect_contains(overview, "stacks_dump_too_short");
	cr_expect_str_eq(
		run_ok("pdx events -qg $SCRATCH/perf.data | grep -c 'cut: dump_too_short'"),
		"1000\n");
}

Test(stacks, a_bundle_holds_the_binaries_that_only_stacks_need)
{
	build_program();
	run_ok("cp $SCRATCH/app $SCRATCH/leaf");

	struct perf_writer *w = start_capture(with_dumps(), 0);

	map(w, 0x701000, scratch("leaf"));
	add_dump(w, PUSHING + 0x300000, SP + 8, PERF_WORDS(FROM_PUSHING, MAIN_FRAME));
	perf_writer_close(w);
	cr_expect_str_eq(run_ok("cd $SCRATCH && pdx pack -q perf.data -o all.tar >/dev/null && "
				"rm app leaf && pdx export -q all.tar"),
			 "app;" UNDER_MAIN "pushing 1\n");
}
