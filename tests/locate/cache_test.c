/* What is kept of binaries, between captures and within one. */
#include <unistd.h>

#include "image/elf/file.h"
#include "image/scene.h"

enum { CODE = 0x401000, PAGE = 0x1000 };

static void map_programs(struct scene *scene, size_t count)
{
	scene_start(scene, NULL, NULL);
	scene_add_root(scene, "root");
	for (size_t i = 0; i < count; i++)
		scene_map(scene, (struct perf_mmap){ .start = CODE + i * PAGE,
						     .size = PAGE,
						     .file_offset = ELF_CODE_PAGE,
						     .path = formatted("/p%zu", i) });
}

/* The digits of the programs that this process has mapped. */
static const char *mapped_programs(void)
{
	return run_ok("sed -n '/p[0-9]$/s|.*/root/p||p' /proc/%d/maps | sort -u | tr -d '\\n'",
		      getpid());
}

static void next_capture(struct scene *scene)
{
	struct pdx_error err;

	pdx_resolver_free(scene->resolver);
	cr_assert_eq(pdx_resolver_new(&scene->resolver, scene->images, scene->capture,
				      scene->machine, NULL, &err),
		     PDX_OK);
}

Test(cache, the_budget_evicts_the_least_recent_binaries_and_changes_no_answer)
{
	static const struct {
		unsigned program, budget_mib;
		const char *kept;
	} steps[] = { { 0, 25, "0" },  { 1, 25, "01" }, { 0, 25, "01" },
		      { 2, 25, "02" }, { 1, 25, "12" }, { 0, 0, "0" } };
	struct scene scene;

	for (int i = 0; i < 3; i++)
		cr_assert_eq(truncate(write_program(formatted("root/p%d", i), NULL,
						    formatted("f%d", i), 0xc3),
				      10 << 20),
			     0);
	map_programs(&scene, 3);
	for (size_t i = 0; i < PDX_COUNT(steps); i++) {
		cr_expect_str_eq(scene_look(&scene, CODE + steps[i].program * PAGE).symbol,
				 formatted("f%u", steps[i].program));
		pdx_images_set_budget(scene.images, steps[i].budget_mib << 20);
		next_capture(&scene);
		cr_expect_str_eq(mapped_programs(), steps[i].kept, "step %zu", i);
	}

	struct sight in_use = scene_look(&scene, CODE + PAGE);

	cr_expect(pdx_images_drop_unused(scene.images));
	cr_expect_str_eq(mapped_programs(), "1");
	cr_expect_str_eq(in_use.symbol, "f1");
	scene_end(&scene);
}

static const char *frame_text(const struct pdx_frame *frame)
{
	return formatted("%s %s:%u", frame->function, pdx_base_name(frame->file), frame->line);
}

/* The debug file is separate and compressed, and its .dwo is missing: the most that sleep drops. */
Test(cache, a_binary_answers_alike_after_a_thousand_others)
{
	enum { PROGRAMS = 1100 };
	struct pdx_frame first[PDX_MOST_FRAMES], frames[PDX_MOST_FRAMES];
	struct scene scene;
	size_t wrong = 0;

	write_scratch_text("root/a.c", "\nvoid start(void) {}\n");
	run_ok("cd $SCRATCH/root; gcc -O1 -g -gsplit-dwarf -nostdlib -static -no-pie -o a a.c "
	       "-Wl,-e,start,-Ttext=%#x && rm *.dwo && "
	       "objcopy --only-keep-debug --compress-debug-sections a a.debug && "
	       "objcopy --strip-all --add-gnu-debuglink=a.debug a",
	       CODE);
	for (int i = 0; i < PROGRAMS; i++)
		wrong += symlink("a", scratch(formatted("root/p%d", i))) != 0;
	map_programs(&scene, PROGRAMS);

	struct pdx_image *image = scene_look(&scene, CODE).binary->image;

	cr_assert_eq(pdx_image_frames(image, CODE, first), 1);
	for (size_t i = 1; i < PROGRAMS; i++)
		wrong += !pdx_equal(scene_look(&scene, CODE + i * PAGE).symbol, "start");
	cr_expect_eq(wrong, 0);
	cr_expect_null(pdx_image_elf(image)->handle, "it sleeps");
	cr_expect_str_eq(frame_text(first), "start a.c:2");
	expect_contains(pdx_image_debug_problem(image), ".dwo was not found");
	for (size_t i = 0; i < 2; i++) {
		struct sight sight = scene_look(&scene, CODE + i * PAGE);
		struct pdx_extent function;

		cr_expect_str_eq(sight.symbol, "start");
		cr_expect(pdx_image_unwind_extent(sight.binary->image, CODE, &function));
		cr_assert_eq(pdx_image_frames(sight.binary->image, CODE, frames), 1);
		cr_expect_str_eq(frame_text(frames), "start a.c:2");
	}
	scene_end(&scene);
}
