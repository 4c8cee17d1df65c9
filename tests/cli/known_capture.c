#include "cli/known_capture.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "support/elf_writer.h"
#include "support/perf_writer.h"
#include "support/run.h"

static const char *number(int value)
{
	return value < 0 ? UNKNOWN : formatted("%d", value);
}

/* `symbols` is what nm -S prints. */
static const char *symbol_at(const char *symbols, uint64_t address)
{
	for (const char *line = symbols; *line; line = strchr(line, '\n') + 1) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16), size = strtoull(rest, &rest, 16);

		if (address - start < size)
			return formatted("%.*s", (int)strcspn(rest + 3, "\n"), rest + 3);
	}
	return UNKNOWN;
}

static void add_counts(struct known_capture *known, const struct synth_capture *capture)
{
	const char *dso = "", *symbols = NULL;

	for (size_t i = 0; i < capture->count_count; i++) {
		const struct synth_count *row = &capture->counts[i];

		if (strcmp(dso, row->dso) != 0) {
			dso = formatted("%s", row->dso);
			symbols = *dso == '/' ? run_ok("nm -S %s%s", capture->symfs, dso) : NULL;
		}

		struct fact fact = {
			.values = { [PID] = number(row->pid),
				    [TID] = number(row->tid),
				    [COMM] = formatted("%s", row->comm),
				    [DSO] = dso,
				    [SYMBOL] = symbols ? symbol_at(symbols, row->address) : NULL },
			.total = { row->count, row->count },
		};

		if (!pdx_vec_push(&known->facts[0], fact))
			abort();
	}
}

static void add_steps(struct known_capture *known, const struct synth_capture *capture)
{
	for (size_t i = 0, run = 1; i < capture->step_count; i++, run++) {
		const struct synth_step *step = &capture->steps[i];

		if (i + 1 < capture->step_count && step[1].tid == step->tid &&
		    step[1].cpu == step->cpu)
			continue;

		struct fact fact = {
			.values = { number(step->pid), number(step->tid), number(step->cpu) },
			.total = { run, run },
		};

		if (!pdx_vec_push(&known->facts[1], fact))
			abort();
		run = 0;
	}
}

struct known_capture known_trace(const struct synth_options *options)
{
	const char *name =
		options->name ? options->name : formatted("trace%" PRIu64, options->seed);
	struct synth_capture *capture = synth_generate(options, scratch(name));
	struct known_capture known = {
		.name = name,
		.path = formatted("%s", capture->path),
		.options = "",
		.traced = true,
		.timed = has_times(options),
		.event_count = 1,
		.first_time = capture->steps[0].time,
		.last_time = capture->steps[capture->step_count - 1].time,
	};

	for (const char *const *argument = capture->arguments; *argument; argument++)
		known.options = formatted("%s %s", known.options, *argument);
	add_counts(&known, capture);
	add_steps(&known, capture);
	synth_free(capture);
	return known;
}

enum {
	THREADS = 5,
	CPUS = 3,
	SAMPLES = 300,
	PAGE = 0x1000,
	SLOTS = 3, /* a process maps a binary at each */
	FIRST_SLOT = 0x10000000,
	FUNCTIONS = 4, /* in a binary, each followed by a gap of its own size */
	FUNCTION_SIZE = 0x20,
};
#define KERNEL_START UINT64_C(0xffffffff81000000)

static const char *const events[] = { "cycles", "instructions", "cache-misses:u" };
static const char *const comms[] = { "alpha", "beta", "pool worker" };
static const struct {
	const char *path, *functions[FUNCTIONS];
	bool missing;
} binaries[] = {
	{ "/opt/demo/app", .functions = { "main", "parse", "draw", "init" } },
	{ "/opt/demo/libone.so", .functions = { "copy", "fill", "scan", "init" } },
	{ "/opt/demo/stripped.so", .missing = false },
	{ "/opt/demo/missing.so", .missing = true },
};

/* Threads 0 to 2 are one process, and the others a second. */
struct machine {
	struct dice dice;
	struct perf_writer *writer;
	uint64_t time;
	const char *comms[THREADS];
	size_t mapped[2][SLOTS];
	bool has_chains[LENGTH(events)];
};

static void write_binaries(const char *symfs)
{
	uint8_t code[2 * FUNCTIONS * FUNCTION_SIZE];

	for (size_t i = 0; i < sizeof(code); i++)
		code[i] = (uint8_t[]){ 0x90, 0x50, 0x58, 0xc3 }[i % 4]; /* nop, push, pop, ret */
	for (size_t i = 0; i < LENGTH(binaries); i++) {
		struct elf_symbol symbols[FUNCTIONS];
		struct elf_spec spec = { code, sizeof(code), .symbols = symbols, .shared = true };

		for (size_t j = 0; j < FUNCTIONS && binaries[i].functions[j]; j++)
			symbols[spec.symbol_count++] =
				(struct elf_symbol){ binaries[i].functions[j],
						     PAGE + 2 * j * FUNCTION_SIZE,
						     .size = FUNCTION_SIZE };
		if (!binaries[i].missing)
			elf_write(formatted("%s%s", symfs, binaries[i].path), &spec);
	}
}

static struct perf_origin next_origin(struct machine *machine, int thread)
{
	machine->time += roll(&machine->dice, 1, 2000000);
	return (struct perf_origin){ .pid = thread < 3 ? 100 : 103,
				     .tid = 100 + thread,
				     .time = machine->time,
				     .cpu = (unsigned)roll(&machine->dice, 0, CPUS - 1) };
}

static void rename_thread(struct machine *machine, int thread)
{
	machine->comms[thread] = comms[roll(&machine->dice, 0, LENGTH(comms) - 1)];
	perf_writer_comm(machine->writer, next_origin(machine, thread), machine->comms[thread],
			 false);
}

static void map_binary(struct machine *machine, int thread, uint64_t slot)
{
	size_t binary = roll(&machine->dice, 0, LENGTH(binaries) - 1);

	machine->mapped[thread >= 3][slot] = binary;
	perf_writer_mmap(machine->writer, next_origin(machine, thread),
			 &(struct perf_mmap){ FIRST_SLOT + slot * PAGE, PAGE, ELF_CODE_PAGE,
					      .path = binaries[binary].path });
}

/* The slot after the last is not mapped. */
static uint64_t user_address(struct dice *dice)
{
	uint64_t slot = roll(dice, 0, SLOTS);

	return FIRST_SLOT + slot * PAGE + roll(dice, 0, 2 * FUNCTIONS * FUNCTION_SIZE - 1);
}

static const char *user_symbol(const struct machine *machine, int thread, uint64_t address)
{
	uint64_t slot = (address - FIRST_SLOT) / PAGE, part = address % PAGE / FUNCTION_SIZE;
	const char *name =
		slot < SLOTS && part % 2 == 0 && part / 2 < FUNCTIONS
			? binaries[machine->mapped[thread >= 3][slot]].functions[part / 2]
			: NULL;

	return name ? name : UNKNOWN;
}

/* chain[1] is the sample's own address. A caller is one byte before its return address, unless it
 * was interrupted, as the first after a marker is. */
static void note_callers(const struct machine *machine, int thread, const uint64_t *chain,
			 size_t count, struct fact *fact)
{
	uint64_t marker = chain[0];

	fact->values[THROUGH] = formatted(",%s,", fact->values[SYMBOL]);
	for (size_t i = 2; i < count; i++) {
		if (chain[i] == PERF_CONTEXT_USER) {
			marker = chain[i];
			continue;
		}

		const char *name =
			marker == PERF_CONTEXT_USER
				? user_symbol(machine, thread, chain[i] - (chain[i - 1] != marker))
				: UNKNOWN;

		fact->values[CALLER] = fact->values[CALLER] ? fact->values[CALLER] : name;
		fact->values[THROUGH] = formatted("%s%s,", fact->values[THROUGH], name);
	}
	fact->values[CALLER] = fact->values[CALLER] ? fact->values[CALLER] : UNKNOWN;
}

static struct fact write_sample(struct machine *machine, int thread, unsigned event)
{
	struct dice *dice = &machine->dice;
	struct perf_origin origin = next_origin(machine, thread);
	uint64_t chain[8] = { PERF_CONTEXT_USER, user_address(dice) };
	uint64_t slot = (chain[1] - FIRST_SLOT) / PAGE;
	struct perf_sample sample = { .period = roll(dice, 1, 9999), .callchain = { chain, 2 } };
	struct fact fact = {
		.values = { number(origin.pid), number(origin.tid), number((int)origin.cpu),
			    machine->comms[thread], UNKNOWN, UNKNOWN, events[event] },
		.time = origin.time,
		.total = { 1, sample.period },
	};

	if (one_in(dice, 8)) {
		bool guest = !one_in(dice, 3);

		chain[0] = guest ? PERF_CONTEXT_GUEST_USER : PERF_CONTEXT_HV;
		sample.misc = guest ? PERF_RECORD_MISC_GUEST_USER : PERF_RECORD_MISC_HYPERVISOR;
	} else if (one_in(dice, 8)) {
		bool guest = one_in(dice, 3);

		chain[0] = guest ? PERF_CONTEXT_GUEST_KERNEL : PERF_CONTEXT_KERNEL;
		chain[1] = KERNEL_START + roll(dice, 0, 9);
		chain[sample.callchain.count++] = PERF_CONTEXT_USER;
		sample.misc = guest ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_KERNEL;
		fact.values[DSO] = guest ? UNKNOWN : "[kernel.kallsyms]";
	} else if (slot < SLOTS) {
		size_t binary = machine->mapped[thread >= 3][slot];

		fact.values[DSO] = binaries[binary].path;
		fact.values[SYMBOL] = user_symbol(machine, thread, chain[1]);
	}
	for (uint64_t callers = roll(dice, 0, 4); callers--;)
		chain[sample.callchain.count++] = user_address(dice);
	note_callers(machine, thread, chain,
		     machine->has_chains[event] ? sample.callchain.count : 0, &fact);
	sample.ip = chain[1];
	origin.event = event;
	perf_writer_sample(machine->writer, origin, &sample);
	return fact;
}

static void boot(struct machine *machine, size_t event_count)
{
	for (size_t i = 0; i < event_count; i++) {
		struct perf_event_attr attr = perf_default_attr();

		attr.config = i;
		machine->has_chains[i] = !one_in(&machine->dice, 4);
		attr.sample_type |= machine->has_chains[i] ? PERF_SAMPLE_CALLCHAIN : 0;
		perf_writer_event(machine->writer, events[i], &attr);
	}
	perf_writer_mmap(machine->writer, (struct perf_origin){ .pid = -1 },
			 &(struct perf_mmap){ KERNEL_START, PAGE, KERNEL_START,
					      .path = "[kernel.kallsyms]_text" });
	for (int thread = 0; thread < THREADS; thread++) {
		machine->comms[thread] = formatted(":%d", 100 + thread);
		if (thread % 3 != 1)
			rename_thread(machine, thread);
		for (uint64_t slot = 0; thread % 3 == 0 && slot < SLOTS; slot++)
			map_binary(machine, thread, slot);
	}
}

struct known_capture known_samples(uint64_t seed)
{
	const char *name = formatted("samples%" PRIu64, seed);
	const char *symfs = scratch(formatted("%s/symfs", name));
	struct machine machine = { .dice = { seed }, .time = 5000000000 };
	struct known_capture known = {
		.name = name,
		.path = scratch(formatted("%s/perf.data", name)),
		.options = formatted("--symfs %s", symfs),
		.timed = true,
		.event_count = 1 + seed % LENGTH(events),
	};

	write_binaries(symfs);
	machine.writer =
		perf_writer_open(known.path, &(struct perf_writer_options){ .cpus = CPUS });
	boot(&machine, known.event_count);
	for (unsigned i = 0; i < SAMPLES; i++) {
		int thread = (int)roll(&machine.dice, 0, THREADS - 1);

		if (one_in(&machine.dice, 100))
			rename_thread(&machine, thread);
		if (one_in(&machine.dice, 30))
			map_binary(&machine, thread, roll(&machine.dice, 0, SLOTS - 1));
		if (one_in(&machine.dice, 20))
			perf_writer_round(machine.writer);

		struct fact fact = write_sample(&machine, thread, i % known.event_count);

		cr_assert(pdx_vec_push(&known.facts[0], fact));
	}
	perf_writer_close(machine.writer);
	known.first_time = known.facts[0].items[0].time;
	known.last_time = machine.time;
	return known;
}

void known_capture_fini(struct known_capture *capture)
{
	pdx_vec_fini(&capture->facts[0]);
	pdx_vec_fini(&capture->facts[1]);
}

/* In this order, the least of some verdicts is their conjunction. */
enum verdict { NO, PERHAPS, YES };

static enum verdict meets(const struct fact *fact, const struct condition *condition)
{
	const char *value = fact->values[condition->key], *glob = condition->glob;

	if (!value)
		return PERHAPS;
	if (condition->key == THROUGH)
		return strstr(value, formatted(",%s,", condition->list)) ? YES : NO;
	if (glob)
		return strcmp(glob, value) == 0 || fnmatch(glob, value, FNM_EXTMATCH) == 0 ? YES
											   : NO;
	for (const char *at = condition->list; (at = strstr(at, value)); at++)
		if ((at == condition->list || at[-1] == ',') && strchr(",", at[strlen(value)]))
			return YES;
	return NO;
}

static enum verdict is_in_time(const struct fact *fact, const struct selection *selection)
{
	uint64_t time = fact->time, slack = selection->rounded;

	if (!selection->to)
		return YES;
	if (time && (time + slack < selection->from || time - slack > selection->to))
		return NO;
	return time && time - slack >= selection->from && time + slack <= selection->to ? YES
											: PERHAPS;
}

bool true_total(const struct known_capture *capture, const struct selection *selection,
		struct total *total)
{
	for (size_t i = 0; i < LENGTH(capture->facts) && capture->facts[i].count; i++) {
		bool certain = true;

		*total = (struct total){ 0 };
		pdx_vec_each (fact, &capture->facts[i]) {
			enum verdict verdict = is_in_time(fact, selection);

			for (size_t j = 0; j < selection->count; j++)
				verdict = PDX_MIN(verdict, meets(fact, &selection->conditions[j]));
			certain &= verdict != PERHAPS;
			total->count += verdict == YES ? fact->total.count : 0;
			total->weight += verdict == YES ? fact->total.weight : 0;
		}
		if (certain)
			return true;
	}
	return false;
}

struct total measure(const char *command)
{
	char *rest;
	uint64_t count = strtoull(run_ok("%s", command), &rest, 10);

	return (struct total){ count, strtoull(rest, NULL, 10) };
}
