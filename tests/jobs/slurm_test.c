/* pdx-slurm with a stand-in for sbatch. `make check-cluster` runs it under the real Slurm. */
#include "support/run.h"

/* Runs a job at once, with an empty environment but for PATH, as under SBATCH_EXPORT=NONE. */
static const char SBATCH[] =
	"#!/bin/bash\n"
	"echo >>submitted\n"
	"[ $(wc -l <submitted) -le 2 ] || exit 1\n"
	"tasks=1\n"
	"while [[ $1 = --* ]]; do [[ $1 = --array=* ]] && tasks=${1##*-}; shift; done\n"
	"for task in $(seq $tasks); do\n"
	"	env -i PATH=$PWD/bin:/usr/bin:/bin SLURM_ARRAY_TASK_ID=$task \"$@\" >>log 2>&1 || exit\n"
	"done\n"
	"echo 7\n";

Test(slurm, jobs_need_no_environment)
{
	write_scratch_text("bin/sbatch", SBATCH);
	run_ok("top=$PWD; cd $SCRATCH; chmod +x bin/sbatch; PATH=$PWD/bin:$PATH "
	       "$top/packaging/cluster/pdx-slurm 2 profiles all.pdx $top/test-data/samples/fractal.data");
	expect_contains(read_whole(scratch("log"), NULL), "0 saved, 1 already current");
	run_ok("test -s $SCRATCH/all.pdx");
}
