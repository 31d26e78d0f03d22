#!/usr/bin/env bash
# Measures strong and weak scaling on 1, 2, 4 and so on ranks, and on all the job's tasks.
#   sbatch scripts/slurm/scaling.sbatch CONFIG OUTPUT_DIR [NLPTRAIN_FLAG...]

# Site settings. Add your --partition and --account.
#SBATCH --job-name=nlptrain-scaling
#SBATCH --nodes=2 --ntasks-per-node=8 --cpus-per-task=4 --threads-per-core=1 --mem=0
#SBATCH --exclusive
#SBATCH --time=2:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue --open-mode=append
checkout=${NLPTRAIN_CHECKOUT:-$SLURM_SUBMIT_DIR}
launcher=(mpirun --map-by "slot:PE=$SLURM_CPUS_PER_TASK" -np) # Or: (srun --mpi=pmix -n)
max_stalls=3
batch_per_rank=8

set -euo pipefail
# shellcheck source=scripts/slurm/job.sh
source "$checkout/scripts/slurm/job.sh"

# A benchmark has no checkpoint, so a warning lets one finish and starts no other.
measure() {
  [[ ! -e $output_dir/$1-$2.json ]] || return 0
  ((!warned)) || return "$stopped_early"
  "$checkout/scripts/with-env" "$checkout/benchmarks/scaling" --config "$config" \
    --output "$output_dir" --only "$1" --ranks "$2" --threads "$SLURM_CPUS_PER_TASK" \
    --batch-per-rank "$batch_per_rank" --launcher "${launcher[*]}" -- "${flags[@]}"
  require_result "$1-$2.json"
}

counts=()
for ((count = 1; count < SLURM_NTASKS; count *= 2)); do counts+=("$count"); done
for count in "${counts[@]}" "$SLURM_NTASKS"; do
  measure strong "$count"
  measure weak "$count"
done
