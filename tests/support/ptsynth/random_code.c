/*
 * Writes random x86 code with the control flow of compiled programs. A function calls directly
 * only those before it, so no walk is endless without a branch that the walker decides.
 */
#include "support/ptsynth/code.h"

enum { MAX_NESTING = 2, CALL_CHAIN_DEPTH = 70, LONG_BLOCK = 300, KERNEL_FUNCTIONS = 5 };

struct coder {
	struct image *image;
	const struct synth_options *options;
	struct dice *dice;
	struct synth_pool *pool;
	struct blob bytes, insns, symbols;
	uint64_t retpoline;
	size_t callees;
};

/* These mean the same, or have the same length, in both modes. */
static const char *const common_plain[] = {
	"90",		     /* nop */
	"01 d8",	     /* add */
	"31 c9",	     /* xor */
	"39 d0",	     /* cmp */
	"85 c0",	     /* test */
	"8b 43 08",	     /* mov */
	"b8 c3 e8 0f 05",    /* mov, with an operand that looks like branches */
	"8d 44 8b 10",	     /* lea */
	"0f af c3",	     /* imul */
	"0f 47 c1",	     /* cmova */
	"0f 94 c0",	     /* sete */
	"66 05 34 12",	     /* add, with a 16-bit operand */
	"f0 0f c1 03",	     /* lock xadd */
	"f3 90",	     /* pause */
	"f3 0f 1e fa",	     /* endbr64 */
	"ff 03",	     /* inc, which shares its opcode with indirect branches */
	"0f 58 c1",	     /* addps */
	"f2 0f 59 c1",	     /* mulsd */
	"c5 fc 58 c1",	     /* vaddps ymm */
	"c4 e3 7d 38 c1 01", /* vinserti128 */
	"62 f1 7c 48 58 c1", /* vaddps zmm */
	"66 66 66 66 66 66 2e 0f 1f 84 00 00 00 00 00", /* the longest nop */
};
/* A decoder in the wrong mode gets the lengths of these wrong. */
static const char *const plain_64[] = { "48 01 d8", "48 63 c3", "41 50",
					"48 b8 01 02 03 04 05 06 07 08" };
static const char *const plain_32[] = { "40", "48", "60", "a1 01 02 03 04" };

#define PICK(coder, array) ((array)[roll((coder)->dice, 0, LENGTH(array) - 1)])

static bool is_kernel(const struct coder *coder)
{
	return coder->image->role == IMAGE_KERNEL || coder->image->role == IMAGE_GUEST;
}

static uint64_t here(const struct coder *coder)
{
	return coder->image->address + coder->bytes.size;
}

static struct insn *emit(struct coder *coder, enum synth_kind kind, const char *hex)
{
	struct insn *insn = pool_new(coder->pool, 1, struct insn);

	insn->address = here(coder);
	blob_hex(&coder->bytes, hex);
	insn->size = here(coder) - insn->address;
	insn->kind = kind;
	insn->ticks = kind == SYNTH_REPEAT ? 30 * TICKS_PER_CYCLE : roll(coder->dice, 4, 24);
	insn->index = coder->image->insn_count++;
	blob_add(&coder->insns, &insn, sizeof(insn));
	return insn;
}

/* Sets the displacement that ends a direct branch. */
static struct insn *aim(struct coder *coder, struct insn *branch, uint64_t target)
{
	uint64_t after = branch->address + branch->size;
	size_t size = branch->size == 2 ? 1 : 4;

	blob_set_int(&coder->bytes, after - size - coder->image->address, target - after, size);
	branch->target = target;
	return branch;
}

static struct insn *emit_jump(struct coder *coder)
{
	return emit(coder, SYNTH_JUMP, "e9 00000000");
}

static struct insn *emit_call(struct coder *coder)
{
	return emit(coder, SYNTH_CALL, "e8 00000000");
}

static struct insn *emit_cond(struct coder *coder, bool is_short)
{
	static const char *const short_forms[] = { "74 00", "75 00", "7c 00", "e2 00", "e3 00" };
	static const char *const near_forms[] = { "0f 84 00000000", "0f 87 00000000",
						  "3e 0f 8d 00000000" };
	struct insn *branch = emit(coder, SYNTH_COND,
				   is_short ? PICK(coder, short_forms) : PICK(coder, near_forms));

	branch->taken_percent = roll(coder->dice, 5, 80);
	return branch;
}

static struct insn *emit_return(struct coder *coder)
{
	static const char *const forms[] = { "c3", "c3", "f3 c3", "c2 08 00" };

	return emit(coder, SYNTH_RETURN, PICK(coder, forms));
}

static struct insn *emit_syscall(struct coder *coder)
{
	return emit(coder, SYNTH_SYSCALL, coder->image->is_32_bit ? "cd 80" : "0f 05");
}

static void emit_plain(struct coder *coder, unsigned low, unsigned high)
{
	for (uint64_t count = roll(coder->dice, low, high); count; count--) {
		if (!one_in(coder->dice, 4))
			emit(coder, SYNTH_PLAIN, PICK(coder, common_plain));
		else if (coder->image->is_32_bit)
			emit(coder, SYNTH_PLAIN, PICK(coder, plain_32));
		else
			emit(coder, SYNTH_PLAIN, PICK(coder, plain_64));
	}
}

static uint64_t pick_callee(struct coder *coder)
{
	size_t index = roll(coder->dice, 0, coder->callees - 1);

	return ITEMS(coder->symbols, struct elf_symbol)[index].address;
}

static void emit_skip(struct coder *coder)
{
	struct insn *branch = emit_cond(coder, true);

	emit_plain(coder, 1, 5);
	aim(coder, branch, here(coder));
}

static void emit_switch(struct coder *coder)
{
	static const char *const forms[] = { "ff e0", "3e ff e0", "ff 24 c3" };
	struct insn *jump = emit(coder, SYNTH_JUMP_INDIRECT, PICK(coder, forms));
	struct insn *breaks[SWITCH_CASES];

	jump->role = ROLE_SWITCH;
	jump->target = here(coder);
	for (unsigned i = 0; i < SWITCH_CASES; i++) {
		emit(coder, SYNTH_PLAIN, "83 c0 01");
		breaks[i] = emit_jump(coder);
	}
	for (unsigned i = 0; i < SWITCH_CASES; i++)
		aim(coder, breaks[i], here(coder));
}

static void emit_transaction(struct coder *coder)
{
	struct insn *begin = emit(coder, SYNTH_XBEGIN, "c7 f8 00000000");

	emit_plain(coder, 1, 3);
	emit_skip(coder);
	emit_plain(coder, 0, 3);
	emit(coder, SYNTH_XEND, "0f 01 d5");
	struct insn *done = emit(coder, SYNTH_JUMP, "eb 00");

	aim(coder, begin, here(coder));
	emit_plain(coder, 1, 3);
	aim(coder, done, here(coder));
}

static void emit_ptwrite(struct coder *coder)
{
	bool wide = !coder->image->is_32_bit && one_in(coder->dice, 2);

	emit(coder, SYNTH_PTWRITE, wide ? "f3 48 0f ae e0" : "f3 0f ae e0");
}

/* What the options ask for beyond ordinary code. */
static void emit_extras(struct coder *coder, unsigned rarity)
{
	const struct synth_options *options = coder->options;

	if (is_kernel(coder))
		return;
	if (options->transactions && one_in(coder->dice, rarity))
		emit_transaction(coder);
	if (options->ptwrite && one_in(coder->dice, rarity))
		emit_ptwrite(coder);
	if (options->far_calls && coder->callees && one_in(coder->dice, rarity))
		emit(coder, SYNTH_FAR_CALL, "ff 1b");
}

static void emit_any_call(struct coder *coder)
{
	static const char *const indirect_forms[] = { "ff d0", "ff 53 08", "ff 15 00 10 00 00" };
	uint64_t choice = roll(coder->dice, 0, 7);

	if (choice < 5)
		aim(coder, emit_call(coder), pick_callee(coder));
	else if (choice < 7)
		emit(coder, SYNTH_CALL_INDIRECT, PICK(coder, indirect_forms));
	else
		aim(coder, emit_call(coder), coder->retpoline);
}

static void emit_body(struct coder *coder, unsigned nesting);

static void emit_if_else(struct coder *coder, unsigned nesting)
{
	struct insn *branch = emit_cond(coder, false);

	emit_body(coder, nesting + 1);
	struct insn *jump = emit_jump(coder);

	aim(coder, branch, here(coder));
	emit_body(coder, nesting + 1);
	aim(coder, jump, here(coder));
}

static void emit_loop(struct coder *coder, unsigned nesting)
{
	uint64_t top = here(coder);

	emit_body(coder, nesting + 1);
	aim(coder, emit_cond(coder, here(coder) - top < 120), top)->role = ROLE_LOOP;
}

static void emit_zero_length_call(struct coder *coder)
{
	struct insn *call = emit_call(coder);

	aim(coder, call, here(coder));
	emit(coder, SYNTH_PLAIN, "5b"); /* pop */
}

static void emit_statement(struct coder *coder, unsigned nesting)
{
	static const char *const repeats[] = { "f3 a4", "f3 ab", "f3 a6", "f2 ae" };
	uint64_t choice = roll(coder->dice, 0, 39);

	if (choice < 6 && nesting < MAX_NESTING)
		emit_if_else(coder, nesting);
	else if (choice < 12 && nesting < MAX_NESTING)
		emit_loop(coder, nesting);
	else if (choice >= 12 && choice < 22 && coder->callees)
		emit_any_call(coder);
	else if (choice >= 22 && choice < 25)
		emit_switch(coder);
	else if (choice == 25 || choice == 26)
		emit(coder, SYNTH_REPEAT, PICK(coder, repeats));
	else if (choice == 27)
		emit_zero_length_call(coder);
	else if (choice == 28 && !is_kernel(coder) && !nesting)
		emit_syscall(coder);
	else if (choice == 29 && coder->callees) /* a conditional tail call */
		aim(coder, emit_cond(coder, false), pick_callee(coder));
	else
		emit_skip(coder);
}

static void emit_body(struct coder *coder, unsigned nesting)
{
	for (uint64_t count = roll(coder->dice, 1, nesting ? 2 : 4); count; count--) {
		emit_plain(coder, 0, 4);
		emit_extras(coder, 12);
		emit_statement(coder, nesting);
	}
}

/* Starts a function; it reaches to the next one. */
static uint64_t label(struct coder *coder, const char *name)
{
	struct elf_symbol symbol = { .name = name, .address = here(coder) };

	blob_add(&coder->symbols, &symbol, sizeof(symbol));
	return symbol.address;
}

static void emit_function(struct coder *coder, unsigned number)
{
	uint64_t ending = roll(coder->dice, 0, 9);

	coder->callees = number;
	label(coder,
	      pool_format(coder->pool, "%s_%u", is_kernel(coder) ? "kernel" : "function", number));
	emit_body(coder, 0);
	if (number && ending < 2)
		aim(coder, emit_jump(coder), pick_callee(coder));
	else if (number && ending == 2)
		emit(coder, SYNTH_JUMP_INDIRECT, "ff 25 00 10 00 00");
	else
		emit_return(coder);
}

/* It has no symbol of its own, so that no one takes it for a function. */
static void emit_retpoline(struct coder *coder)
{
	coder->retpoline = here(coder);
	struct insn *call = emit_call(coder);
	struct insn *trap = emit(coder, SYNTH_PLAIN, "f3 90");

	aim(coder, emit(coder, SYNTH_JUMP, "eb 00"), trap->address);
	aim(coder, call, here(coder));
	emit(coder, SYNTH_PLAIN, "89 04 24");
	emit(coder, SYNTH_RETURN, "c3")->role = ROLE_RETPOLINE;
}

/* Shapes that strain a decoder: deep stacks, with and without packets, and a long block. */
static void emit_extremes(struct coder *coder)
{
	uint64_t start = label(coder, "recurse");
	struct insn *guard = emit_cond(coder, true);

	guard->role = ROLE_RECURSION;
	aim(coder, emit_call(coder), start);
	emit_plain(coder, 0, 2);
	aim(coder, guard, here(coder));
	emit_return(coder);

	label(coder, "call_chain");
	for (unsigned i = 0; i < CALL_CHAIN_DEPTH; i++) {
		struct insn *call = emit_call(coder);

		emit_return(coder);
		aim(coder, call, here(coder));
	}
	emit_return(coder);

	label(coder, "long_block");
	emit_plain(coder, LONG_BLOCK, LONG_BLOCK);
	emit_return(coder);
}

static void emit_main(struct coder *coder)
{
	struct image *image = coder->image;

	image->entry = label(coder, "main");
	emit_plain(coder, 1, 4);
	if (coder->options->hot_loop) {
		uint64_t turn = emit(coder, SYNTH_PLAIN, "ff c9")->address;

		aim(coder, emit_cond(coder, true), turn)->role = ROLE_HOT_LOOP;
	}
	uint64_t top = here(coder);

	emit_extras(coder, 1);
	emit(coder, SYNTH_CALL_INDIRECT, "ff d0");
	aim(coder, emit_call(coder), pick_callee(coder));
	struct insn *again = aim(coder, emit_cond(coder, false), top);

	again->role = ROLE_LOOP;
	again->taken_percent = 80;
	image->landing = emit(coder, SYNTH_PLAIN, "31 c0")->address;
	if (image->role == IMAGE_PROGRAM)
		emit_syscall(coder);
	aim(coder, emit_jump(coder), top);
}

static void emit_user_parts(struct coder *coder)
{
	coder->image->gate = label(coder, "far_gate");
	emit_skip(coder);
	emit(coder, SYNTH_CALL_INDIRECT, "ff d0");
	emit(coder, SYNTH_FAR_RETURN, "cb");
	if (coder->image->role != IMAGE_PROGRAM)
		return;
	coder->image->restorer = label(coder, "restore_signal");
	emit(coder, SYNTH_PLAIN, "b8 0f 00 00 00");
	emit_syscall(coder)->role = ROLE_SIGRETURN;
	emit_main(coder);
}

static struct kernel_path emit_kernel_path(struct coder *coder, const char *name, bool runs_guest)
{
	struct kernel_path path = { .entry = label(coder, name) };

	emit(coder, SYNTH_PLAIN, "0f 01 f8"); /* swapgs */
	aim(coder, emit_call(coder), pick_callee(coder));
	if (runs_guest)
		emit(coder, SYNTH_VMENTRY, "0f 01 c3");
	emit(coder, SYNTH_STI, "fb");
	emit_skip(coder);
	emit(coder, SYNTH_CLI, "fa");
	emit_plain(coder, 1, 2);
	path.middle = here(coder);
	if (traces_switches(coder->options)) {
		struct insn *stay = emit_cond(coder, true);

		/* The call of __switch_to is indirect, so that a packet dates it. */
		emit(coder, SYNTH_CALL_INDIRECT, "ff d0");
		aim(coder, stay, here(coder))->taken_percent = 100;
	}
	emit(coder, SYNTH_MOV_CR3, "0f 22 d8");
	emit_any_call(coder);
	if (coder->options->power_events)
		emit(coder, SYNTH_MWAIT, "0f 01 c9");
	emit(coder, SYNTH_PLAIN, "0f 01 f8");
	return path;
}

static void emit_kernel_parts(struct coder *coder)
{
	struct image *image = coder->image;

	image->syscall = emit_kernel_path(coder, "entry_syscall", false);
	emit(coder, SYNTH_SYSRET, "48 0f 07");
	image->interrupt = emit_kernel_path(coder, "entry_interrupt", false);
	emit(coder, SYNTH_IRET, "48 cf");
	image->run_guest = emit_kernel_path(coder, "run_guest", true);
	emit(coder, SYNTH_SYSRET, "48 0f 07");
	if (!traces_switches(coder->options))
		return;
	image->idle = emit_kernel_path(coder, "idle_loop", false);
	aim(coder, emit_jump(coder), image->idle.entry);
	image->switch_to = label(coder, "__switch_to");
	emit_skip(coder);
	emit_return(coder);
}

static void finish(struct coder *coder)
{
	struct image *image = coder->image;
	struct blob build_id = { 0 };
	uint64_t end = here(coder);

	image->size = coder->bytes.size;
	image->bytes = pool_keep(coder->pool, coder->bytes.data);
	image->file_offset = ELF_CODE_PAGE + image->address % PAGE_BYTES;
	image->at = pool_new(coder->pool, image->size + 1, struct insn *);
	for (uint32_t i = 0; i < image->insn_count; i++) {
		struct insn *insn = ITEMS(coder->insns, struct insn *)[i];

		image->at[insn->address - image->address] = insn;
	}
	image->symbols = pool_keep(coder->pool, coder->symbols.data);
	image->symbol_count = ITEM_COUNT(coder->symbols, struct elf_symbol);
	for (size_t i = image->symbol_count; i--; end = image->symbols[i].address)
		image->symbols[i].size = end - image->symbols[i].address;
	for (unsigned i = 0; i < 20; i++)
		blob_printf(&build_id, "%02x", (unsigned)roll(coder->dice, 0, 255));
	blob_int(&build_id, 0, 1);
	image->build_id = pool_keep(coder->pool, build_id.data);
	blob_free(&coder->insns);
}

void random_code(struct image *image, const struct synth_options *options, struct dice *dice,
		 struct synth_pool *pool)
{
	struct coder coder = { .image = image, .options = options, .dice = dice, .pool = pool };
	unsigned functions = is_kernel(&coder) ? KERNEL_FUNCTIONS : options->functions;

	if (image->role == IMAGE_VDSO || image->role == IMAGE_JIT)
		functions = 3;
	emit_retpoline(&coder);
	for (unsigned i = 0; i < functions; i++)
		emit_function(&coder, i);
	coder.callees = functions;
	if (image->role == IMAGE_PROGRAM && functions >= 8)
		emit_extremes(&coder);
	image->callable_count = ITEM_COUNT(coder.symbols, struct elf_symbol);
	if (image->role == IMAGE_KERNEL)
		emit_kernel_parts(&coder);
	else if (image->role == IMAGE_GUEST)
		emit_main(&coder);
	else
		emit_user_parts(&coder);
	finish(&coder);
}
