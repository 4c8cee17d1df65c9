/* What is mapped: the dsos, and their places in the address spaces. */
#include "machine/internal.h"

struct known_dso {
	struct {
		const char *path, *reference_symbol;
		uint64_t inode, inode_generation, reference_address, start, size;
		uint32_t device_major, device_minor;
		uint32_t kind;
		int32_t pid;
		struct pdx_build_id build_id;
	} key;
	struct pdx_dso *dso;
};

struct known_path {
	uint64_t key; /* its hash */
	const struct pdx_dso *latest;
};

/* perf leaves the kernel out when it may not read kallsyms, though the kernel is sampled. */
static bool lacks_its_kernel(const struct pdx_capture_info *info)
{
	for (size_t i = 0; i < info->event_count && !info->maps_kernel; i++)
		if (!info->events[i]->attr.exclude_kernel)
			return true;
	return false;
}

bool pdx_mappings_init(struct pdx_machine *machine)
{
	machine->dsos_by_identity = PDX_MAP(struct known_dso);
	machine->files_by_path = PDX_MAP(struct known_path);
	return !lacks_its_kernel(pdx_capture_info(machine->capture)) ||
	       pdx_map_kernel(machine, &(struct pdx_mmap){ .path = PDX_KERNEL_PATH }, 0);
}

void pdx_mappings_fini(struct pdx_machine *machine)
{
	pdx_map_fini(&machine->dsos_by_identity);
	pdx_map_fini(&machine->files_by_path);
	pdx_vec_fini(&machine->dsos);
	pdx_space_fini(&machine->kernel);
	pdx_space_fini(&machine->modules);
}

static bool list_under_path(struct pdx_machine *machine, struct pdx_dso *dso)
{
	uint64_t key = pdx_hash_bytes(dso->path, strlen(dso->path));
	struct known_path *known = pdx_map_insert(&machine->files_by_path, &key, NULL);

	if (!known)
		return false;
	if (known->latest && known->latest->path == dso->path)
		dso->previous = known->latest;
	known->latest = dso;
	return true;
}

const struct pdx_dso *pdx_machine_file_at(const struct pdx_machine *machine, const char *path)
{
	uint64_t key = pdx_hash_bytes(path, strlen(path));
	const struct known_path *known = pdx_map_find(&machine->files_by_path, &key);

	return known && pdx_equal(known->latest->path, path) ? known->latest : NULL;
}

bool pdx_dso_is_same_file(const struct pdx_dso *a, const struct pdx_dso *b)
{
	if (a->inode != b->inode)
		return false;
	/* For a generation that it does not know, perf writes 0, and perf inject 1. */
	if (a->inode_generation > 1 && b->inode_generation > 1)
		return a->inode_generation == b->inode_generation;
	/* On overlayfs and btrfs, /proc shows another device than the kernel's records. */
	return a->synthesized != b->synthesized ||
	       (a->device_major == b->device_major && a->device_minor == b->device_minor);
}

static const struct pdx_dso *intern_dso(struct pdx_machine *machine, struct pdx_dso model)
{
	model.path = pdx_intern(&machine->strings, model.path);
	if (!model.path)
		return NULL;

	struct known_dso wanted = { .key = {
					    model.path,
					    model.reference_symbol,
					    model.inode,
					    model.inode_generation,
					    model.reference_address,
					    model.start,
					    model.size,
					    model.device_major,
					    model.device_minor,
					    model.kind,
					    model.kind == PDX_DSO_ANONYMOUS ? model.pid : 0,
					    model.build_id,
				    } };
	struct known_dso *known = pdx_map_insert(&machine->dsos_by_identity, &wanted.key, NULL);

	if (!known)
		return NULL;
	if (known->dso) {
		known->dso->last_mapped = model.last_mapped;
		return known->dso;
	}

	struct pdx_dso *dso = pdx_arena_new(&machine->arena, struct pdx_dso);

	if (!dso || !pdx_vec_push(&machine->dsos, dso))
		return NULL;
	*dso = model;
	dso->index = (uint32_t)machine->dsos.count - 1;
	known->dso = dso;
	return !dso->has_inode || list_under_path(machine, dso) ? dso : NULL;
}

/* The record's own build id, or else the one that the header lists under this name. */
static struct pdx_build_id build_id_of(const struct pdx_machine *machine,
				       const struct pdx_mmap *mmap, const char *name)
{
	const struct pdx_build_id *listed = pdx_capture_build_id(machine->capture, name);

	return mmap->build_id.size || !listed ? mmap->build_id : *listed;
}

static uint64_t end_of(uint64_t start, uint64_t size)
{
	return size > UINT64_MAX - start ? UINT64_MAX : start + size;
}

static struct pdx_space_entry entry_of(const struct pdx_mmap *mmap, uint64_t time)
{
	return (struct pdx_space_entry){
		mmap->start, end_of(mmap->start, mmap->size), mmap->file_offset, time, NULL, NULL,
	};
}

static bool is_anonymous(const struct pdx_mmap *mmap)
{
	static const char *const prefixes[] = {
		"//anon",  "/dev/zero", "/anon_hugepage", "/SYSV",
		"/memfd:", "[anon",	"[heap]",	  "[stack",
	};

	for (size_t i = 0; i < PDX_COUNT(prefixes); i++)
		if (pdx_starts_with(mmap->path, prefixes[i]))
			return !mmap->build_id.size;
	return !*mmap->path || pdx_starts_with(pdx_base_name(mmap->path), "libhugetlbfs.tmp.");
}

static bool has_64_bit_kernel(const struct pdx_machine *machine)
{
	const char *arch = pdx_capture_info(machine->capture)->arch;

	return !arch || strstr(arch, "64") || pdx_equal(arch, "s390x");
}

bool pdx_map_user(struct pdx_machine *machine, const struct pdx_mmap *mmap, uint64_t time)
{
	struct pdx_space_entry entry = entry_of(mmap, time);
	struct pdx_space *space = pdx_process_space(machine, mmap->pid);
	struct pdx_dso dso = { .kind = PDX_DSO_FILE, .path = mmap->path, .pid = mmap->pid };

	if (is_anonymous(mmap)) {
		dso.kind = PDX_DSO_ANONYMOUS;

		entry.file_offset = entry.start;
	} else if (pdx_equal(mmap->path, "[vdso]")) {
		/* A 32-bit process has another vdso than the one that the header calls [vdso]. */
		bool narrow = entry.end <= UINT32_MAX && has_64_bit_kernel(machine);

		dso.kind = PDX_DSO_VDSO;
		dso.build_id = build_id_of(machine, mmap, narrow ? "[vdso32]" : "[vdso]");
		entry.file_offset = 0;
	} else {
		dso.build_id = build_id_of(machine, mmap, mmap->path);
		dso.has_inode = mmap->inode != 0;
		dso.device_major = mmap->device_major;
		dso.device_minor = mmap->device_minor;
		dso.inode = mmap->inode;
		dso.inode_generation = mmap->inode_generation;
		dso.id_by_path = dso.build_id.size && !mmap->build_id.size;
		dso.synthesized = mmap->synthesized;
		dso.last_mapped = time;
	}
	entry.dso = intern_dso(machine, dso);
	machine->generation++;
	return space && entry.dso && pdx_space_add_keeping_text(machine, space, entry, mmap) &&
	       pdx_thread_ensure(machine, mmap->pid, mmap->tid, time);
}

/*
 * Old versions of perf start the kernel at 0, and so does one that may not see its addresses.
 * Taken at their word, they would give the kernel every unmapped address of user space.
 */
static void mend_kernel_range(const struct pdx_machine *machine, struct pdx_space_entry *entry)
{
	uint64_t lowest = has_64_bit_kernel(machine) ? UINT64_C(1) << 63 : UINT64_C(1) << 31;
	uint64_t reference = entry->file_offset;

	if (entry->end == entry->start)
		entry->end = UINT64_MAX;
	if (entry->start < lowest && reference > entry->start)
		entry->start = reference;
	else if (!entry->start)
		entry->start = lowest;
	if (entry->end <= entry->start)
		entry->end = UINT64_MAX;
}

static bool map_kernel_proper(struct pdx_machine *machine, const struct pdx_mmap *mmap,
			      uint64_t time)
{
	const char *bracket = strchr(mmap->path, ']');
	struct pdx_space_entry entry = entry_of(mmap, time);
	struct pdx_dso dso = {
		.kind = PDX_DSO_KERNEL,
		.path = PDX_KERNEL_PATH,
		.build_id = build_id_of(machine, mmap, PDX_KERNEL_PATH),
		.reference_symbol = pdx_intern(&machine->strings,
					       bracket && bracket[1] ? bracket + 1 : "_text"),
		.reference_address = mmap->file_offset,
	};

	mend_kernel_range(machine, &entry);
	dso.start = entry.file_offset = machine->kernel_start = entry.start;
	dso.size = entry.end - entry.start;
	entry.dso = machine->kernel_dso = intern_dso(machine, dso);
	return dso.reference_symbol && entry.dso && pdx_space_add(&machine->kernel, entry);
}

bool pdx_map_kernel(struct pdx_machine *machine, const struct pdx_mmap *mmap, uint64_t time)
{
	struct pdx_space_entry entry = entry_of(mmap, time);

	machine->generation++;
	if (pdx_starts_with(mmap->path, "[kernel.kallsyms"))
		return map_kernel_proper(machine, mmap, time);

	/* x86 maps its entry code again for each CPU. The offset is the address of the original. */
	if (pdx_equal(mmap->path, "__entry_SYSCALL_64_trampoline")) {
		entry.dso = machine->kernel_dso;
		return pdx_space_add(&machine->modules, entry);
	}
	if (!entry.start) /* perf was not allowed to see where the module is */
		return true;

	entry.file_offset = 0;

	/* Old versions of perf let the last module run to the end of memory. */
	if (entry.start < machine->kernel_start)
		entry.end = PDX_MIN(entry.end, machine->kernel_start);
	entry.dso = intern_dso(machine, (struct pdx_dso){
						.kind = PDX_DSO_MODULE,
						.start = entry.start,
						.size = entry.end - entry.start,
						.path = mmap->path,
						.build_id = build_id_of(machine, mmap, mmap->path),
					});
	return entry.dso && pdx_space_add(&machine->modules, entry);
}

bool pdx_map_ksymbol(struct pdx_machine *machine, const struct pdx_ksymbol *symbol, uint64_t time)
{
	struct pdx_space_entry entry = {
		symbol->start, end_of(symbol->start, symbol->size), 0, time, NULL, NULL
	};

	machine->generation++;
	if (!symbol->removed) {
		entry.dso = intern_dso(machine, (struct pdx_dso){
							.kind = PDX_DSO_KERNEL_SYMBOL,
							.start = symbol->start,
							.size = symbol->size,
							.path = symbol->name,
						});
		if (!entry.dso)
			return false;
	}
	return pdx_space_add(&machine->modules, entry);
}

bool pdx_machine_mapping(const struct pdx_machine *machine, const struct pdx_task *task,
			 uint64_t address, uint64_t time, struct pdx_mapping *mapping)
{
	*mapping = (struct pdx_mapping){ .end = UINT64_MAX, .until = UINT64_MAX };
	if (task->space == &machine->guest)
		return false;
	pdx_space_find(task->space, address, time, mapping);
	if (!mapping->dso)
		pdx_space_find(&machine->modules, address, time, mapping);
	if (!mapping->dso)
		pdx_space_find(&machine->kernel, address, time, mapping);
	return mapping->dso != NULL;
}

size_t pdx_machine_dso_count(const struct pdx_machine *machine)
{
	return machine->dsos.count;
}

const struct pdx_dso *pdx_machine_dso_at(const struct pdx_machine *machine, size_t index)
{
	return machine->dsos.items[index];
}
