#include "analysis/annotate/cycles.h"

enum pdx_status pdx_annotate_cycles(struct pdx_annotation *annotation, struct pdx_input *input,
				    const struct pdx_query *query, struct pdx_error *err)
{
	static const char *const metric = "cycles";
	PDX_CLEANUP(pdx_query_fini)
	struct pdx_query cycles = pdx_query_beside(query, PDX_DETAIL_ADDRESS);
	const struct pdx_profile *profile = &cycles.profile;

	if (query->metrics.count ||
	    !(query->profile.events.items->offers & PDX_OFFER(PDX_QUANTITY_CYCLES)))
		return PDX_OK;
	cycles.metrics = (struct pdx_names){ &metric, 1 };
	cycles.without_trace = false;
	PDX_TRY(pdx_input_query(input, &cycles, err));
	annotation->has_cycles = true;
	pdx_vec_each (function, &annotation->functions) {
		pdx_vec_each (entry, &profile->entries) {
			struct pdx_annotated_insn *insn =
				pdx_annotated_insn_at(function, &profile->sites.items[entry->site]);

			if (!insn)
				continue;
			insn->cycles += entry->weight;
			function->cycles += entry->weight;
		}
	}
	return PDX_OK;
}
