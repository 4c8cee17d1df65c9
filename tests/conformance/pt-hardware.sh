#!/bin/bash
# On traces from real processors, pdx pt finds perf's packets, and the events that need no code.
set -euo pipefail
# shellcheck source=tests/support/pt_text.bash
. tests/support/pt_text.bash
need_perf
mkdir "$SCRATCH/empty"
search=(--symfs "$SCRATCH/empty")
per_cpu=$SHARED/captures/google+perf_data_converter/perf.data.intel_pt-4.14
piped=$SHARED/captures/google+perf_data_converter/perf.data.piped.intel_pt-4.14
sampled=$SHARED/captures/pnnl+memgaze/ubench-500k_O3.data

for data in "$per_cpu" "$piped" "$sampled"; do
	input=$data
	[ "$data" != "$piped" ] || input=-
	perf report -D -i "$input" < <(cat "$data") 2>/dev/null | packets_only >"$SCRATCH/perf"
	"$PDX" pt --packets "$data" 2>/dev/null | packets_only >"$SCRATCH/pdx"
	expect_same "$data: packets" "$SCRATCH/perf" "$SCRATCH/pdx"
done

# perf 6.1 gives the first PSB after a gap the offset of the one before it.
perf script -i "$sampled" "${search[@]}" --itrace=bepwxI -s "$PT_SCRIPT" 2>/dev/null |
	script_as_pdx | sed -E 's/offset: 0x[0-9a-f]+//' >"$SCRATCH/perf"
"$PDX" pt "$sampled" "${search[@]}" 2>/dev/null | pdx_as_script |
	sed -E 's/offset: 0x[0-9a-f]+//' >"$SCRATCH/pdx"
expect_same "$sampled: text" "$SCRATCH/perf" "$SCRATCH/pdx"
ptwrites=$(grep -c ' ptwrite ' "$SCRATCH/pdx")
if [ "$ptwrites" != 85859 ]; then
	echo "$sampled: $ptwrites ptwrite events, not 85859"
	failures=$((failures + 1))
fi

# Without the code, both lose their way differently. The times of each PSB still agree.
psb_times() {
	awk '$5 == "psb" { print $2, $3, $4, $7 }'
}
perf script -i "$per_cpu" "${search[@]}" --itrace=p -s "$PT_SCRIPT" 2>/dev/null |
	psb_times >"$SCRATCH/perf"
"$PDX" pt "$per_cpu" "${search[@]}" --itrace=p 2>/dev/null | psb_times >"$SCRATCH/pdx"
expect_same "$per_cpu: PSB events" "$SCRATCH/perf" "$SCRATCH/pdx"
[ "$failures" = 0 ]
