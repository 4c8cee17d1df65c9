#!/bin/bash
# A bundle of a live recording gives the same reports after the program has been rebuilt, and
# after it has been deleted. So does the tarball of perf archive. tar reads ours.
set -euo pipefail

cd "$SCRATCH"
export HOME=$SCRATCH/home
mkdir home work
cat >work/spin.c <<'END'
#include <string.h>
#include <time.h>
static char buffer[1 << 16];
static inline unsigned scramble(unsigned x)
{
	return (x * 2654435761U) ^ (x >> SHIFT);
}
int main(void)
{
	unsigned x = 1;

	while (clock() < CLOCKS_PER_SEC / 4) {
		struct timespec now;

		for (int i = 0; i < 2000; i++)
			x = scramble(x);
		for (int i = 0; i < 100; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
		memset(buffer, (int)x, sizeof(buffer) - (x & 1));
	}
	return buffer[x % sizeof(buffer)] & 0;
}
END

build() {
	(cd work && gcc -O1 -g -DSHIFT="$1" spin.c -o spin &&
		gcc -O1 -g -gsplit-dwarf -Wl,--build-id=none -DSHIFT="$1" spin.c -o split)
}

record() {
	timeout 60 perf record -q -e cpu-clock -F 2000 -g "$@" -- sh -c 'work/spin; work/split'
}

# usage: reports FILE
reports() {
	"$PDX" mix "$1" --by capture,comm,dso,buildid,symbol,address,insn --format csv
	"$PDX" mix "$1" --by symbol --children --format csv
	"$PDX" lines "$1" --by file,line,inline --format csv
	"$PDX" lines "$1" --dsos spin,split --top 0
	"$PDX" annotate main "$1" --dsos spin
	"$PDX" events "$1" --callchain --format jsonl
} 2>>warnings

build 3
if ! record -o file.data; then
	echo "perf cannot record here"
	exit 77
fi
record -o directory.data --threads
record -o - >pipe.data
for form in file directory pipe; do
	reports $form.data >$form.expected
	grep -q 'x \* 2654435761U' $form.expected
	"$PDX" pack $form.data --sources -o $form.tar.gz >/dev/null 2>>warnings
done
# That stacks are cut takes nothing from a bundle.
timeout 60 perf record -q -e cpu-clock:u --call-graph dwarf,512 -o dumps.data work/spin
"$PDX" pack -q --strict dumps.data -o dumps.tar
perf archive file.data >/dev/null
"$PDX" mix file.data --dsos spin --by symbol,line,insn --format csv >archive.expected 2>>warnings

if tar tvf file.tar.gz | grep -v '^-'; then
	echo "the bundle holds more than regular files"
	exit 1
fi

compare() {
	for form in file directory pipe; do
		reports $form.tar.gz | diff $form.expected - | head
	done
	"$PDX" mix file.data.tar.bz2 --dsos spin --by symbol,line,insn --format csv 2>>warnings |
		diff archive.expected -
}

rm -r home/.debug directory.data pipe.data
sed -i '1i /* Every line moves. */' work/spin.c
build 5
compare
rm -r work
compare
