#include "recording/stacks/unwind.h"

#include "image/unwind/step.h"

/* The largest dump holds no more. Only damage, which can make a loop, comes this far. */
enum { MOST_UNWOUND_FRAMES = 1 << 14 };

struct unwinding {
	struct pdx_unwinder *unwinder;
	const struct pdx_task *task;
	uint64_t moment;
	struct pdx_stack_dump dump;

	/* Of the dump's present frame. */
	struct pdx_stack_frame frame;
	const struct pdx_unwind_rule *rule;
	bool out_of_memory;
};

/* A stream may not name its architecture, but the registers that perf asks for tell it. */
static const struct pdx_abi *abi_of(const char *arch, uint64_t mask, bool narrow)
{
	bool arm64 = arch ? pdx_equal(arch, "aarch64") || pdx_equal(arch, "arm64")
			  : (mask & ~(UINT64_C(1) << 46)) == 0x1ffffffff;
	bool x86 = arch ? strstr(arch, "86") != NULL : mask == 0xff0fff || mask == 0xfff;

	if (arm64)
		return narrow ? NULL : &pdx_abi_arm64;
	return !x86 ? NULL : narrow ? &pdx_abi_i386 : &pdx_abi_x86_64;
}

bool pdx_event_can_be_unwound(const struct pdx_event *event, const struct pdx_capture_info *capture)
{
	const uint64_t needed = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;

	return (event->attr.sample_type & needed) == needed && !capture->big_endian &&
	       abi_of(capture->arch, event->attr.sample_regs_user, false);
}

/* False if the sample lacks the stack pointer or the program counter. */
static bool load_registers(struct pdx_stack_dump *dump, struct pdx_cursor recorded, uint64_t mask)
{
	const struct pdx_abi *abi = dump->abi;
	uint64_t by_bit[64];

	for (uint64_t left = mask; left; left &= left - 1)
		by_bit[__builtin_ctzll(left)] = pdx_dump_word(dump, pdx_cursor_u64(&recorded));
	for (unsigned i = 0; i < abi->register_count; i++) {
		if (mask >> abi->perf_numbers[i] & 1) {
			dump->registers[i] = by_bit[abi->perf_numbers[i]];
			dump->known |= 1U << i;
		}
	}
	if (recorded.failed || !(mask >> abi->perf_pc & 1) || !(dump->known >> abi->sp & 1))
		return false;
	dump->pc = by_bit[abi->perf_pc];
	dump->start = dump->registers[abi->sp];
	return true;
}

/* NULL unless user code is mapped there. */
static const struct pdx_region *place(struct unwinding *u, struct pdx_stack_frame *frame,
				      uint64_t ip, bool returns)
{
	const struct pdx_region *region =
		pdx_place_frame(frame, u->unwinder->addresses, u->task, ip, returns, u->moment);

	u->out_of_memory |= !region;
	return region && region->binary && !region->binary->kernel ? region : NULL;
}

/* A signature fills the bits above an address, and a capture does not say how many that has. */
static const struct pdx_region *place_signed(struct unwinding *u)
{
	static const uint8_t address_bits[] = { 48, 47, 42, 39 };

	for (size_t i = 0; i < PDX_COUNT(address_bits); i++) {
		const struct pdx_region *region = place(
			u, &u->frame, u->dump.pc & ((UINT64_C(1) << address_bits[i]) - 1), true);

		if (region)
			return region;
	}
	return place(u, &u->frame, u->dump.pc, true);
}

static bool arrive_slow_path(struct unwinding *u, struct pdx_cached_frame *slot)
{
	const struct pdx_region *region =
		u->dump.abi->signs_returns && !u->dump.stopped
			? place_signed(u)
			: place(u, &u->frame, u->dump.pc, !u->dump.stopped);

	if (!u->out_of_memory)
		u->rule = pdx_rule_of(&u->unwinder->rules, &u->frame, u->moment);
	u->out_of_memory |= !u->rule;
	if (!region || u->out_of_memory)
		return false;
	/* Leaves are many, and would crowd out the few return addresses. */
	if (u->frame.ip == u->dump.pc && !u->dump.stopped)
		*slot = (struct pdx_cached_frame){
			u->task->space, u->dump.pc,    u->unwinder->addresses->generation,
			region->since,	region->until, u->frame.at,
			u->rule
		};
	return true;
}

/* Finds the frame that a step has led to, and its rule. False unless it is in mapped user code. */
static inline bool arrive(struct unwinding *u)
{
	uint64_t pc = u->dump.pc;
	struct pdx_cached_frame *slot =
		&u->unwinder
			 ->frames[pdx_hash_add((uintptr_t)u->task->space, pc) % PDX_CACHED_FRAMES];

	if (PDX_UNLIKELY(u->dump.stopped || slot->pc != pc || slot->space != u->task->space ||

			 slot->generation != u->unwinder->addresses->generation ||
			 u->moment < slot->since || u->moment >= slot->until))
		return arrive_slow_path(u, slot);
	u->frame.ip = pc;
	u->frame.at = slot->at;
	u->rule = slot->rule;
	return true;
}

/* NULL unless the frame is in an ELF file that has its code. The frame's binary is known. */
static struct pdx_image *image_of_frame(const struct unwinding *u)
{
	const struct pdx_binary *binary =
		pdx_resolver_binary_at(u->unwinder->addresses->resolver, u->frame.at.binary);

	return binary->image && binary->has_code && pdx_image_elf(binary->image) ? binary->image
										 : NULL;
}

/* The PDX_LONGEST_CALL bytes before the frame's return address, or NULL. */
static const uint8_t *code_of_call(const struct unwinding *u)
{
	struct pdx_image *image = image_of_frame(u);
	size_t size = 0;
	const uint8_t *code =
		image ? pdx_image_code(image, u->frame.at.address + 1 - PDX_LONGEST_CALL, &size)
		      : NULL;

	return size >= PDX_LONGEST_CALL ? code : NULL;
}

/* Whether the frame that a guess has led to made the call, as far as its code tells. */
static bool made_the_call(struct unwinding *u, const struct pdx_unwind_rule *callee,
			  uint32_t callees_binary)
{
	bool frameless = callee->kind == PDX_RULE_FRAMELESS;
	uint64_t after = u->frame.at.address + 1;
	const uint8_t *code = code_of_call(u);
	struct pdx_stack_frame target;
	int64_t distance;

	if (!image_of_frame(u))
		return !frameless;
	if (!code || !u->dump.abi->ends_in_call(code, &distance))
		return false;
	if (frameless)
		return u->frame.at.binary == callees_binary &&
		       after + (uint64_t)distance == callee->function;
	if (callee->kind == PDX_RULE_FRAME_POINTER || !distance)
		return true;
	/* A call to code with a table shows that the frame pointer was a caller's. */
	if (!place(u, &target, u->frame.ip + (uint64_t)distance, false))
		return false;

	const struct pdx_unwind_rule *called = pdx_rule_of(&u->unwinder->rules, &target, u->moment);

	u->out_of_memory |= !called;
	return called && !called->in_table;
}

static bool is_at_signal_frame(const struct unwinding *u)
{
	struct pdx_stack_dump trial = u->dump;

	return pdx_step_from_signal(&trial);
}

static enum pdx_stack_end end_after(enum pdx_step_result failure)
{
	return failure == PDX_STEP_PAST_DUMP ? PDX_STACK_DUMP_TOO_SHORT
	       : failure == PDX_STEP_UNKNOWN ? PDX_STACK_NO_UNWIND_RULE
					     : PDX_STACK_DAMAGED;
}

static enum pdx_stack_end guess_caller(struct unwinding *u)
{
	const struct pdx_unwind_rule *rule = u->rule;
	uint32_t binary = u->frame.at.binary;
	enum pdx_step_result result = rule->kind == PDX_RULE_FRAMELESS
					      ? pdx_step_from_leaf(&u->dump)
					      : pdx_step_by_frame_pointer(&u->dump);

	if (result)
		return end_after(result);
	return (arrive(u) && made_the_call(u, rule, binary)) || is_at_signal_frame(u)
		       ? PDX_STACK_UNJUDGED
		       : PDX_STACK_NO_UNWIND_RULE;
}

/* Few captures identify the vdso through which i386 makes system calls, but glibc's call of it
 * does. */
static bool leave_vsyscall(struct unwinding *u)
{
	static const uint8_t call[] = { 0x65, 0xff, 0x15, 0x10, 0, 0, 0 }; /* call gs:[0x10] */
	const struct pdx_stack_dump stopped = u->dump;

	if (stopped.abi != &pdx_abi_i386 || !stopped.stopped)
		return false;
	for (unsigned pushes = 0; pushes <= PDX_VSYSCALL_PUSHES; pushes++) {
		u->dump = stopped;

		const uint8_t *code = !pdx_step_from_vsyscall(&u->dump, pushes) && arrive(u)
					      ? code_of_call(u)
					      : NULL;

		if (code && memcmp(code + PDX_LONGEST_CALL - sizeof(call), call, sizeof(call)) == 0)
			return true;
	}
	return false;
}

/* A handler returns to the start of a trampoline, where no call ends. */
static void mark_trampoline(struct pdx_stack_frame *frame)
{
	frame->at.address += frame->at.ends_call;
	frame->at.ends_call = false;
}

/* Moves on from the frame that was listed last. PDX_STACK_UNJUDGED if it has a caller. */
static inline enum pdx_stack_end find_caller(struct unwinding *u, struct pdx_stack_frame *listed)
{
	const struct pdx_unwind_rule *rule = u->rule;

	if (PDX_UNLIKELY(rule->kind != PDX_RULE_EXACT || rule->returns_from_signal)) {
		if (rule->kind == PDX_RULE_FIRST)
			return PDX_STACK_WHOLE;
		if (pdx_step_from_signal(&u->dump)) {
			mark_trampoline(listed);
			return arrive(u) ? PDX_STACK_UNJUDGED : PDX_STACK_DAMAGED;
		}
		if (rule->kind == PDX_RULE_NO_BINARY)
			return leave_vsyscall(u) ? PDX_STACK_UNJUDGED : PDX_STACK_BINARY_MISSING;
		if (rule->kind != PDX_RULE_EXACT)
			return guess_caller(u);
		mark_trampoline(listed);
	}

	enum pdx_step_result result = pdx_step_by_rule(&u->dump, rule);

	if (PDX_UNLIKELY(result))
		return end_after(result);
	return PDX_LIKELY(arrive(u)) || is_at_signal_frame(u) ? PDX_STACK_UNJUDGED
							      : PDX_STACK_DAMAGED;
}

bool pdx_unwind(struct pdx_unwinder *unwinder, struct pdx_sample_stack *stack,
		const struct pdx_record *sample, const struct pdx_task *task)
{
	uint64_t mask = sample->recorder->attr.sample_regs_user;
	struct pdx_sample_details details;
	bool sound = pdx_sample_details(sample, &details);
	struct unwinding u = {
		.unwinder = unwinder,
		.task = task,
		.frame.mapper = task,
		.moment = sample->moment,
		.dump = { .abi = abi_of(unwinder->arch, mask,
					details.user_abi == PERF_SAMPLE_REGS_ABI_32),
			  .bytes = details.user_stack.next,
			  .size = details.user_stack.left,
			  .stopped = true },
	};

	/* A thread of the kernel has no user side. */
	if (sound && !details.user_abi)
		return true;
	if (!sound || !u.dump.abi || !load_registers(&u.dump, details.user_registers, mask)) {
		stack->end = sound ? PDX_STACK_NO_UNWIND_RULE : PDX_STACK_DAMAGED;
		return true;
	}
	arrive(&u);
	while (!stack->end && !u.out_of_memory) {
		if (!pdx_vec_reserve(&stack->frames, stack->frames.count + 1))
			return false;

		struct pdx_stack_frame *listed = &stack->frames.items[stack->frames.count++];

		/* One by one, as they were stored: a wider load would have to wait. */
		listed->mapper = task;
		listed->ip = u.frame.ip;
		listed->at = u.frame.at;
		stack->end = stack->frames.count < MOST_UNWOUND_FRAMES ? find_caller(&u, listed)
								       : PDX_STACK_DAMAGED;
	}
	return !u.out_of_memory;
}
