#!/bin/bash
# Finding code for real recordings: linkers, build-id caches, debuginfod on loopback, and Node.js.
set -euo pipefail
cd "$SCRATCH"
export HOME=$SCRATCH DEBUGINFOD_URLS='' DEBUGINFOD_CACHE_PATH=$SCRATCH/fetched no_proxy=127.0.0.1
server=''
trap '[ -z "$server" ] || kill "$server"' EXIT

record() { timeout 60 perf record -q -e cpu-clock:u "$@" >/dev/null; }

# expect WHAT PATTERN ARGUMENTS...: the hottest row of pdx mix matches.
expect() {
	local what=$1 pattern=$2 row
	shift 2
	row=$("$PDX" mix --format csv --top 1 "$@" 2>messages | tail -1)
	if ! [[ $row =~ $pattern ]]; then
		echo "$what: expected $pattern, got $row"
		cat messages
		exit 1
	fi
}

have() { command -v "$1" >/dev/null || { echo "not checked: $1 is missing"; false; }; }

if ! record -o trial.data true; then
	echo "perf is missing, or may not record"
	exit 77
fi

cat >spin.c <<'END'
static volatile long sink;
__attribute__((noinline)) static void spin(void) { for (long i = 0; i < 40000000; i++) sink += i; }
int main(void) { spin(); return 0; }
END

for flags in -pie -no-pie -static -m32 '-fuse-ld=lld -pie' '-fuse-ld=lld -no-pie' -fuse-ld=gold; do
	# shellcheck disable=SC2086 # a list of words
	if ! gcc -O1 $flags -o spin spin.c 2>/dev/null; then
		echo "not checked: gcc $flags"
		continue
	fi
	record -N -o layout.data ./spin
	expect "$flags" '^spin,' --by symbol layout.data
	# The debug file has lost the offsets of its segments.
	install -D spin "root$SCRATCH/spin"
	objcopy --only-keep-debug "root$SCRATCH/spin"
	expect "$flags, from the debug file" "^$("$PDX" mix -q --format csv --top 1 --by address \
		layout.data | tail -1)" --by address --symfs root layout.data
done

gcc -O1 -g -o spin spin.c
record -o cached.data ./spin
record -B -o plain.data ./spin
expect "the recorded inode" '^spin,' --by symbol plain.data
mkdir served
cp spin served
gcc -O2 -o rebuilt spin.c
mv rebuilt spin
expect "a new inode" '^\[unknown\],' --by symbol plain.data
expect "the build-id cache" '^spin,' --by symbol cached.data
rm -r .debug
expect "another build" '^\[unknown\],' --by symbol cached.data
grep -q "refused $SCRATCH/spin: it has build id" messages

if PATH=$PATH:/sbin ldconfig -p | grep libdebuginfod.so.1 >/dev/null; then
	# Debian's debuginfod cannot be told to listen on loopback alone, so a file server stands in.
	id=$(readelf -n served/spin | awk '/Build ID/ { print $3 }')
	mkdir -p "served/buildid/$id"
	objcopy --only-keep-debug served/spin "served/buildid/$id/debuginfo"
	strip -o "served/buildid/$id/executable" served/spin
	/usr/bin/python3 -u -m http.server --bind 127.0.0.1 --directory served 0 >server.log 2>&1 &
	server=$!
	for _ in $(seq 300); do
		grep -q port server.log && break
		sleep 0.1
	done
	DEBUGINFOD_URLS=http://127.0.0.1:$(sed -n 's/.* port \([0-9]*\) .*/\1/p' server.log)
	expect "no --debuginfod" '^\[unknown\],' --by symbol cached.data
	if grep GET server.log; then
		echo "pdx used the network unasked"
		exit 1
	fi
	expect "--debuginfod" '^spin,2,[a-z]' --by symbol,line,mnemonic --debuginfod cached.data
	DEBUGINFOD_URLS=''
	expect "no server" '^\[unknown\],' --by symbol --debuginfod cached.data
	grep -q 'debuginfod failed: DEBUGINFOD_URLS names no server' messages
fi

if have node; then
	echo 'function sum(n) {
		let s = 0; for (let i = 0; i < n; i++) s = (s + i * i) % 1000003;
		return s; }
	for (let i = 0; i < 40; i++) sum(1e6);' >sum.js
	record -k mono -o node.data node --perf-prof sum.js
	expect "jitdump" 'sum.*,2,[a-z]' --by symbol,line,mnemonic node.data
	expect "jitdump's file" "^$SCRATCH/sum.js," --by file --dsos //anon node.data
	perf inject --jit -i node.data -o injected.data
	for capture in node injected; do
		"$PDX" mix -q --format csv --by symbol,mnemonic $capture.data | grep 'JS:.*sum' >$capture.csv
	done
	diff node.csv injected.csv
	record -o map.data node --perf-basic-prof sum.js
	pid=$(perf script -i map.data -F pid | awk 'NR == 1 { print $1 }')
	expect "perf map" 'sum' --by symbol map.data
	expect "a perf map's instructions" '^\[unknown\],' --dsos //anon map.data
	grep -q 'only its symbols were found' messages
	rm "/tmp/perf-$pid.map"
fi
