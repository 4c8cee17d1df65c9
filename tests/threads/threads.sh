#!/bin/bash
# Runs everything that uses threads, which gives the same bytes for any -j. Built with
# ThreadSanitizer, pdx also fails here on a race.
set -euo pipefail
export TSAN_OPTIONS=halt_on_error=1

# Over 1 MiB of trace for each thread, or fewer would start.
"$PDX_BUILD/ptsynth" --instructions 2000000 --processes 3 --libraries 2 --cpus 3 --slice-us 50 \
	--noretcomp --cyc --name busy -o "$SCRATCH" >/dev/null
test "$(stat -c %s "$SCRATCH/busy.data")" -gt $((3 << 20))

same_for_any_j() {
	local jobs
	for jobs in 1 4; do
		"$PDX" "$@" -j$jobs >"$SCRATCH/out$jobs" 2>"$SCRATCH/notes$jobs" ||
			{ cat "$SCRATCH/notes$jobs" && return 1; }
	done
	test -s "$SCRATCH/out1"
	cmp "$SCRATCH/out1" "$SCRATCH/out4"
	diff "$SCRATCH/notes1" "$SCRATCH/notes4"
}

trace=(--symfs "$SCRATCH/symfs" "$SCRATCH/busy.data")
same_for_any_j mix --by tid,cpu,dso,symbol,address,insn,mnemonic --format csv "${trace[@]}"
same_for_any_j mix --by tid,address --format csv --decoder libipt "${trace[@]}"
same_for_any_j analyze "${trace[@]}"
same_for_any_j lines --symfs test-data/pt/symfs test-data/pt/ripple.data
same_for_any_j pt --time 40%-50% "${trace[@]}"
same_for_any_j export --format folded "${trace[@]}"
same_for_any_j mix --by tid,address --metrics time,cycles,offcpu --format csv "${trace[@]}"
same_for_any_j calls function_3 --time 10%-80% --format json "${trace[@]}"
for name in $("$PDX_BUILD/ptsynth" --list | cut -f1); do
	"$PDX_BUILD/ptsynth" --scenario "$name" -o "$SCRATCH/$name" >/dev/null
	scenario=(--symfs "$SCRATCH/$name/symfs" "$SCRATCH/$name"/*.data)
	same_for_any_j pt --itrace=i0nsbepwxIg --interleave "${scenario[@]}"
	same_for_any_j export --format perfetto "${scenario[@]}"
	same_for_any_j export --format callgrind "${scenario[@]}"
done

# Branch records are weighed some thousands of samples at a time.
"$PDX_BUILD/ptsynth" --instructions 500000 --processes 2 --cpus 2 --remap --branch-period 11 \
	-o "$SCRATCH/files" >/dev/null
"$PDX_BUILD/ptsynth" --instructions 500000 --cpus 1 --jitdump --branch-period 11 \
	-o "$SCRATCH/generated" >/dev/null
for name in files generated; do
	records=(--symfs "$SCRATCH/$name/symfs" "$SCRATCH/$name/perf.data")
	same_for_any_j mix --by tid,dso,insn --metrics executed,calls,count --format csv "${records[@]}"
done

# Stack dumps are unwound some hundreds at a time.
if (cd "$SCRATCH" && perf record -q -N -e cpu-clock:u -c 100000 --call-graph dwarf,4096 -o dumps.data \
	-- /usr/bin/python3 "$OLDPWD/tests/bench/workload.py" 1); then
	same_for_any_j export --format pprof "$SCRATCH/dumps.data"
	same_for_any_j events --callchain "$SCRATCH/dumps.data"
	# Python's debug file is opened during a pass this long, and its units are read together.
	test "$(stat -c %s "$SCRATCH/dumps.data")" -gt $((16 << 20))
	same_for_any_j lines --chains --format csv "$SCRATCH/dumps.data"
	same_for_any_j analyze "$SCRATCH/dumps.data"
else
	echo "*** SKIPPED: stack dumps, since perf cannot record here ***"
fi

# A batch shares images, with their symbols and lines, between captures.
mkdir "$SCRATCH/many"
for copy in 1 2 3 4; do
	cp test-data/pt/ripple.data "$SCRATCH/many/ripple$copy.data"
	cp test-data/samples/fractal.data "$SCRATCH/many/fractal$copy.data"
done
for jobs in 1 4; do
	"$PDX" batch -q -j$jobs --symfs test-data/pt/symfs --symfs test-data/samples/symfs \
		"$SCRATCH/many" -o "$SCRATCH/saved$jobs"
	"$PDX" merge -q "$SCRATCH/saved$jobs"/*.pdx -o "$SCRATCH/all$jobs.pdx"
done
cmp "$SCRATCH/all1.pdx" "$SCRATCH/all4.pdx"
