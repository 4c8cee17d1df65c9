#include "image/scene.h"

#include <stdlib.h>

#define MUST(call) cr_assert_eq(call, PDX_OK, "%s", err.message)

void scene_start(struct scene *scene, const struct perf_writer_options *options,
		 const struct perf_event_attr *attr)
{
	*scene = (struct scene){ .writer = perf_writer_open(scratch("perf.data"), options) };
	scene->search.symfs.items = scene->roots;
	setenv("HOME", scratch("home"), 1);
	unsetenv("PERF_BUILDID_DIR");
	unsetenv("DEBUGINFOD_URLS");
	perf_writer_event(scene->writer, "cycles", attr);
	perf_writer_comm(scene->writer, scene_origin(1), "demo", true);
}

static void forget_binaries(struct scene *scene)
{
	pdx_resolver_free(scene->resolver);
	pdx_images_free(scene->images);
	scene->resolver = NULL;
}

void scene_end(struct scene *scene)
{
	forget_binaries(scene);
	pdx_machine_free(scene->machine);
	pdx_capture_close(scene->capture);
	pdx_diagnostics_fini(&scene->diags);
}

struct perf_origin scene_origin(uint64_t time)
{
	return (struct perf_origin){ .pid = SCENE_PID, .tid = SCENE_PID, .time = time };
}

void scene_map(struct scene *scene, struct perf_mmap map)
{
	perf_writer_mmap(scene->writer, scene_origin(2), &map);
}

void scene_add_root(struct scene *scene, const char *name)
{
	scene->roots[scene->search.symfs.count++] = scratch(name);
}

static void read_capture(struct scene *scene)
{
	const struct pdx_record *record;
	struct pdx_reader *reader;
	struct pdx_error err;

	perf_writer_close(scene->writer);
	scene->writer = NULL;
	MUST(pdx_capture_open(&scene->capture, scratch("perf.data"), &scene->diags, &err));
	MUST(pdx_machine_new(&scene->machine, scene->capture, false, &scene->diags, &err));
	MUST(pdx_reader_open(&reader, scene->capture, &err));
	while (pdx_reader_next(reader, &record, &err) == PDX_OK && record)
		MUST(pdx_machine_apply(scene->machine, record, &err));
	pdx_reader_close(reader);
}

static const char *story_of(const struct pdx_binary *binary)
{
	const char *story =
		binary->problem ? formatted("%s; %s", binary->problem, binary->remedy) : "";

	for (size_t i = 0; i < binary->tried.count; i++)
		story = formatted("%s\n%s", story, binary->tried.items[i]);
	return story;
}

struct sight scene_at(struct scene *scene, uint64_t address, uint64_t time)
{
	struct sight sight = { .symbol = "?", .byte = -1 };
	struct pdx_symbol symbol;
	struct pdx_error err;
	uint64_t until;
	size_t size;

	if (scene->writer)
		read_capture(scene);
	if (!scene->resolver) {
		MUST(pdx_images_new(&scene->images, &scene->search, &err));
		MUST(pdx_resolver_new(&scene->resolver, scene->images, scene->capture,
				      scene->machine, scene->bundle, &err));
	}
	MUST(pdx_resolver_region(scene->resolver,
				 pdx_machine_task(scene->machine, SCENE_PID, time, &until), address,
				 time, &sight.region, &err));
	cr_assert(sight.region.binary, "nothing is mapped at %#lx", (unsigned long)address);
	cr_assert(pdx_region_holds(&sight.region, address, time));
	sight.binary = sight.region.binary;
	sight.address = address - sight.region.bias;
	sight.story = story_of(sight.binary);
	if (!sight.binary->image)
		return sight;

	const uint8_t *code = pdx_image_code(sight.binary->image, sight.address, &size);

	if (code)
		sight.byte = code[0];
	if (pdx_image_symbol(sight.binary->image, sight.address, &symbol))
		sight.symbol = formatted("%s", symbol.name);
	return sight;
}

struct sight scene_look(struct scene *scene, uint64_t address)
{
	return scene_at(scene, address, PDX_NO_TIME);
}

static enum pdx_status pack(void *context, const struct pdx_evidence *file, struct pdx_error *err)
{
	size_t size = file->size;
	const void *bytes = file->path ? read_whole(file->path, &size) : file->bytes;

	(void)context;
	(void)err;
	expect_lacks(file->name, "..");
	write_scratch(formatted("bundle/%s", file->name), bytes, size);
	return PDX_OK;
}

void scene_move_to_bundle(struct scene *scene)
{
	struct pdx_error err;

	for (size_t i = 0; i < pdx_resolver_binary_count(scene->resolver); i++)
		MUST(pdx_resolver_evidence(scene->resolver,
					   pdx_resolver_binary_at(scene->resolver, i), pack, NULL,
					   &err));
	forget_binaries(scene);
	scene->search = (struct pdx_search){ .symfs.items = scene->roots };
	scene_add_root(scene, "empty");
	scene->bundle = scratch("bundle");
}

const char *write_program(const char *name, const char *build_id, const char *function,
			  uint8_t byte)
{
	struct elf_symbol symbol = { .name = function, .address = 0x401000, .size = 1 };

	elf_write(scratch(name), &(struct elf_spec){ .code = &byte,
						     .code_size = 1,
						     .symbols = &symbol,
						     .symbol_count = function != NULL,
						     .build_id = build_id });
	return scratch(name);
}
