# The steps of check-fresh. Each runs inside a root, starting in a copy of the checks' own files.
# usage: bash tests/install/fresh/steps.bash STEP
# shellcheck shell=bash
. tests/install/common.bash

clone=/root/pdx

apt_install() {
	apt-get update -qq
	apt-get install -qq --yes --no-install-recommends "$@" >/dev/null
}

readme_demo() {
	apt_install git make
	git clone --quiet file:///srv/pdx.git $clone
	expect draw_row make -C $clone demo
}

readme_test() {
	make -s -C $clone test
}

make_deb() {
	make -s -C $clone deb
	cp $clone/build/*.deb /srv
}

install_from_clone() {
	make -s -C $clone install
	rm -rf $clone
	leave_the_checkout /tmp/elsewhere
	check_main_job
	apt_install pkg-config
	check_example /usr/local/share/doc/pdx/docs/libpdx-example.c
}

install_package() {
	apt_install /srv/*.deb
	leave_the_checkout /tmp/elsewhere
	check_main_job
	apt_install linux-perf
	expect draw_row perf pdx analyze --symfs samples/symfs samples/fractal.data
	dpkg --purge pdx
	[ -z "$(find /usr -name '*pdx*')" ] || fail "purging the package leaves files"
}

"$1"
