#!/bin/bash
# On generated captures, the text of pdx pt equals that of perf 6.1's intel-pt-events.py, and its
# packets equal those of perf report -D.
# usage: pt-script.sh [SCENARIO | SEED]...     (default: every scenario that perf decodes alike)
set -euo pipefail
# shellcheck source=tests/support/pt_text.bash
. tests/support/pt_text.bash
need_perf

# What perf 6.1 gets wrong: a lone PWRE's payload, EVD, and the offset of a PSB after a gap.
without_perf_faults() {
	case $name in
	snapshots* | aux-samples*) sed -E 's/offset: 0x[0-9a-f]+//' ;;
	*) sed -E 's/hw: .* sub-cstate: [0-9]+//; s/(vector: [0-9]+)( [A-Z_0-9]+: 0x[0-9a-f]+)+/\1/' ;;
	esac
}

# usage: compare LETTERS [OPTION OF THE SCRIPT]...
compare() {
	local itrace=--itrace=$1 input=$data
	shift
	# perf misplaces the trace of a pipe-mode capture unless it comes through a pipe.
	[ "$name" != pipe ] || input=-
	timeout 60 perf script -i "$input" "${search[@]}" "$itrace" -s "$PT_SCRIPT" -- "$@" \
		< <(cat "$data") 2>/dev/null | script_as_pdx | without_perf_faults >"$SCRATCH/perf"
	"$PDX" pt "$data" "${search[@]}" "$itrace" "$@" 2>/dev/null | pdx_as_script |
		without_perf_faults >"$SCRATCH/pdx"
	expect_same "$name $itrace $*" "$SCRATCH/perf" "$SCRATCH/pdx"
}

compare_packets() {
	perf report -D -i "$data" 2>/dev/null | packets_only >"$SCRATCH/perf"
	"$PDX" pt --packets "$data" | packets_only >"$SCRATCH/pdx"
	expect_same "$name --packets" "$SCRATCH/perf" "$SCRATCH/pdx"
}

check() {
	local how=--scenario directory=$SCRATCH/$name letters
	[[ $name != [0-9]* ]] || how=--random
	"$PDX_BUILD/ptsynth" $how "$name" -o "$directory" >/dev/null
	data=$(echo "$directory"/*.data)
	search=(--symfs "$directory/symfs")
	[ ! -d "$directory/kcore_dir" ] || search+=(--kallsyms "$directory/kcore_dir/kallsyms")

	compare bepwxI
	case $name in
	cyc | cpu-wide)
		for letters in i100ib i1us i700t c r bs500; do
			compare $letters
		done
		compare bepwxI --all-switch-events
		;;&
	cyc | cpu-wide | plain | overflow* | deferred-tip | transactions | ptwrite-fup | kernel | samples)
		compare i0nsepwxI --insn-trace
		;;&
	cyc | long-tnt | ip-forms | overflow | transactions | ptwrite-fup | power | event-trace | pebs)
		compare_packets
		;;
	esac
}

# Left out: perf follows a guest's code, and moves a switch to __switch_to.
if [ $# = 0 ]; then
	mapfile -t cases < <("$PDX_BUILD/ptsynth" --list |
		awk -F'\t' '$2 == "perf" && $1 !~ /^(guest.*|kernel-wide)$/ { print $1 }')
	set -- "${cases[@]}"
fi
for name in "$@"; do
	check
done
[ "$failures" = 0 ]
