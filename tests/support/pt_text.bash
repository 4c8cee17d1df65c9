# shellcheck shell=bash
# Comparing `pdx pt` with perf 6.1. The filters remove the differences that docs/pt.md lists.

export LC_ALL=C
PT_SCRIPT=/usr/lib/perf-core/scripts/python/intel-pt-events.py
failures=0

need_perf() {
	if ! command -v perf >/dev/null || [ ! -f "$PT_SCRIPT" ]; then
		echo "perf and its Python scripts are not installed"
		exit 77
	fi
}

script_as_pdx() {
	sed -E -e '/Trace error/d' \
		-e 's/\[4294967295\]/[-01]/; s|4294967295/([0-9]+)| \1/\1|; s/    :-1 /Unknown /' \
		-e 's/tr strt    /tr strt jmp/; s/tr end     /tr end  jmp/' \
		-e 's/=> 0 \[unknown\] \(\[unknown\]\)//' \
		-e '/Switch/s|   -1/-1    ||' \
		-e '/ tx abrt /b' \
		-e 's/  ([xDt]+) (IP: . payload)/(\1) \2/' \
		-e '/ (transactions|iflag|evt|cbr|mwait|pwre|exstop|pwrx) /s/  ([xDt]+) /(\1) /'
}

# The script has no disassembly, and its errors come out of order.
pdx_as_script() {
	awk '/[0-9]     error  / { next }
	match($0, /[0-9a-f]( [0-9a-f][0-9a-f])+  +[a-z]/) {
		head = substr($0, 1, RSTART)
		rest = substr($0, RSTART + RLENGTH)
		match(rest, /[^ ]+ \([\/[]/)
		$0 = head " " substr(rest, RSTART)
	}
	{ print }'
}

# The bytes and the meaning of each packet, but for padding, in any order of streams.
packets_only() {
	sed -n -E '/^\.  [0-9a-f]{8}: /{ / PAD$/d; s/( 00)+ +([A-Z])/ \2/; s/ +/ /g; p }' | sort
}

# usage: expect_same WHAT EXPECTED GOT
expect_same() {
	if [ "$(wc -l <"$2")" -lt 3 ]; then
		echo "$1: perf gave nothing to compare with"
	elif cmp -s "$2" "$3"; then
		return 0
	else
		echo "$1: differs from perf"
		diff "$2" "$3" | head -n 6 || true
	fi
	failures=$((failures + 1))
}
