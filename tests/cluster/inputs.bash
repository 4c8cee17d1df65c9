# Sourced by the cluster checks: moves to $SCRATCH, and makes runs/ and its profile single.pdx.
top=$PWD
cd "$SCRATCH" || exit 1
for host in {1..6}; do
	mkdir -p "runs/host $host"/{pt,samples}
	cp "$top/test-data/pt/ripple.data" "runs/host $host/pt/perf.data"
	cp "$top/test-data/samples/fractal.data" "runs/host $host/samples/perf.data"
done
inputs=(runs --symfs "$top/test-data/pt/symfs" --symfs "$top/test-data/samples/symfs")
"$PDX" batch -q "${inputs[@]}" -o single
"$PDX" merge single -o single.pdx

# usage: check_recipe NAME
# The shards, and not the last pass, must have done the work, and the result must be the same.
check_recipe() {
	local recipe=$top/packaging/cluster/$1

	"$recipe" 4 profiles cluster.pdx "${inputs[@]}" >recipe.log 2>&1 || { cat recipe.log && false; }
	grep -rqx '12 captures: 0 saved, 12 already current, 0 failed' --include='*.log' .
	cmp single.pdx cluster.pdx

	rm cluster.pdx
	echo junk >runs/bad.data
	if "$recipe" 2 profiles cluster.pdx "${inputs[@]}" >recipe.log 2>&1; then
		echo "$1 hid a bad capture"
		return 1
	fi
	grep -rqx 'failed: runs/bad.data' --include='*.log' .
	cmp single.pdx cluster.pdx
}
