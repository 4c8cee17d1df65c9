#!/bin/bash
# make install and make uninstall, and all that lies between.
. tests/install/common.bash

tree=$PWD stage=$SCRATCH/stage
prefix=$stage/opt/tools
place() {
	make -s -C "$tree" "$1" DESTDIR="$stage" PREFIX=/opt/tools >/dev/null
}

mkdir -p "$prefix/bin"
touch "$prefix/bin/neighbour"
place install
(umask 077 && place install)
[ -z "$(find "$stage" -mindepth 2 ! -path "$prefix*")" ] || fail "files lie outside PREFIX"
[ -z "$(find "$prefix" ! -perm -o+r -o -xtype l)" ] || fail "a file cannot be read"
! grep -rIl -e "$stage" -e '@[A-Z]\+DIR@' "$prefix" || fail "those files name the wrong place"
for schema in formats/*.schema.json; do
	cmp "$schema" "$prefix/share/pdx/schemas/${schema##*/}"
done

export PATH=$prefix/bin:$PATH MANPATH=$prefix/share/man LD_LIBRARY_PATH=$prefix/lib
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig PKG_CONFIG_SYSROOT_DIR=$stage
leave_the_checkout "$SCRATCH/elsewhere"
check_main_job
check_example "$prefix/share/doc/pdx/docs/libpdx-example.c"
expect "$VERSION" pkg-config --modversion pdx

# perf looks for perf-pdx in its exec path and then on PATH, and passes on its exit status.
sampled=(analyze --symfs samples/symfs samples/fractal.data)
expect "$(pdx "${sampled[@]}")" perf pdx "${sampled[@]}"
status=0
perf pdx mix --no-such-option 2>/dev/null || status=$?
[ $status = 2 ] || fail "perf pdx exits with $status for wrong usage"
expect 'EXIT STATUS' perf pdx --help

read_page() {
	LC_ALL=C.UTF-8 MANWIDTH=80 man --warnings=w "$1" 2>warnings
	[ ! -s warnings ] || fail "man $1 warns: $(<warnings)"
}
overview=$(read_page pdx)
for command in $(pdx --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
	page=$(read_page "pdx-$command")
	[[ $overview == *"pdx-$command(1)"* ]] || fail "man pdx lacks $command"
	# The options, and the examples as they must be typed.
	while read -r text; do
		[[ $page == *"$text"* ]] || fail "man pdx-$command lacks $text"
	done < <(pdx "$command" --help | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p; /^Examples:/,$s/^  //p')
	[ -f "$stage$(grep -o '/opt/.*\.md' <<<"$page")" ] || fail "man pdx-$command names no manual"
done
[ -n "${command:-}" ] || fail "pdx --help lists no commands"

place uninstall
left=$(find "$stage" \( ! -type d -o -path "$prefix/*pdx*" \))
[ "$left" = "$prefix/bin/neighbour" ] || fail "uninstall should leave only neighbour, not: $left"
