#!/bin/bash
# On the generated captures, pdx pt gives perf's branches, times and IPC, and its script's text.
set -euo pipefail
# shellcheck source=tests/support/pt_text.bash
. tests/support/pt_text.bash
need_perf
search=(--symfs "$SHARED/pt/symfs")

# Each branch as: thread, CPU, time, source, target, and instructions with cycles.
compare_branches() {
	local data=$SHARED/pt/$1.data fields=tid,ip,addr,ipc
	[[ $1 == small ]] || fields+=,time
	[[ $1 == small || $1 == lossy ]] || fields+=,cpu
	perf script -i "$data" "${search[@]}" --itrace=b --ns -F $fields 2>/dev/null | awk '{
		at = 2
		cpu = $at ~ /^\[/ ? $(at++) : "[-01]"
		time = $at ~ /:$/ ? $(at++) : "0.000000000:"
		print $1, cpu, time, $at, $(at + 2), $(at + 5)
	}' >"$SCRATCH/perf"
	"$PDX" pt "$data" "${search[@]}" --itrace=b 2>/dev/null | awk '$5 ~ /^branches/ {
		for (from = 6; $(from + 2) !~ /^\(/; from++)
			;
		ipc = $(NF - 2) == "IPC:"
		print substr($2, index($2, "/") + 1), $3, $4 ":", $from,
			($(from + 3) == "=>" ? $(from + 4) : 0), (ipc ? $NF : "")
	}' >"$SCRATCH/pdx"
	expect_same "$1: branches" "$SCRATCH/perf" "$SCRATCH/pdx"
}

# Where several symbols share an address, either may be chosen, and perf names no PLT stub here.
without_names() {
	sed -E 's/ [^ ]+\+0x[0-9a-f]+ / /g'
}

# usage: compare_text CAPTURE LINES LETTERS [OPTION]
compare_text() {
	local data=$SHARED/pt/$1.data lines=$2 itrace=--itrace=$3
	shift 3
	head -n "$lines" < <(perf script -i "$data" "${search[@]}" "$itrace" -s "$PT_SCRIPT" -- "$@" \
		2>/dev/null | script_as_pdx) | without_names >"$SCRATCH/perf"
	head -n "$lines" < <("$PDX" pt "$data" "${search[@]}" "$@" 2>/dev/null | pdx_as_script) |
		without_names >"$SCRATCH/pdx"
	expect_same "$data: text $*" "$SCRATCH/perf" "$SCRATCH/pdx"
}

for name in small multi multi-wide lossy sqlite-medium; do
	compare_branches $name
done
compare_text small 200000 bepwxI
compare_text small 200000 i0nsepwxI --insn-trace
compare_text multi 60000 bepwxI
compare_text multi-wide 60000 bepwxI --all-switch-events
compare_text lossy 60000 bepwxI
[ "$failures" = 0 ]
