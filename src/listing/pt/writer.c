#include "listing/pt/writer.h"

struct pdx_resolved_address *pdx_pt_writer_adopt(struct pdx_pt_writer *writer,
						 struct pdx_resolved_address *resolved)
{
	enum pdx_pt_view view = writer->listing->view;
	size_t size = view == PDX_PT_VIEW_SOURCE || view == PDX_PT_VIEW_CALLS
			      ? sizeof(struct pdx_pt_view_memo)
			      : sizeof(struct pdx_pt_memo);

	if (resolved && (resolved->memo = pdx_arena_alloc(&writer->addresses->arena, 1, size)))
		return resolved;
	writer->out_of_memory = true;
	writer->blank_address.memo = &writer->blank_memo;
	return &writer->blank_address;
}

struct pdx_pt_text pdx_pt_writer_keep(struct pdx_pt_writer *writer)
{
	static const char nothing[PDX_PT_TEXT_ROOM];
	const struct pdx_out *text = &writer->scratch;

	if (!text->used && !text->failure)
		return (struct pdx_pt_text){ nothing, 0 };

	char *copy = pdx_arena_alloc(&writer->addresses->arena, 1,
				     PDX_MAX(text->used, PDX_PT_TEXT_ROOM));

	if (!copy || text->failure) {
		writer->out_of_memory = true;
		return (struct pdx_pt_text){ nothing, 0 };
	}
	return (struct pdx_pt_text){ memcpy(copy, text->bytes, text->used), text->used };
}

void pdx_pt_start_adopt(struct pdx_pt_line_start *start, const struct pdx_item *item)
{
	start->time_at = start->text.used;
	start->task = item->task;
	start->cpu = item->cpu;
	start->machine_pid = item->machine_pid;
	start->vcpu = item->vcpu;
}

const struct pdx_frame *pdx_pt_writer_frame(struct pdx_pt_writer *writer,
					    struct pdx_resolved_address *resolved)
{
	struct pdx_image *image = resolved->binary ? resolved->binary->image : NULL;
	struct pdx_pt_view_memo *memo = pdx_pt_view_memo(resolved);
	struct pdx_frame frames[PDX_MOST_FRAMES];

	if (memo->has_frame || !image)
		return &memo->frame;
	memo->has_frame = true;
	if (pdx_image_frames(image, resolved->address, frames))
		memo->frame = frames[0];
	else if (pdx_image_debug_problem(image))
		pdx_diagnose(writer->diags, PDX_SEVERITY_WARNING, DEBUG_INFO_PROBLEM,
			     .subject = resolved->binary->path,
			     .detail = pdx_image_debug_problem(image));
	return &memo->frame;
}

size_t pdx_pt_chain_length(const struct pdx_pt_writer *writer, const struct pdx_item *item)
{
	size_t most = writer->listing->itrace.callchain;

	if (!most || item->kind != PDX_ITEM_TRACE || !item->event->ip ||
	    item->event->kind == PDX_PT_EVENT_BRANCH || item->event->kind == PDX_PT_EVENT_ERROR)
		return 0;
	return PDX_MIN(most, item->stack->frames.count + 1);
}

uint64_t pdx_pt_chain_ip(const struct pdx_item *item, size_t index)
{
	const struct pdx_call_stack *stack = item->stack;

	return index ? stack->frames.items[stack->frames.count - index].return_ip : item->event->ip;
}

size_t pdx_pt_call_depth(const struct pdx_item *item)
{
	return item->stack->frames.count - item->stack->begun;
}
