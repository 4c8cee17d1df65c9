/* Random images: where their files go, and where they are mapped. */
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/ptsynth/world.h"

#define KERNEL_ADDRESS UINT64_C(0xffffffff81000000)
#define GUEST_ADDRESS UINT64_C(0xffffffffa1000000)
#define JIT_ADDRESS UINT64_C(0x7e0000001000)
#define JIT_ADDRESS_32 UINT64_C(0x60001000)

enum { JIT_AREA_BYTES = 0x10000 };

static struct image *new_image(struct world *world, struct image model)
{
	struct image *image = pool_new(world->pool, 1, struct image);

	*image = model;
	random_code(image, world->options, &world->dice, world->pool);
	return image;
}

static struct blob build_elf(const struct image *image)
{
	bool is_kernel = image->role == IMAGE_KERNEL || image->role == IMAGE_GUEST;
	struct elf_symbol text = { .name = "_text", .address = image->address };
	struct blob symbols = { 0 };

	blob_add(&symbols, &text, is_kernel ? sizeof(text) : 0);
	blob_add(&symbols, image->symbols, image->symbol_count * sizeof(text));
	struct blob file = elf_build(&(struct elf_spec){
		.code = image->bytes,
		.code_size = image->size,
		.address = image->address,
		.symbols = ITEMS(symbols, struct elf_symbol),
		.symbol_count = ITEM_COUNT(symbols, struct elf_symbol),
		.build_id = image->build_id,
		.shared = image->relocatable,
		.is_32_bit = image->is_32_bit,
	});

	blob_free(&symbols);
	return file;
}

/* Returns the file's whole path. */
static char *save(struct world *world, const struct image *image, const char *path)
{
	char *whole = pool_format(world->pool, "%s%s", world->capture->symfs, path);
	struct blob file = build_elf(image);

	blob_save(&file, whole);
	blob_free(&file);
	return whole;
}

/* Lays the file out as `perf record` does in its build-id cache. */
static void save_in_cache(struct world *world, const struct image *image, const char *name)
{
	const char *id = image->build_id;
	char *link = pool_format(world->pool, "%s/.debug/.build-id/%.2s/%s", world->capture->symfs,
				 id, id + 2);

	save(world, image, pool_format(world->pool, "/.debug/%s/%s/%s", image->path, id, name));
	make_parents(link);
	if (symlink(pool_format(world->pool, "../../%s/%s", image->path, id), link) &&
	    errno != EEXIST)
		err(1, "%s", link);
}

static struct image *new_file(struct world *world, struct image model)
{
	struct image *image = new_image(world, model);

	save(world, image, image->path);
	return image;
}

/* Fixed programs share an address, so that only the process tells their code apart. */
static struct image *new_program(struct world *world, const char *name, bool relocatable)
{
	return new_file(world, (struct image){
				       .path = pool_format(world->pool, "/opt/demo/%s", name),
				       .role = IMAGE_PROGRAM,
				       .is_32_bit = world->options->code32,
				       .relocatable = relocatable,
				       .address = (relocatable ? 0x1000 : 0x401000) +
						  16 * roll(&world->dice, 0, 200),
			       });
}

/* What `perf record --kcore` keeps: the symbols, and the code in a core file. */
static char *save_kcore(struct world *world, const struct image *kernel, const char *folder)
{
	char *kallsyms = pool_format(world->pool, "%s/%s/kallsyms", world->directory, folder);
	struct blob text = { 0 }, core = build_elf(kernel);

	blob_save(&text, pool_format(world->pool, "%s/%s/modules", world->directory, folder));
	blob_printf(&text, "%" PRIx64 " T _text\n", kernel->address);
	for (size_t i = 0; i < kernel->symbol_count; i++)
		blob_printf(&text, "%" PRIx64 " T %s\n", kernel->symbols[i].address,
			    kernel->symbols[i].name);
	blob_printf(&text, "%" PRIx64 " T _etext\n", kernel->address + kernel->size);
	blob_save(&text, kallsyms);
	blob_set_int(&core, offsetof(Elf64_Ehdr, e_type), ET_CORE, 2);
	blob_save(&core, pool_format(world->pool, "%s/%s/kcore", world->directory, folder));
	blob_free(&text);
	blob_free(&core);
	return kallsyms;
}

static void create_kernels(struct world *world)
{
	struct image *kernel = new_image(world, (struct image){ .path = "[kernel.kallsyms]",
								.role = IMAGE_KERNEL,
								.address = KERNEL_ADDRESS });

	world->kernel.image = kernel;
	save_in_cache(world, kernel, "elf");
	world->capture->vmlinux = save(world, kernel, "/boot/vmlinux");
	world->capture->kallsyms = save_kcore(world, kernel, "kcore_dir");
	if (!world->options->guest)
		return;
	const char *guest_name =
		pool_format(world->pool, "[guest.kernel.kallsyms.%d]", SYNTH_FIRST_PID);

	world->guest.image = new_image(world, (struct image){ .path = guest_name,
							      .role = IMAGE_GUEST,
							      .address = GUEST_ADDRESS });
	save(world, world->guest.image, "/boot/guest-vmlinux");
	save_in_cache(world, world->guest.image, "elf");
	save_kcore(world, world->guest.image,
		   pool_format(world->pool, "guestmount/%d/proc", SYNTH_FIRST_PID));
}

static struct replayed open_replay(struct world *world, const char *input)
{
	const char *log = strchr(input, '=');
	struct image *image = pool_new(world->pool, 1, struct image);

	if (*input != '/' || !log)
		errx(2, "'%s' is not /RECORDED/PATH=LOG", input);
	image->path = pool_format(world->pool, "%.*s", (int)(log - input), input);
	struct replay *replay = replay_open(
		image, pool_format(world->pool, "%s%s", world->capture->symfs, image->path),
		log + 1, world->pool);

	if (!replay_next(replay, NULL))
		errx(1, "%s: the log is empty", log + 1);
	return (struct replayed){ image, replay };
}

static void open_replays(struct world *world)
{
	const struct synth_options *options = world->options;

	world->replays = pool_new(world->pool, options->processes, struct replayed);
	for (unsigned i = 0; i < options->processes; i++)
		world->replays[i] = open_replay(world, options->replays[i]);
	world->programs[0] = world->replays[0].image;
	world->filter_start = options->filter_start;
	world->filter_end = options->filter_end;
}

void images_create(struct world *world)
{
	static const char *const names[PROGRAM_VARIANTS] = { "alpha", "beta", "gamma" };
	const struct synth_options *options = world->options;

	if (options->kernel)
		create_kernels(world);
	if (options->replays) {
		open_replays(world);
		return;
	}
	for (unsigned i = 0; i < PROGRAM_VARIANTS && i < options->processes; i++)
		world->programs[i] = new_program(world, names[i], i == 2);
	if (options->exec)
		world->exec_program = new_program(world, "delta", false);
	for (unsigned i = 0; i < options->libraries; i++)
		world->libraries[i] = new_file(
			world,
			(struct image){
				.path = pool_format(world->pool, "/opt/demo/lib/libdemo%u.so", i),
				.role = IMAGE_LIBRARY,
				.is_32_bit = options->code32 || (options->far_calls && i == 0),
				.relocatable = true,
				.address =
					PAGE_BYTES * (1 + 2 * i) + 16 * roll(&world->dice, 0, 200),
			});
	if (options->vdso) {
		world->vdso = new_image(world, (struct image){ .path = "[vdso]",
							       .role = IMAGE_VDSO,
							       .relocatable = true,
							       .address = ELF_CODE_PAGE });
		save_in_cache(world, world->vdso, "vdso");
	}
	const struct image *first = world->programs[0];

	world->filter_start = first->symbols[options->functions / 2].address;
	world->filter_end = first->address + first->size;
}

static struct mapping *add_mapping(struct world *world, struct space *space, struct image *image)
{
	struct mapping *mapping = pool_new(world->pool, 1, struct mapping);
	uint64_t slot = space->mapping_count;

	mapping->image = image;
	if (image->relocatable && image->is_32_bit)
		mapping->bias = 0xe0000000 + (slot << 24) + (roll(&world->dice, 0, 0x7ff) << 12);
	else if (image->relocatable)
		mapping->bias = (slot ? 0x7f0000000000 : 0x550000000000) + (slot << 31) +
				(roll(&world->dice, 0, 0x3ffff) << 12);
	space->mappings[space->mapping_count++] = mapping;
	return mapping;
}

struct space *images_load(struct world *world, struct image *program, int pid)
{
	struct space *space = pool_new(world->pool, 1, struct space);

	space->pid = pid;
	add_mapping(world, space, program);
	for (unsigned i = 0; i < MAX_MAPPINGS && world->libraries[i]; i++)
		add_mapping(world, space, world->libraries[i]);
	if (world->vdso)
		add_mapping(world, space, world->vdso);
	return space;
}

static const char *jitdump_path(struct world *world)
{
	return pool_format(world->pool, "/opt/demo/jit-%d.dump", SYNTH_FIRST_PID);
}

/* A runtime maps its dump once, so that the capture names it. Its times are TSC values. */
static void begin_jitdump(struct world *world, struct task *task, uint64_t address)
{
	enum { MAGIC = 0x4a695444, VERSION = 1, HEADER_SIZE = 40, USES_TSC = 1 };
	const uint32_t fields[] = { MAGIC, VERSION, HEADER_SIZE, EM_X86_64, 0, SYNTH_FIRST_PID };

	blob_add(&world->jitdump, fields, sizeof(fields));
	blob_int(&world->jitdump, tsc_at(task->now), 8);
	blob_int(&world->jitdump, USES_TSC, 8);
	recorder_plain_mmap(world, task,
			    &(struct perf_mmap){ .start = address - PAGE_BYTES,
						 .size = PAGE_BYTES,
						 .path = jitdump_path(world) });
	recorder_plain_mmap(world, task,
			    &(struct perf_mmap){ .start = address,
						 .size = JIT_AREA_BYTES,
						 .file_offset = address,
						 .path = "//anon",
						 .prot = PROT_READ | PROT_WRITE | PROT_EXEC });
	cpu_wait(world, task, 1000);
}

static void add_code_load(struct world *world, const struct task *task, const struct image *image)
{
	enum { CODE_LOAD = 0 };
	struct blob *dump = &world->jitdump;
	size_t start = dump->size;

	blob_int(dump, CODE_LOAD, 8);
	blob_int(dump, tsc_at(task->now), 8);
	blob_int(dump, task->truth.pid, 4);
	blob_int(dump, task->truth.tid, 4);
	blob_int(dump, image->address, 8);
	blob_int(dump, image->address, 8);
	blob_int(dump, image->size, 8);
	blob_int(dump, world->generations, 8);
	blob_text(dump, pool_format(world->pool, "generation_%u", world->generations), 1);
	blob_add(dump, image->bytes, image->size);
	blob_set_int(dump, start + 4, dump->size - start, 4);
}

void images_regenerate(struct world *world, struct task *task)
{
	struct space *space = task->space;
	struct image model = {
		.path = "//anon",
		.role = IMAGE_JIT,
		.is_32_bit = world->options->code32,
		.address = world->options->code32 ? JIT_ADDRESS_32 : JIT_ADDRESS,
	};

	if (space->mappings[space->mapping_count - 1]->image->role == IMAGE_JIT)
		space->mapping_count--;
	world->generations++;
	if (world->options->jitdump) {
		if (!world->jitdump.size)
			begin_jitdump(world, task, model.address);
		add_code_load(world, task,
			      add_mapping(world, space, new_image(world, model))->image);
		return;
	}
	uint64_t bias = model.address - ELF_CODE_PAGE;

	model.path = pool_format(world->pool, "/opt/demo/lib/plugin%u.so", world->generations);
	model.address = ELF_CODE_PAGE;
	model.relocatable = true;
	struct mapping *mapping = add_mapping(world, space, new_file(world, model));

	mapping->bias = bias;
	recorder_mmap(world, task, mapping);
}

void images_finish(struct world *world)
{
	if (world->jitdump.size)
		blob_save(&world->jitdump, pool_format(world->pool, "%s%s", world->capture->symfs,
						       jitdump_path(world)));
	blob_free(&world->jitdump);
}
