#!/bin/bash
# Runs the README's commands for recording and reporting, on a program of its own.
set -euo pipefail

# shellcheck disable=SC2016 # the backticks are Markdown's
sed -n '/^```sh$/,/^```$/{/^p/p}' README.md >"$SCRATCH/commands"
test "$(wc -l <"$SCRATCH/commands")" -ge 15
cp test-data/pt/ripple.data "$SCRATCH"
symfs=$PWD/test-data/pt/symfs
synth=$(realpath "$PDX_BUILD/ptsynth")
cd "$SCRATCH"
cc -O1 -g -fno-omit-frame-pointer -x c -o prog - <<<'
int main(void)
{
	for (volatile long i = 0; i < 200000000; i++)
		continue;
}'
if ! perf record -q -o /dev/null true; then
	echo "perf may not record here"
	exit 77
fi

# Few machines have Intel PT, branch records or memory counters, so what they would write is supplied.
search=()
perf() {
	case "$*" in
	*intel_pt*) cp ripple.data perf.data && search=(--symfs "$symfs") ;;
	*" -b "*)
		"$synth" --branch-period 101 -o branches >/dev/null && cp branches/*.data perf.data
		search=(--symfs branches/symfs)
		;;
	*uncore_imc*)
		printf '1.0,100,MiB,uncore_imc/cas_count_%s/,1000000000,100.00,,\n' read write >stat.csv
		search=()
		;;
	*) command perf "$1" -q --no-buildid-cache "${@:2}" ;;
	esac
}
pdx() {
	"$PDX" "$@" "${search[@]}"
}

while read -ra words; do
	if ! "${words[@]}" </dev/null >out 2>err; then
		echo "${words[*]} failed:"
		cat err
		exit 1
	fi
	if [ "${words[0]}" = pdx ]; then
		[[ ${words[*]} =~ -o\ (.*) ]] && result=${BASH_REMATCH[1]} || result=out
		test -s "$result" || { echo "${words[*]} wrote nothing" && exit 1; }
	fi
done <commands
