#include "api/handles.h"
#include "api/options.h"
#include "output/diagnostics.h"

const char *pdx_version(void)
{
	return PDX_VERSION;
}

static enum pdx_status open_input(struct pdx_input_handle *handle, const char *path,
				  const struct pdx_input_options *given, struct pdx_error *err)
{
	struct pdx_input_options options = { 0 };
	struct pdx_search *search = &handle->search;
	struct pdx_guest_search guest = { 0 };
	struct pdx_arena *arena = &handle->arena;

	PDX_TRY(pdx_options_read(&options, sizeof(options), given, "pdx_input_options", err));
	PDX_TRY(pdx_options_check_bits(options.flags, PDX_INPUT_DEBUGINFOD, "input flags", err));
	PDX_TRY(pdx_options_copy_text(arena, path, &path, err));
	PDX_TRY(pdx_options_copy_list(arena, options.symfs, &search->symfs, err));
	PDX_TRY(pdx_options_copy_text(arena, options.buildid_dir, &search->buildid_dir, err));
	PDX_TRY(pdx_options_copy_text(arena, options.kallsyms, &search->kallsyms, err));
	PDX_TRY(pdx_options_copy_text(arena, options.vmlinux, &search->vmlinux, err));
	PDX_TRY(pdx_options_copy_list(arena, options.source_dirs, &guest.directories, err));
	PDX_TRY(pdx_options_copy_list(arena, options.source_maps, &guest.maps, err));
	guest.lifter = options.lifter;
	search->debuginfod = options.flags & PDX_INPUT_DEBUGINFOD;
	pdx_search_check(search, &handle->diags);
	PDX_TRY(pdx_input_init(&handle->input, path, search, &handle->diags, err));
	PDX_TRY(pdx_input_expect_guests(&handle->input, search, &guest, err));
	return pdx_input_status(&handle->input, err);
}

enum pdx_status pdx_input_open(struct pdx_input **input, const char *path,
			       const struct pdx_input_options *options, struct pdx_error *err)
{
	struct pdx_input_handle *made = calloc(1, sizeof(*made));
	enum pdx_status status = made ? open_input(made, path, options, err) : pdx_fail_memory(err);

	*input = status == PDX_OK ? &made->input : NULL;
	if (status != PDX_OK)
		pdx_input_close((struct pdx_input *)made);
	return status;
}

void pdx_input_close(struct pdx_input *input)
{
	struct pdx_input_handle *handle = (struct pdx_input_handle *)input;

	if (!handle)
		return;
	pdx_input_fini(input);
	pdx_diagnostics_fini(&handle->diags);
	pdx_vec_fini(&handle->notes);
	pdx_arena_fini(&handle->arena);
	free(handle);
}

static bool add_note(struct pdx_input_handle *handle, const struct pdx_diagnostic *diagnostic)
{
	struct pdx_arena *arena = &handle->arena;
	struct pdx_note *note = pdx_arena_new(arena, struct pdx_note);
	char name[PDX_DIAGNOSTIC_NAME_SIZE];
	const char *code = pdx_arena_string(arena, pdx_diagnostic_name(diagnostic->code, name));
	const char *remedy = pdx_diagnostic_words(diagnostic, PDX_WORD_REMEDY, arena);
	const char *text = pdx_diagnostic_words(diagnostic, PDX_WORD_ALL, arena);

	if (!note || !code || !remedy || !text)
		return false;
	*note = (struct pdx_note){ diagnostic->severity,
				   code,
				   diagnostic->subject,
				   diagnostic->amount,
				   diagnostic->total,
				   *remedy ? remedy : NULL,
				   text };
	return pdx_vec_push(&handle->notes, note);
}

const struct pdx_note *pdx_input_note_at(const struct pdx_input *input, size_t index)
{
	static const struct pdx_note omitted = { PDX_SEVERITY_WARNING, "diagnostics_omitted",
						 .text = "there are more notes than can be kept" };
	static const struct pdx_note lost = { PDX_SEVERITY_LOSS, "diagnostics_omitted",
					      .text = "out of memory" };
	/* Notes are worded on demand, which is no change that the caller can see. */
	struct pdx_input_handle *handle = (struct pdx_input_handle *)input;
	const struct pdx_map *all = &handle->diags.set;

	if (index >= all->count)
		return index == all->count && handle->diags.omitted ? &omitted : NULL;
	while (handle->notes.count <= index)
		if (!add_note(handle, pdx_map_at(all, handle->notes.count)))
			return &lost;
	return handle->notes.items[index];
}

const char *pdx_input_note(const struct pdx_input *input, size_t index, enum pdx_severity *severity)
{
	const struct pdx_note *note = pdx_input_note_at(input, index);

	if (note && severity)
		*severity = note->severity;
	return note ? note->text : NULL;
}

bool pdx_input_is_partial(const struct pdx_input *input)
{
	return input->diags->partial;
}
