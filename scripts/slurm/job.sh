# shellcheck shell=bash disable=SC2154
# What the batch scripts share. They set checkout, launcher and max_stalls, and source this with
# their arguments. If one then exits with nlptrain's status for an early stop, the job is requeued.

readonly stopped_early=75

say() {
  echo "$(date '+%F %T') batch script: $*" >&2
}

refuse() {
  say "error: $*"
  exit 2
}

# job_field NAME prints what squeue knows of this job.
job_field() {
  SLURM_TIME_FORMAT=%s squeue --noheader --states=all --jobs="$SLURM_JOB_ID" --Format="$1" |
    tr -d ' '
}

# Older Slurms do not tell a job when it will be ended.
export_end_time() {
  local end
  if end=$(job_field EndTime) && [[ $end =~ ^[0-9]+$ ]]; then export SLURM_JOB_END_TIME=$end; fi
}

pass_warning_on() {
  warned=1
  say "Slurm warns that the job will soon be ended"
  if [[ -n $child ]]; then kill -USR1 "$child" 2>/dev/null || true; fi
}

# run_nlptrain COMMAND [FLAG...] runs it on all the job's tasks, and returns its status.
run_nlptrain() {
  local status environment=("$checkout/scripts/with-env")
  [[ -e ${environment[0]} ]] || environment=() # An installed copy is on PATH.
  ((!warned)) || return "$stopped_early"
  # In the background, because Bash runs no trap while a command is in the foreground.
  "${environment[@]}" "${launcher[@]}" "$SLURM_NTASKS" nlptrain "$1" --config "$config" \
    "${@:2}" "${flags[@]}" --output_dir="$output_dir" &
  child=$!
  # A signal ends a wait early. Waiting for a child that has ended gives its status again.
  while kill -0 "$child" 2>/dev/null; do wait "$child" || true; done
  wait "$child" && status=0 || status=$?
  child=''
  # A warning that comes before the program can catch it ends the launch, which has lost nothing.
  if ((warned && status == 128 + $(kill -l USR1))); then status=$stopped_early; fi
  return "$status"
}

# require_result NAME. mpirun can exit 0 when it has lost a node, so its status proves nothing.
require_result() {
  [[ ! -e $output_dir/$1 ]] || return 0
  say "error: the launcher ended without $output_dir/$1"
  return 1
}

# Names the checkpoints, and the results of finished trials and measurements.
saved_work() {
  [[ -d $output_dir ]] || return 0
  find -H "$output_dir" -name 'step-*.h5' -o -name results.json -o -name 'strong-*.json' \
    -o -name 'weak-*.json' | sort || true
}

# Counts, in a file that outlives this launch, the launches in a row that saved nothing.
has_stalled() {
  local stalls
  if [[ $(saved_work) != "$work_before" ]]; then
    rm -f "$stalls_file"
    return 1
  fi
  # Without a count, the job could be requeued for ever.
  mkdir -p "$output_dir" && echo >>"$stalls_file" || return 0
  stalls=$(wc -l <"$stalls_file")
  ((stalls >= max_stalls)) || return 1
  say "error: $stalls launches in a row saved nothing new; give the job more time"
}

# Slurm would requeue even a job that was cancelled.
is_wanted() {
  local state
  until state=$(job_field State); do sleep 10; done # The controller may be busy.
  [[ $state == RUNNING ]]
}

# was_interrupted STATUS. Preemption may begin with SIGTERM to mpirun's daemons, and so a failure.
was_interrupted() {
  local time
  (($1 != 0)) || return 1
  (($1 != stopped_early)) || return 0
  time=$(job_field PreemptTime) && [[ $time =~ ^[0-9]+$ ]] && ((time >= launch_time))
}

# Runs when the script exits, and leaves its status as it is.
finish_launch() {
  local status=$?
  if was_interrupted "$status" && ! has_stalled; then
    if is_wanted; then
      say "stopped early; requeueing"
      scontrol requeue "$SLURM_JOB_ID" && return
    fi
    say "not requeued by this script"
  fi
  rm -f "$stalls_file"
  say "ended with status $status"
}

child='' warned=0 launch_time=$(date +%s)
# SIGTERM is passed on as SIGUSR1 too, because mpirun would answer it by killing the ranks.
trap pass_warning_on USR1 TERM

[[ $# -ge 2 && $1 != -* && $2 != -* ]] ||
  refuse "usage: sbatch [SBATCH_OPTION...] SCRIPT CONFIG OUTPUT_DIR [NLPTRAIN_FLAG...]"
config=$1 output_dir=$2 flags=("${@:3}")
# srun does not take this from the job. But mpirun starts one task a node through srun, and with
# this set, all that node's ranks would share one task's cores.
unset SRUN_CPUS_PER_TASK
if [[ ${launcher[0]##*/} == srun ]]; then export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK; fi
export_end_time
stalls_file=$output_dir/.stalls-$SLURM_JOB_ID
work_before=$(saved_work)
trap finish_launch EXIT
say "launch $((${SLURM_RESTART_COUNT:-0} + 1)) of job $SLURM_JOB_ID, on $SLURM_JOB_NODELIST"
