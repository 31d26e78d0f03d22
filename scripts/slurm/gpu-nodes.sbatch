#!/usr/bin/env bash
# Trains on several nodes with a rank per GPU, over as many time limits as it takes.
#   sbatch scripts/slurm/gpu-nodes.sbatch CONFIG OUTPUT_DIR [NLPTRAIN_FLAG...]

# Site settings. Add your --partition and --account.
#SBATCH --job-name=nlptrain-gpu
#SBATCH --nodes=2 --ntasks-per-node=4 --cpus-per-task=4 --threads-per-core=1 --mem=0
#SBATCH --gpus-per-node=4
#SBATCH --time=24:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue --open-mode=append
checkout=${NLPTRAIN_CHECKOUT:-$SLURM_SUBMIT_DIR}
launcher=(mpirun --map-by "slot:PE=$SLURM_CPUS_PER_TASK" -np) # Or: (srun --mpi=pmix -n)
max_stalls=3
export NLPTRAIN_PRESET=cuda

set -euo pipefail
# shellcheck source=scripts/slurm/job.sh
source "$checkout/scripts/slurm/job.sh"
run_nlptrain train --device=cuda
require_result results.json
