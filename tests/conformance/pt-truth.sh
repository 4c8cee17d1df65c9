#!/bin/bash
# pdx mix counts every address of every generated PT capture exactly, with both engines.
set -euo pipefail

truth() {
	local file pid
	for file in "$SHARED/pt/$1".*.counts.tsv; do
		pid=${file%.counts.tsv}
		awk -v pid="${pid##*.}" 'NR > 1 { print pid ",0x" $2 "," $3 }' "$file"
	done | sort
}

failures=0
for summary in "$SHARED"/pt/*.truth.tsv; do
	name=$(basename "$summary" .truth.tsv)
	capture=$SHARED/pt/$name.data
	if [ ! -f "$capture" ]; then
		zstd -qdf "$capture.zst" -o "$SCRATCH/capture.data"
		capture=$SCRATCH/capture.data
	fi
	truth "$name" >"$SCRATCH/truth"
	test -s "$SCRATCH/truth"
	for engine in "graph -j1" "graph -j3" libipt; do
		# shellcheck disable=SC2086 # $engine is a list of words
		"$PDX" mix --by pid,address --format csv --symfs "$SHARED/pt/symfs" --decoder $engine \
			"$capture" 2>"$SCRATCH/notes" | tail -n +2 | cut -d, -f1-3 | sort >"$SCRATCH/counts" ||
			cat "$SCRATCH/notes"
		if ! cmp -s "$SCRATCH/truth" "$SCRATCH/counts"; then
			echo "$name, --decoder $engine, differs from the truth:"
			diff "$SCRATCH/truth" "$SCRATCH/counts" | head -n 6 || true
			failures=$((failures + 1))
		fi
	done
done
[ "$failures" = 0 ]
