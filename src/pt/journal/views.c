#include "pt/journal/views.h"

enum { TAG_STEP = UINT8_MAX + 1 };

static void renew(struct pdx_pt_scribe *scribe, struct pdx_pt_view *view)
{
	scribe->latest_tag += TAG_STEP;
	if (!scribe->latest_tag) {
		scribe->out_of_memory |= !pdx_pt_strides_clear(&scribe->strides);
		for (size_t i = 0; i < PDX_PT_CACHED_VIEWS; i++)
			scribe->views[i].tag = 0;
		scribe->latest_tag = TAG_STEP;
	}
	view->tag = scribe->latest_tag;
}

struct pdx_pt_view *pdx_pt_view_for(struct pdx_pt_scribe *scribe, const struct pdx_pt_event *event)
{
	struct pdx_pt_view *view =
		&scribe->views[(uint32_t)event->task->pid % (PDX_PT_CACHED_VIEWS / 2) * 2 +
			       (event->bits == 64)];

	/* The words would otherwise depend on which segments this thread has had. */
	if (view->used_in != scribe->assignment && pdx_pt_view_deadline(scribe, view) != UINT64_MAX)
		view->regions.task = NULL;
	view->used_in = scribe->assignment;
	view->regions.resolver = scribe->request->resolver;
	if (pdx_pt_regions_enter(&view->regions, event->task, event->time) || !view->tag)
		renew(scribe, view);
	return view;
}

static const struct pdx_region *find_region(struct pdx_pt_scribe *scribe, struct pdx_pt_view *view,
					    uint64_t ip, uint64_t time)
{
	const struct pdx_region *region;
	struct pdx_error err;

	if (pdx_pt_regions_find_mapped(&view->regions, ip, time, &region, &err) == PDX_OK)
		return region->binary ? region : NULL;
	scribe->out_of_memory = true;
	return NULL;
}

struct pdx_pt_place pdx_pt_place_of(struct pdx_pt_scribe *scribe, const struct pdx_pt_event *event,
				    uint64_t ip)
{
	const struct pdx_region *region =
		ip && !(event->flags & PDX_PT_GUEST)
			? find_region(scribe, pdx_pt_view_for(scribe, event), ip, event->time)
			: NULL;

	return region ? (struct pdx_pt_place){ region->binary, ip - region->bias }
		      : (struct pdx_pt_place){ NULL, ip };
}

bool pdx_pt_view_learn(struct pdx_pt_scribe *scribe, struct pdx_pt_view *view,
		       const struct pdx_pt_event *event, uint64_t ip, unsigned token)
{
	uint64_t deadline = pdx_pt_view_deadline(scribe, view);
	const struct pdx_region *region = find_region(scribe, view, ip, event->time);
	struct pdx_pt_stride stride = { .tag = pdx_pt_upper_half(ip) | view->tag | token,
					.start = pdx_pt_hash_ip(ip) };

	if (!region || deadline != pdx_pt_view_deadline(scribe, view))
		return false;

	struct pdx_block *block = pdx_graph_block(&scribe->graph, region, ip, event->bits);

	scribe->out_of_memory |=
		!block ||
		!pdx_pt_stride_work_out(&stride, block, &scribe->graph,
					&scribe->request->trace->config, &scribe->moves) ||
		(stride.insn_count && !pdx_pt_strides_add(&scribe->strides, &stride));
	return stride.insn_count && !scribe->out_of_memory;
}
