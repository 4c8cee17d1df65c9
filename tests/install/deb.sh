#!/bin/bash
# make deb: the package passes lintian, names every library that pdx loads, and runs once unpacked.
. tests/install/common.bash

make -s deb >/dev/null
package=$PDX_BUILD/pdx_${VERSION}_$(dpkg --print-architecture).deb
lintian --allow-root --fail-on error,warning "$package"

needs=$(dpkg-deb --field "$package" Depends Recommends)
dpkg-deb --extract "$package" "$SCRATCH/root"
libraries=$(grep -aoE 'lib[A-Za-z0-9]+\.so\.[0-9.]+' "$SCRATCH/root/usr/bin/pdx" | sort -u)
for library in $libraries; do
	name=${library/.so./}
	owner=$(dpkg-query --search "*/$(cc -print-multiarch)/$library" 2>/dev/null | cut -d: -f1) || true
	grep -qw -- "${owner:-$name}" <<<"$needs" || fail "the package does not ask for $library"
done

export PATH=$SCRATCH/root/usr/bin:$PATH
leave_the_checkout "$SCRATCH/elsewhere"
check_main_job
