/* Finding what a process's JIT compiler wrote about its anonymous memory. */
#include <inttypes.h>
#include <time.h>

#include "base/number.h"
#include "image/jit/jit.h"
#include "image/jit/perf_map.h"
#include "locate/lookup.h"

#define NO_LAYER UINT32_MAX
#define UNUSABLE_REMEDY "give the file that the JIT compiler wrote with --symfs DIR"
#define SECOND UINT64_C(1000000000)

/* Once there are so many bytes of perf maps, further ones are slower to read, but take no room. */
enum { RESIDENT_MAP_BYTES = 32 << 20 };

/* A jitdump file or a perf map. */
struct jit_file {
	const char *path; /* NULL if none was found */
	const char *packed;
	bool verified;
	struct pdx_file mapped;
};

enum clock_fit { CLOCK_SAME, CLOCK_NEAR, CLOCK_UNRELATED };

/* The dump is asked first: it has code and times, which the map lacks. */
struct pdx_jit_files {
	struct jit_file dump, map;
	struct pdx_jit dumped;
	struct pdx_perf_map listed;
	enum clock_fit clock;
	struct pdx_obstacle dump_obstacle;
	struct pdx_trail trail;
};

struct process {
	int32_t key;
	/* A JIT compiler maps its dump, so that perf records the name. */
	const struct pdx_dso *dump;
	struct pdx_jit_files *files; /* NULL until they are looked for */
};

struct pdx_jit_index {
	struct pdx_map processes;
	size_t dsos_seen, map_bytes;
	PDX_VEC(struct pdx_jit_files *) all_files;
};

static bool is_dump(const struct pdx_dso *dso)
{
	const char *name = pdx_base_name(dso->path);

	return dso->kind == PDX_DSO_FILE && pdx_starts_with(name, "jit-") &&
	       (pdx_ends_with(name, ".dump") || pdx_ends_with(name, ".dump (deleted)"));
}

static bool index_dumps(struct pdx_jit_index *index, const struct pdx_machine *machine)
{
	for (; index->dsos_seen < pdx_machine_dso_count(machine); index->dsos_seen++) {
		const struct pdx_dso *dso = pdx_machine_dso_at(machine, index->dsos_seen);

		if (!is_dump(dso))
			continue;

		struct process *process = pdx_map_insert(&index->processes, &dso->pid, NULL);

		if (!process)
			return false;
		process->dump = dso;
		process->files = NULL;
	}
	return true;
}

static void close_dump(struct pdx_jit_files *files)
{
	pdx_jit_fini(&files->dumped);
	files->dumped = (struct pdx_jit){ 0 };
	pdx_file_unmap(&files->dump.mapped);
}

static void close_map(struct pdx_jit_files *files)
{
	pdx_perf_map_fini(&files->listed);
	pdx_file_unmap(&files->map.mapped);
}

static enum pdx_status read_map(struct pdx_jit_index *index, struct pdx_jit_files *files,
				struct pdx_error *err)
{
	files->listed =
		(struct pdx_perf_map){ .drops_pages = index->map_bytes > RESIDENT_MAP_BYTES };
	index->map_bytes += files->map.mapped.size;
	return pdx_perf_map_read(&files->listed, &files->map.mapped, err);
}

/* dump is NULL for a perf map. */
static void consider(struct pdx_resolver *resolver, struct pdx_jit_files *files,
		     const struct pdx_dso *dump, const struct pdx_candidate *candidate)
{
	struct jit_file *file = dump ? &files->dump : &files->map;
	bool by_inode = dump && dump->has_inode && candidate->origin == PDX_FROM_HOST;
	const char *wrong = NULL;
	struct pdx_error err;
	enum pdx_status status = pdx_file_map(&file->mapped, candidate->path, &err);

	if (status == PDX_OK && by_inode)
		wrong = pdx_inode_mismatch(resolver, dump, candidate->path, &file->mapped.status);
	if (status == PDX_OK && !wrong && dump)
		status = pdx_jitdump_read(&files->dumped, file->mapped.bytes, file->mapped.size,
					  &err);
	else if (status == PDX_OK && !wrong)
		status = read_map(resolver->jit_index, files, &err);
	if (wrong)
		pdx_trail_refuse(resolver, &files->trail, candidate->path, wrong);
	else if (status != PDX_OK)
		pdx_trail_fail(resolver, &files->trail, candidate, &err);
	if (wrong || status != PDX_OK) {
		(dump ? close_dump : close_map)(files);
		return;
	}
	file->path = pdx_resolver_text(resolver, "%s", candidate->path);
	file->verified = by_inode;
	if (dump && candidate->origin == PDX_FROM_BUNDLE)
		file->verified = !pdx_resolver_has_packed(
			resolver,
			pdx_resolver_text(resolver, "%s." PDX_PACKED_UNVERIFIED, file->packed));
}

static bool is_own_dump(struct pdx_resolver *resolver, const struct pdx_dso *dump,
			const struct pdx_candidate *candidate)
{
	struct stat file;

	return candidate->origin == PDX_FROM_BUNDLE ||
	       (stat(candidate->path, &file) == 0 &&
		!pdx_inode_mismatch(resolver, dump, candidate->path, &file));
}

static void find_file(struct pdx_resolver *resolver, struct pdx_jit_files *files,
		      const struct pdx_dso *dump, const char *path)
{
	struct jit_file *file = dump ? &files->dump : &files->map;
	struct pdx_candidates candidates = { .roots = &resolver->roots };
	const char *name = pdx_packed_name(&candidates.arena, path);

	file->packed = pdx_resolver_text(resolver, "jit/%" PRIu64 "/%s", dump ? dump->inode : 0,
					 name ? name : "");
	if (resolver->roots.bundle)
		pdx_candidates_add(&candidates, PDX_FROM_BUNDLE, false, "%s/%s",
				   resolver->roots.bundle, file->packed);
	pdx_candidates_add_rooted(&candidates, path);
	resolver->out_of_memory |= candidates.out_of_memory || !name;
	/* Every container may have a jit-1.dump, so under several roots the inode chooses. */
	pdx_vec_each (candidate, &candidates.list)
		if (!file->path && dump && is_own_dump(resolver, dump, candidate))
			consider(resolver, files, dump, candidate);
	pdx_vec_each (candidate, &candidates.list)
		if (!file->path)
			consider(resolver, files, dump, candidate);
	pdx_candidates_fini(&candidates);
}

static enum clock_fit convert_tsc_times(const struct pdx_machine *machine, struct pdx_jit *jit)
{
	uint64_t latest = 0;

	pdx_vec_each (range, &jit->overlay.ranges) {
		if (!pdx_machine_tsc_time(machine, range->time, &range->time))
			return CLOCK_UNRELATED;
		latest = range->time = PDX_MAX(range->time, latest);
	}
	return CLOCK_SAME;
}

/*
 * Whether the dump's times can be compared with the capture's. JIT compilers read CLOCK_MONOTONIC;
 * perf's default clock starts at about the same moment, and drifts.
 */
static enum clock_fit fit_clock(const struct pdx_resolver *resolver, struct pdx_jit *jit)
{
	const struct pdx_capture_info *capture = resolver->capture;

	if (jit->tsc_times)
		return convert_tsc_times(resolver->machine, jit);
	for (size_t i = 0; i < capture->event_count; i++)
		if (capture->events[i]->attr.use_clockid &&
		    capture->events[i]->attr.clockid == CLOCK_MONOTONIC)
			return CLOCK_SAME;
	if (!jit->overlay.ranges.count || capture->last_sample_time == PDX_NO_TIME ||
	    !capture->last_sample_time)
		return CLOCK_NEAR;

	uint64_t last = pdx_vec_last(&jit->overlay.ranges)->time;

	return last + SECOND >= capture->first_sample_time &&
			       last <= capture->last_sample_time + SECOND
		       ? CLOCK_NEAR
		       : CLOCK_UNRELATED;
}

static struct pdx_jit_files *find_files(struct pdx_resolver *resolver,
					const struct process *process)
{
	struct pdx_jit_files *files = pdx_resolver_allocate(resolver, sizeof(*files));

	if (!files || !pdx_vec_push(&resolver->jit_index->all_files, files))
		return NULL;
	if (process->dump)
		find_file(resolver, files, process->dump, process->dump->path);
	if (files->dump.path)
		files->clock = fit_clock(resolver, &files->dumped);
	else
		files->dump_obstacle = files->trail.obstacle;
	find_file(resolver, files, NULL,
		  pdx_resolver_text(resolver, "/tmp/perf-%" PRId32 ".map", process->key));

	const char *inner = files->map.path ? NULL
					    : pdx_container_map(resolver, process->key,
								process->dump, &files->trail);

	/* A bundle holds it under the pid that the capture has. */
	if (inner)
		consider(resolver, files, NULL,
			 &(struct pdx_candidate){ inner, PDX_FROM_USER, false });
	return files;
}

/* NULL if memory ran out. */
static struct pdx_jit_files *files_of(struct pdx_resolver *resolver, int32_t pid)
{
	struct process *process = NULL;

	if (!resolver->jit_index) {
		resolver->jit_index = pdx_resolver_allocate(resolver, sizeof(struct pdx_jit_index));
		if (!resolver->jit_index)
			return NULL;
		resolver->jit_index->processes = PDX_MAP(struct process);
	}
	if (index_dumps(resolver->jit_index, resolver->machine))
		process = pdx_map_insert(&resolver->jit_index->processes, &pid, NULL);
	if (process && !process->files)
		process->files = find_files(resolver, process);
	resolver->out_of_memory |= !process || !process->files;
	return process ? process->files : NULL;
}

/* NULL if all of the file was read. */
static const char *damage_in(struct pdx_resolver *resolver, const struct pdx_jit_files *files,
			     const struct jit_file *file)
{
	const struct pdx_perf_map *map = &files->listed;
	char text[PDX_ERROR_TEXT_SIZE];

	if (file == &files->dump && files->dumped.damaged)
		return pdx_resolver_text(resolver, "%s",
					 pdx_error_text(&files->dumped.damage, text));
	if (file == &files->dump || !map->bad_lines)
		return NULL;
	return pdx_resolver_text(
		resolver, "skipped %zu line%s not of the form START SIZE NAME, from line %zu",
		map->bad_lines, pdx_plural(map->bad_lines), map->first_bad_line);
}

static struct pdx_image *new_image(const struct pdx_jit_files *files, const struct jit_file *file,
				   uint32_t layer)
{
	static const struct pdx_perf_map empty;

	if (file == &files->dump)
		return pdx_jit_image_new(&files->dumped, layer);
	return pdx_perf_map_image_new(layer == NO_LAYER ? &empty : &files->listed);
}

static void explain(struct pdx_lookup *lookup, const struct jit_file *file, bool timeless)
{
	struct pdx_binary *binary = &lookup->binary;
	const char *damage = damage_in(lookup->resolver, lookup->jit_files, file);

	binary->state = file->verified && !timeless ? PDX_BINARY_VERIFIED : PDX_BINARY_UNVERIFIED;
	binary->problem = binary->remedy = NULL;
	if (damage) {
		binary->problem =
			pdx_resolver_text(lookup->resolver, "%s: %s", binary->found_at, damage);
		binary->remedy = "let the program end normally, so that it completes the file";
	} else if (timeless) {
		binary->problem = "the capture and the jitdump file have different "
				  "clocks, so code at a reused address is uncertain";
		binary->remedy = "record with perf record -k mono";
	} else if (!binary->has_code) {
		binary->problem = "a perf map has no code and no times, and nothing but "
				  "the pid ties it to the capture";
		binary->remedy =
			"make the JIT compiler write a jitdump file, as node --perf-prof does";
	} else if (!file->verified) {
		binary->problem = "nothing but its name ties the jitdump file to the capture";
		binary->remedy = "run pdx pack on the recording host";
	}
}

static void describe(struct pdx_lookup *lookup, struct pdx_jit_files *files,
		     const struct jit_file *file, uint32_t layer)
{
	struct pdx_resolver *resolver = lookup->resolver;
	struct pdx_binary *binary = &lookup->binary;

	lookup->jit_files = files;
	binary->image = pdx_resolver_own(resolver, new_image(files, file, layer));
	binary->found_at = pdx_resolver_shown(resolver, file->path);
	binary->tried = pdx_trail_lines(&files->trail);
	binary->has_symbols = true;
	binary->has_code = file == &files->dump;
	explain(lookup, file, binary->has_code && files->clock != CLOCK_SAME);
	if (files->dump_obstacle.line)
		pdx_lookup_blame(lookup, files->dump_obstacle, UNUSABLE_REMEDY);
}

/* Makes the binary for addresses that no function covers. pdx_jit_region() makes the others. */
void pdx_lookup_jit(struct pdx_lookup *lookup)
{
	struct pdx_jit_files *files = files_of(lookup->resolver, lookup->dso->pid);

	if (!files)
		return;
	pdx_trail_join(lookup->resolver, &lookup->trail, &files->trail);
	if (files->dump.path || files->map.path)
		describe(lookup, files, files->dump.path ? &files->dump : &files->map, NO_LAYER);
	else if (pdx_machine_pid_namespace(lookup->resolver->machine, lookup->dso->pid).nested &&
		 pdx_roots_use_host(&lookup->resolver->roots))
		pdx_lookup_give_up(lookup, "it ran in a container: give that one's root, with its "
					   "perf map or jitdump file, as --symfs DIR");
	else if (files->trail.obstacle.line)
		pdx_lookup_give_up(lookup, UNUSABLE_REMEDY);
	else
		pdx_lookup_give_up(lookup,
				   "make the JIT compiler write a jitdump file or a perf map: "
				   "node --perf-prof, java -XX:+DumpPerfMapAtExit, python -X perf");
}

/* Narrows the region, and returns the function's range; NULL if the dump has none there. */
static const struct pdx_overlay_range *find_dumped(const struct pdx_jit_files *files,
						   uint64_t address, uint64_t time,
						   struct pdx_region *region)
{
	if (!files->dump.path)
		return NULL;

	struct pdx_overlay_hit hit = pdx_overlay_at(&files->dumped.overlay, address, time);

	if (files->clock != CLOCK_SAME && !hit.reused) {
		pdx_region_narrow(region, hit.start, hit.end, 0, UINT64_MAX);
		return hit.range ? hit.range : hit.next;
	}
	pdx_region_narrow(region, hit.start, hit.end, hit.range ? hit.range->time : 0,
			  hit.next ? hit.next->time : UINT64_MAX);
	return files->clock == CLOCK_UNRELATED ? NULL : hit.range;
}

/* Narrows the region too. */
static bool is_listed(const struct pdx_jit_files *files, uint64_t address,
		      struct pdx_region *region)
{
	uint64_t start, end;
	bool listed = pdx_perf_map_at(&files->listed, address, &start, &end);

	pdx_region_narrow(region, start, end, 0, UINT64_MAX);
	return listed;
}

/* Returns whether one of the files names the address. */
static bool resolve_in(struct pdx_lookup *lookup, struct pdx_jit_files *files, int32_t pid,
		       uint64_t address, uint64_t time, struct pdx_region *region)
{
	const struct pdx_overlay_range *range = find_dumped(files, address, time, region);
	const struct jit_file *file = range ? &files->dump : &files->map;
	uint32_t layer = range ? range->layer : 0;
	bool added;

	if (!range && !is_listed(files, address, region))
		return false;

	struct pdx_lookup *generation =
		pdx_lookup_variant(lookup, (uint64_t)pid << 1 | !range, layer, &added);

	if (generation && added)
		describe(generation, files, file, layer);
	if (generation)
		region->binary = &generation->binary;
	return true;
}

bool pdx_jit_names(struct pdx_resolver *resolver, int32_t pid, uint64_t address, uint64_t time,
		   struct pdx_region *region)
{
	const struct pdx_jit_files *files = files_of(resolver, pid);

	return files &&
	       (find_dumped(files, address, time, region) || is_listed(files, address, region));
}

/* A child may run code that it compiled itself, in memory that it inherited. */
void pdx_jit_region(struct pdx_lookup *lookup, int32_t pid, uint64_t address, uint64_t time,
		    struct pdx_region *region)
{
	struct pdx_jit_files *files = files_of(lookup->resolver, pid);

	if (!files || resolve_in(lookup, files, pid, address, time, region) ||
	    pid == lookup->dso->pid)
		return;
	files = files_of(lookup->resolver, lookup->dso->pid);
	if (files)
		resolve_in(lookup, files, lookup->dso->pid, address, time, region);
}

static enum pdx_status file_evidence(const struct jit_file *file,
				     const struct pdx_evidence_sink *sink, struct pdx_error *err)
{
	PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
	/* The bytes, not the path: the program may still be writing to the file. */
	struct pdx_evidence bytes = { file->packed, NULL, file->mapped.bytes, file->mapped.size,
				      "jit" };

	if (!file->path)
		return PDX_OK;
	PDX_TRY(sink->take(sink->context, &bytes, err));
	if (file->verified)
		return PDX_OK;

	const char *mark = pdx_arena_printf(&arena, "%s." PDX_PACKED_UNVERIFIED, file->packed);

	return mark ? pdx_mark_evidence(sink, mark, "", err) : pdx_fail_memory(err);
}

enum pdx_status pdx_jit_evidence(const struct pdx_jit_files *files,
				 const struct pdx_evidence_sink *sink, struct pdx_error *err)
{
	PDX_TRY(file_evidence(&files->dump, sink, err));
	return file_evidence(&files->map, sink, err);
}

void pdx_jit_index_free(struct pdx_jit_index *index)
{
	if (!index)
		return;
	pdx_vec_each (files, &index->all_files) {
		close_dump(*files);
		close_map(*files);
		pdx_vec_fini(&(*files)->trail.lines);
	}
	pdx_vec_fini(&index->all_files);
	pdx_map_fini(&index->processes);
}
