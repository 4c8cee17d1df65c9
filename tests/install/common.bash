# What the checks of an installation share. They start at the top of the tree.
# shellcheck shell=bash
set -euo pipefail

fail() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# expect TEXT COMMAND...: the command succeeds, and its output holds the text.
expect() {
	local output
	output=$("${@:2}") || fail "${*:2} failed"
	[[ $output == *"$1"* ]] || fail "${*:2} does not say '$1', but: $output"
}

# Copies captures and their truth into a new directory, and goes there.
leave_the_checkout() {
	mkdir "$1"
	cp -r test-data/pt test-data/samples "$1"
	cd "$1"
}

# After leave_the_checkout. Bundles show that libarchive, which is loaded late, is there.
check_main_job() {
	local instructions samples
	instructions=$(awk 'NR == 2 { print $2 }' pt/ripple.truth.tsv)
	samples=$(awk '/draw_row/ { print $2 }' samples/fractal.folded)

	expect draw_row pdx analyze --strict --symfs samples/symfs samples/fractal.data
	expect "draw_row,$samples," pdx mix --by symbol --format csv --symfs samples/symfs \
		samples/fractal.data
	pdx pack -q --symfs pt/symfs pt/ripple.data -o ripple.tar.zst >/dev/null
	expect "/opt/demo/ripple,$instructions," pdx mix --strict --by dso --format csv ripple.tar.zst
}

# check_example SOURCE, after leave_the_checkout.
check_example() {
	local flags
	read -ra flags < <(pkg-config --cflags --libs pdx)
	cc "$1" "${flags[@]}" -o hottest
	expect "$(awk '/draw_row/ { print $2 }' samples/fractal.folded)  draw_row" \
		./hottest samples/fractal.data samples/symfs
}
