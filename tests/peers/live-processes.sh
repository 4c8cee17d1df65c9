#!/bin/bash
# Real recordings in which one address or one pid means several things in turn. Each function is
# named after the program that holds it, so a sample charged to the wrong one shows.
set -euo pipefail
cd "$SCRATCH"
export HOME=$SCRATCH
old=''
trap '[ -z "$old" ] || kill "$old"' EXIT
record=(timeout 60 perf record -q -e cpu-clock:u)

# expect WHAT KEYS CAPTURE ROW...: these are the rows that hold a spinning function.
expect() {
	local what=$1 keys=$2 capture=$3
	shift 3
	"$PDX" mix -q --format csv --by "$keys" "$capture" 2>/dev/null | grep spin_ |
		sed -E "s|$SCRATCH/||; s/(,[^,]*){3}$//" | sort | diff <(printf '%s\n' "$@") - ||
		{ echo "$what: the rows differ" && false; }
}

if ! "${record[@]}" -o trial.data true; then
	echo "perf is missing, or may not record"
	exit 77
fi

cat >spin.c <<'END'
static volatile long sink;
__attribute__((noinline)) void NAME(void) { for (long i = 0; i < 30000000; i++) sink STEP i; }
int main(int count, char **words) { do NAME(); while (count > 1); return 0; }
END
cat >host.c <<'END'
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>
static void visit(const char *path, const char *name)
{
	void *library = dlopen(path, RTLD_NOW);
	((void (*)(void))dlsym(library, name))();
	dlclose(library);
}
static void *replace(void *path) { execl(path, path, NULL); return NULL; }
int main(void)
{
	pthread_t thread;
	visit("./a.so", "spin_a");
	visit("./b.so", "spin_b");
	pthread_create(&thread, NULL, replace, "./a");
	return pthread_join(thread, NULL);
}
END
# The code must differ too, since names alone do not change a build id.
build() {
	gcc -O1 -no-pie -DNAME="spin_$1" -DSTEP="$2" spin.c -o "$1"
	gcc -O1 -shared -fPIC -DNAME="spin_$1" -DSTEP="$2" spin.c -o "$1.so"
}
build a +=
build b ^=
gcc -pthread host.c -o host -ldl

"${record[@]}" -o host.data ./host
expect "dlclose, and an exec from a thread" comm,dso,symbol host.data \
	a,a,spin_a host,a.so,spin_a host,b.so,spin_b

./b forever &
old=$!
until [ "$(cat /proc/$old/comm)" = b ]; do sleep 0.1; done
"${record[@]}" -o old.data -p $old -- sleep 1
"${record[@]}" -B -o old-plain.data -p $old -- sleep 1
expect "a process older than the recording" pid,comm,dso,symbol old.data "$old,b,b,spin_b"
expect "the same without build ids" pid,comm,dso,symbol old-plain.data "$old,b,b,spin_b"
kill $old
old=''

if unshare --pid --fork --mount-proc true 2>/dev/null; then
	# shellcheck disable=SC2016 # for the inner shell
	unshare --pid --fork --mount-proc "${record[@]}" -o reused.data bash -ec \
		'for name in a b a; do echo 99 >/proc/sys/kernel/ns_last_pid; ./$name; done; true'
	expect "a reused pid" pid,comm,dso,symbol reused.data 100,a,a,spin_a 100,b,b,spin_b
else
	echo "not checked: a reused pid, which needs a pid namespace"
fi

# As Fedora ships its programs: stripped, with the symbols of functions in a compressed section.
objcopy --only-keep-debug a symbols
xz symbols
objcopy --strip-all --add-section .gnu_debugdata=symbols.xz a small
"${record[@]}" -N -o small.data ./small
rm -r .debug a
expect "MiniDebugInfo" dso,symbol small.data small,spin_a
