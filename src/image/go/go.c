#include "image/go/go.h"

#include "base/arena.h"
#include "base/bisect.h"
#include "image/go/table.h"

enum { MOST_PADDING = 64 };

struct range {
	uint64_t end;
	int32_t value;
};

typedef PDX_VEC(struct range) range_list;

struct pdx_go {
	struct pdx_go_table table;
	struct pdx_symbol *symbols; /* of each function, once it has been asked for */
	struct pdx_arena names;
	bool abis_known, has_two_abis, runtime_has_maps;
	bool out_of_memory;

	/* Programs can only be run from their start, so those of the last function are kept. */
	uint32_t number; /* UINT32_MAX at first */
	struct pdx_go_function function;
	range_list files, lines, call_numbers;
};

enum pdx_status pdx_go_open(struct pdx_go **go, const struct pdx_elf *elf, struct pdx_error *err)
{
	struct pdx_go *made = calloc(1, sizeof(*made));

	if (!made)
		return pdx_fail_memory(err);
	made->number = UINT32_MAX;

	enum pdx_status status = pdx_go_table_open(&made->table, elf, err);

	if (status == PDX_OK &&
	    !(made->symbols = calloc(made->table.function_count, sizeof(*made->symbols))))
		status = pdx_fail_memory(err);
	if (status == PDX_OK)
		*go = made;
	else
		pdx_go_close(made);
	return status;
}

void pdx_go_close(struct pdx_go *go)
{
	if (!go)
		return;
	pdx_go_table_fini(&go->table);
	free(go->symbols);
	pdx_arena_fini(&go->names);
	pdx_vec_fini(&go->files);
	pdx_vec_fini(&go->lines);
	pdx_vec_fini(&go->call_numbers);
	free(go);
}

bool pdx_go_covers_text(const struct pdx_go *go)
{
	const struct pdx_go_table *table = &go->table;
	GElf_Shdr text;

	return pdx_elf_named_section(table->memory.elf, ".text", &text) &&
	       pdx_go_function_start(table, 0) <= text.sh_addr + MOST_PADDING &&
	       pdx_go_function_start(table, table->function_count) + MOST_PADDING >=
		       text.sh_addr + text.sh_size;
}

bool pdx_go_has_inline_chains(const struct pdx_go *go)
{
	return go->table.has_inlining;
}

bool pdx_go_out_of_memory(const struct pdx_go *go)
{
	return go->out_of_memory;
}

static bool find_function(const struct pdx_go_table *table, uint64_t address, uint32_t *number)
{
	size_t begun = pdx_bisect(i, 0, table->function_count + 1,
				  pdx_go_function_start(table, (uint32_t)i) <= address);

	*number = (uint32_t)begun - 1;
	return *number < table->function_count;
}

/* Up to the next function there may be padding, or code in another language. */
static uint64_t size_of(const struct pdx_go_table *table, const struct pdx_go_function *function)
{
	struct pdx_go_program program = pdx_go_program(table, function->frame_sizes);
	uint64_t room = function->limit - function->start;

	while (program.end < room && pdx_go_program_step(&program))
		continue;
	return program.end ? PDX_MIN(program.end, room) : room;
}

static bool is_from(const struct pdx_go_table *table, const struct pdx_go_function *function,
		    const char *ending)
{
	struct pdx_go_program program = pdx_go_program(table, function->files);
	const char *file =
		pdx_go_program_step(&program) ? pdx_go_file(table, function, program.value) : NULL;

	return file && pdx_ends_with(file, ending);
}

/* Another function of this name. Its own name is NULL if there is none. */
static struct pdx_go_function find_twin(const struct pdx_go_table *table,
					const struct pdx_go_function *function)
{
	for (uint32_t i = 0; i < table->function_count; i++) {
		const char *name = pdx_go_function_name(table, i);

		if (name && pdx_equal(name, function->name) &&
		    pdx_go_function_start(table, i) != function->start)
			return pdx_go_function(table, i);
	}
	return (struct pdx_go_function){ 0 };
}

static struct pdx_go_function find_named(const struct pdx_go_table *table, const char *name)
{
	return find_twin(table, &(struct pdx_go_function){ .name = name });
}

/* Every program has these: a Go function that assembler calls, and the other way round. */
static void learn_abis(struct pdx_go *go)
{
	if (go->abis_known)
		return;

	struct pdx_go_function first = find_named(&go->table, "runtime.schedinit");

	go->has_two_abis = first.name && find_twin(&go->table, &first).name;
	go->runtime_has_maps = find_named(&go->table, "runtime.systemstack").has_argument_map;
	go->abis_known = true;
}

/* In Go 1.17 to 1.20, nothing in the table tells these from the runtime's ABI0 assembler. */
static bool is_runtime_exception(const struct pdx_go_table *table, const char *name)
{
	static const struct {
		const char *prefix;
		unsigned last_format;
	} exceptions[] = {
		{ "asyncPreempt", 16 },
		{ "cgoSigtramp", 16 },
		{ "sigpanic0", 16 },
		{ "sigreturn", 16 },
		{ "sigtramp", 16 },
		{ "cmpstring", 20 },
		{ "debugCallV2", 20 },
		{ "duff", 20 },
		{ "gcWriteBarrier", 20 },
		{ "mcall", 20 },
		{ "memclr", 20 },
		{ "memequal", 20 },
		{ "memhash", 20 },
		{ "memmove", 20 },
		{ "panic", 20 },
		{ "retpoline", 20 },
		{ "sigprofNonGoWrapper", 20 },
		{ "strhash", 20 },
	};

	for (size_t i = 0; i < PDX_COUNT(exceptions); i++)
		if (table->format <= exceptions[i].last_format &&
		    pdx_starts_with(name + strlen("runtime."), exceptions[i].prefix))
			return true;
	return false;
}

/* The compiler maps the arguments of assembler that Go declares, unless they are in registers. */
static bool is_abi0_assembler(struct pdx_go *go, const struct pdx_go_function *function)
{
	if (!is_from(&go->table, function, ".s"))
		return false;
	learn_abis(go);
	if (!go->runtime_has_maps && pdx_starts_with(function->name, "runtime."))
		return !is_runtime_exception(&go->table, function->name);
	return function->has_argument_map;
}

/* A wrapper has the ABI that its function has not. That may be gone, if it was inlined there. */
static bool is_abi0_wrapper(struct pdx_go *go, const struct pdx_go_function *function)
{
	struct pdx_go_function twin = find_twin(&go->table, function);
	uint32_t offset;

	if (twin.name)
		return !is_abi0_assembler(go, &twin);

	const char *inlined = pdx_go_inlined_call(&go->table, function, 0, &offset);

	return inlined && pdx_equal(inlined, function->name);
}

/* Whether it takes its arguments on the stack, in a program where most are in registers. */
static bool is_abi0(struct pdx_go *go, const struct pdx_go_function *function)
{
	const char *name = function->name;
	bool on_stack;

	if (strpbrk(name, "(["))
		return false;
	if (is_from(&go->table, function, "<autogenerated>"))
		on_stack = is_abi0_wrapper(go, function);
	else
		on_stack = is_abi0_assembler(go, function) || strstr(name, "._Cfunc_") ||
			   strstr(name, "._C2func_");
	if (on_stack)
		learn_abis(go);
	return on_stack && go->has_two_abis;
}

/* As the linker spells it in a symbol table. NULL if memory ran out. */
static const char *symbol_name(struct pdx_go *go, const struct pdx_go_function *function)
{
	static const char middle_dot[] = "\u00b7";
	const char *suffix = is_abi0(go, function) ? ".abi0" : "";

	if (!*suffix && !strstr(function->name, middle_dot))
		return function->name;

	char *name = pdx_arena_printf(&go->names, "%s%s", function->name, suffix);

	for (char *dot = name; dot && (dot = strstr(dot, middle_dot));) {
		*dot++ = '.';
		memmove(dot, dot + 1, strlen(dot));
	}
	return name;
}

bool pdx_go_symbol(struct pdx_go *go, uint64_t address, struct pdx_symbol *symbol)
{
	uint32_t number;

	if (!find_function(&go->table, address, &number))
		return false;

	struct pdx_symbol *known = &go->symbols[number];

	if (!known->name) {
		struct pdx_go_function function = pdx_go_function(&go->table, number);

		if (!function.name)
			return false;
		*known = (struct pdx_symbol){ .name = symbol_name(go, &function),
					      .start = function.start,
					      .size = size_of(&go->table, &function) };
		go->out_of_memory |= !known->name;
	}
	*symbol = *known;
	return known->name && address - known->start < known->size;
}

static void run_program(struct pdx_go *go, uint64_t address, range_list *ranges)
{
	struct pdx_go_program program = pdx_go_program(&go->table, address);

	ranges->count = 0;
	while (program.end < go->function.limit - go->function.start &&
	       pdx_go_program_step(&program))
		go->out_of_memory |=
			!pdx_vec_push(ranges, (struct range){ program.end, program.value });
}

/* -1 if it has none. */
static int32_t value_at(const range_list *ranges, uint64_t offset)
{
	size_t at = pdx_bisect(i, 0, ranges->count, ranges->items[i].end <= offset);

	return at < ranges->count ? ranges->items[at].value : -1;
}

size_t pdx_go_frames(struct pdx_go *go, uint64_t address, struct pdx_frame frames[PDX_MOST_FRAMES])
{
	const struct pdx_go_function *function = &go->function;
	uint32_t number;

	if (!find_function(&go->table, address, &number))
		return 0;
	if (number != go->number) {
		go->number = number;
		go->function = pdx_go_function(&go->table, number);
		run_program(go, function->files, &go->files);
		run_program(go, function->lines, &go->lines);
		run_program(go, function->call_numbers, &go->call_numbers);
	}

	uint64_t offset = address - function->start;
	int32_t callee = INT32_MAX;

	/* Calls are numbered after their callers, so a chain ends. */
	for (size_t count = 0;; count = PDX_MIN(count + 1, PDX_MOST_FRAMES - 1)) {
		int32_t line = value_at(&go->lines, offset);
		int32_t call = value_at(&go->call_numbers, offset);
		uint32_t call_offset = 0;

		frames[count] = (struct pdx_frame){
			.function = call < 0 ? function->name
					     : pdx_go_inlined_call(&go->table, function, call,
								   &call_offset),
			.file = pdx_go_file(&go->table, function, value_at(&go->files, offset)),
			.line = (uint32_t)line,
		};
		if (line < 0 || call >= callee || !frames[count].function || !frames[count].file)
			return 0;
		if (call < 0)
			return count + 1;
		callee = call;
		offset = call_offset;
	}
}
