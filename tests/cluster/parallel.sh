#!/bin/bash
# The GNU parallel recipe, on this host alone, gives the bytes of a single run.
set -euo pipefail
source tests/cluster/inputs.bash

unset PARALLEL
export PARALLEL_HOME=$SCRATCH
check_recipe pdx-parallel
