#include "api/input.h"

#include <unistd.h>

#include "api/options.h"
#include "output/diagnostics.h"
#include "profile/store/saved.h"

const char *pdx_version(void)
{
	return PDX_VERSION;
}

/* A misspelt place would otherwise only show as names that stay unknown. */
static void check_place(struct pdx_input *input, const char *option, const char *path,
			bool directory)
{
	struct stat status;

	if (!path)
		return;
	if (access(path, R_OK) || stat(path, &status))
		pdx_note(&input->diags, PDX_SEVERITY_WARNING, "%s %s cannot be read", option, path);
	else if (directory && !S_ISDIR(status.st_mode))
		pdx_note(&input->diags, PDX_SEVERITY_WARNING, "%s %s is not a directory", option,
			 path);
}

static enum pdx_status read_search(struct pdx_input *input, const struct pdx_input_options *given,
				   struct pdx_search *search, struct pdx_error *err)
{
	struct pdx_input_options options = { 0 };
	struct pdx_arena *arena = &input->arena;

	PDX_TRY(pdx_options_read(&options, sizeof(options), given, "pdx_input_options", err));
	PDX_TRY(pdx_options_check_bits(options.flags, PDX_INPUT_DEBUGINFOD, "input flags", err));
	PDX_TRY(pdx_options_copy_list(arena, options.symfs, &search->symfs, err));
	PDX_TRY(pdx_options_copy_text(arena, options.buildid_dir, &search->buildid_dir, err));
	PDX_TRY(pdx_options_copy_text(arena, options.kallsyms, &search->kallsyms, err));
	PDX_TRY(pdx_options_copy_text(arena, options.vmlinux, &search->vmlinux, err));
	search->debuginfod = options.flags & PDX_INPUT_DEBUGINFOD;

	for (size_t i = 0; i < search->symfs.count; i++)
		check_place(input, "symfs", search->symfs.items[i], true);
	check_place(input, "buildid_dir", search->buildid_dir, true);
	check_place(input, "kallsyms", search->kallsyms, false);
	check_place(input, "vmlinux", search->vmlinux, false);
	return PDX_OK;
}

static enum pdx_status open_input(struct pdx_input *input, const char *path,
				  const struct pdx_input_options *options, struct pdx_error *err)
{
	struct pdx_search search = { 0 };

	PDX_TRY(pdx_options_copy_text(&input->arena, path, &input->path, err));
	PDX_TRY(read_search(input, options, &search, err));
	if (pdx_is_saved_profile(input->path))
		return pdx_saved_load(&input->saved, input->path, &input->diags, err);
	PDX_TRY(pdx_images_new(&input->images, &search, err));
	return pdx_recording_open(&input->recording, input->path, input->images, &input->diags,
				  err);
}

enum pdx_status pdx_input_open(struct pdx_input **input, const char *path,
			       const struct pdx_input_options *options, struct pdx_error *err)
{
	struct pdx_input *made = calloc(1, sizeof(*made));
	enum pdx_status status = made ? open_input(made, path, options, err) : pdx_fail_memory(err);

	*input = status == PDX_OK ? made : NULL;
	if (status != PDX_OK)
		pdx_input_close(made);
	return status;
}

void pdx_input_close(struct pdx_input *input)
{
	if (!input)
		return;
	pdx_profile_fini(&input->saved);
	pdx_recording_close(input->recording);
	pdx_images_free(input->images);
	pdx_diagnostics_fini(&input->diags);
	pdx_arena_fini(&input->arena);
	free(input);
}

const char *pdx_input_note(const struct pdx_input *input, size_t index, enum pdx_severity *severity)
{
	if (index >= input->diags.set.count)
		return NULL;

	const struct pdx_diagnostic *diagnostic = pdx_map_at(&input->diags.set, index);

	if (severity)
		*severity = diagnostic->severity;
	return pdx_diagnostic_words(diagnostic, PDX_WORD_ALL, (struct pdx_arena *)&input->arena);
}

bool pdx_input_is_partial(const struct pdx_input *input)
{
	return input->diags.partial;
}

enum pdx_status pdx_input_need_recording(const struct pdx_input *input, const char *lacking,
					 struct pdx_error *err)
{
	if (input->recording)
		return PDX_OK;
	pdx_error_set(err, PDX_UNSUPPORTED, PDX_NO_OFFSET,
		      "a saved profile holds no %s; use the capture itself", lacking);
	return pdx_error_in_file(PDX_UNSUPPORTED, input->path, err);
}

enum pdx_status pdx_input_load_saved(struct pdx_input *input, struct pdx_profile *profile,
				     struct pdx_error *err)
{
	if (!input->saved.details)
		return pdx_saved_load(profile, input->path, &input->diags, err);
	*profile = input->saved;
	input->saved = (struct pdx_profile){ 0 };
	return PDX_OK;
}
