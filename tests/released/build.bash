#!/bin/bash
# Builds each released commit in DIR/COMMIT, once.
# usage: bash tests/released/build.bash DIR
set -euo pipefail

# Today's BUILD, flags and sanitizers must not reach a build that is kept and shared.
unset MAKEFLAGS MFLAGS BUILD CPPFLAGS LDFLAGS WERROR

unpack() {
	local commit=$1 version=$2 tree=$3
	if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
		echo "check-released: release $version is commit $commit, which this clone lacks." >&2
		echo "It needs the history: in a shallow clone, run 'git fetch --unshallow'." >&2
		exit 1
	fi
	echo "building release $version in $tree"
	rm -rf "$tree"
	mkdir "$tree"
	git archive "$commit" | tar -x -C "$tree"
}

mkdir -p "$1"
exec 9>"$1/lock"
flock 9
while read -r commit version; do
	tree=$1/$commit
	[ -e "$tree/built" ] || unpack "$commit" "$version" "$tree"
	make -s -j"$(nproc)" -C "$tree" CFLAGS=-O1 all build/ptsynth </dev/null
	touch "$tree/built"
done < <(grep '^[^#]' tests/released/commits)
