#!/usr/bin/env bash
# Deals a grid of trials to the job's ranks.
#   sbatch scripts/slurm/sweep.sbatch CONFIG OUTPUT_DIR [NLPTRAIN_FLAG...]

# Site settings. Add your --partition and --account.
#SBATCH --job-name=nlptrain-sweep
#SBATCH --nodes=2 --ntasks-per-node=8 --cpus-per-task=4 --threads-per-core=1 --mem=0
#SBATCH --time=24:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue --open-mode=append
checkout=${NLPTRAIN_CHECKOUT:-$SLURM_SUBMIT_DIR}
launcher=(mpirun --map-by "slot:PE=$SLURM_CPUS_PER_TASK" -np) # Or: (srun --mpi=pmix -n)
max_stalls=3

set -euo pipefail
# shellcheck source=scripts/slurm/job.sh
source "$checkout/scripts/slurm/job.sh"
run_nlptrain sweep
require_result summary.json
