#include "code/edges.h"

uint32_t pdx_edges_insert(struct pdx_edges *edges, struct pdx_code_edge_key key, uint64_t count)
{
	struct pdx_edge_count *entry = pdx_map_insert(&edges->counts, &key, NULL);

	if (!entry) {
		edges->out_of_memory = true;
		return 0;
	}
	entry->count += count;
	return pdx_map_index(&edges->counts, entry);
}

struct pdx_code_edge pdx_edge_of(const struct pdx_graph *graph, struct pdx_code_edge_key key)
{
	const struct pdx_block *from = pdx_graph_at(graph, key.from);
	const struct pdx_block *to =
		key.to == PDX_UNKNOWN_TARGET ? NULL : pdx_graph_at(graph, key.to);
	bool mapped = to && to->code->binary;
	bool reads_ip = from->branch == PDX_INSN_CALL && !pdx_block_pushes(from);

	return (struct pdx_code_edge){
		.from_binary = from->code->binary,
		.to_binary = mapped ? to->code->binary : NULL,
		.from = from->address + from->size - from->lengths[from->insn_count - 1],
		.to = mapped ? to->address : 0,
		.bits = (unsigned)from->code->bits,
		.kind = reads_ip ? PDX_INSN_JUMP : (enum pdx_branch_kind)from->branch,
	};
}
