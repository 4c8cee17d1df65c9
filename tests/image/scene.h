/*
 * A made-up capture and its resolver. Start a scene, write records to its writer, set its search,
 * then ask what is at an address. $HOME is the test's scratch directory.
 */
#ifndef PDX_TESTS_IMAGE_SCENE_H
#define PDX_TESTS_IMAGE_SCENE_H

#include "locate/resolver.h"
#include "support/elf_writer.h"
#include "support/perf_writer.h"
#include "support/run.h"

#define ID_A "aa11223344556677889900112233445566778899"
#define ID_B "bb11223344556677889900112233445566778899"

enum { SCENE_PID = 1999999901 }; /* above any real pid, so that no /tmp/perf-PID.map is there */

struct scene {
	struct perf_writer *writer; /* until the first question */
	struct pdx_search search;
	const char *roots[4];
	const char *bundle;

	struct pdx_diagnostics diags;
	struct pdx_capture *capture;
	struct pdx_machine *machine;
	struct pdx_images *images;
	struct pdx_resolver *resolver;
};

struct sight {
	struct pdx_region region;
	const struct pdx_binary *binary;
	uint64_t address;   /* in the image */
	const char *symbol; /* "?" if there is none */
	int byte;	    /* of code; -1 if there is none */
	const char *story;  /* the problem, the remedy and the places tried */
};

/* Both may be NULL. */
void scene_start(struct scene *scene, const struct perf_writer_options *options,
		 const struct perf_event_attr *attr);
void scene_end(struct scene *scene);

struct perf_origin scene_origin(uint64_t time);
void scene_map(struct scene *scene, struct perf_mmap map);

/* Adds a directory of the scratch directory to --symfs. */
void scene_add_root(struct scene *scene, const char *name);

struct sight scene_at(struct scene *scene, uint64_t address, uint64_t time);
struct sight scene_look(struct scene *scene, uint64_t address); /* at the end of the capture */

/* Packs the binaries hit so far, and starts again with that bundle and nothing else. */
void scene_move_to_bundle(struct scene *scene);

/* Writes a program with one function at 0x401000, whose code is `byte`. Returns its path. */
const char *write_program(const char *name, const char *build_id, const char *function,
			  uint8_t byte);

#endif
