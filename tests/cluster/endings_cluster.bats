# bats file_tags=slow
# Endings that are the cluster's doing, and verdicts with less of Slurm to ask.
# shellcheck disable=SC2016  # the job's shell expands these
load helpers

attempts() { why "$1" '.attempts | map("\(.attempt):\(.cause):\(.phase)") | join(" ")'; }
attempts_are() { [[ $(attempts "$1") == "$2" ]]; }
is_forgotten() { ! scontrol show job "$(job_id "$1")" &>/dev/null; }

# A requeued job waits until its credential has expired.
quick_requeue=slurm.conf:AuthInfo=cred_expire=15
twice='((${SLURM_RESTART_COUNT:-0})) && exit; seval phase train; echo ready; srun sleep 600'

preempt_and_requeue() {
  cluster_up preempt "$quick_requeue" "$@"
  submit victim --exclusive --mem=100M <<<"$twice"
  wait_output victim ready
  submit urgent -p urgent --exclusive --mem=100M <<<'until [[ -e release ]]; do sleep 1; done; rm release'
  wait_until job_is urgent RUNNING
  assert_equal "$(attempts victim)" '0:preempted:train 1:pending:work'
  touch release
  run -0 alice seval wait "$(job_id victim)"
  assert_equal "$(attempts victim)" '0:preempted:train 1:completed:work'
  assert_contains "$(job_output victim)" 'preempted in phase train'
}

# The node loses power: nothing on it gets to write another line.
lose_node2() {
  cluster kill node2
  ip netns pids node2 | xargs -r kill -KILL
  scontrol update nodename=node2 state=down reason=test
  cluster start node2
  scontrol update nodename=node2 state=resume
}

fail_a_node() {
  cluster_up nodes=2 "$quick_requeue" "$@"
  submit lost -w node2 --no-requeue --mem=100M <<<"$twice"
  submit wide -N2 --no-requeue --mem=100M <<<"$twice"
  submit again -w node2 --mem=100M <<<"$twice"
  for name in lost wide again; do wait_output $name ready; done
  wait_until attempts_are lost 0:running:train
  wait_until attempts_are again 0:running:train
  lose_node2
  run -14 alice seval wait "$(job_id lost)" "$(job_id wide)"
  assert_equal "$(attempts lost) $(attempts wide)" '0:node-failure:train 0:node-failure:train'
  run -0 alice seval wait "$(job_id again)"
  assert_equal "$(attempts again)" '0:node-failure:train 1:completed:work'
}

@test "a preempted job is requeued, and each attempt has its verdict" { preempt_and_requeue; }
@test "a node fails" { fail_a_node; }
@test "a preempted job is requeued, with no slurmdbd" { preempt_and_requeue nodbd; }
@test "a node fails, with no slurmdbd" { fail_a_node nodbd; }

@test "a job that is cancelled before it starts, a lone srun, and salloc" {
  cluster_up
  submit held --hold --array=1-3 <<<true
  assert_equal "$(why held 'map(.cause) | join(" ")')" 'pending pending pending'
  alice scancel "$(job_id held)"
  run -12 alice seval wait "$(job_id held)_2"
  run ! alice srun -J lone --mem=80M hog 150
  run ! alice salloc -J shell --mem=200M srun --mem=80M hog 150
  for name in lone shell; do
    squeue -h -t all -n $name -o %A >$name.id
    wait_job $name
    assert_equal "$(why $name '"\(.cause) \(.recorded)"')" 'oom true'
  done
}

@test "accounting and the log answer once the controller has forgotten" {
  cluster_up slurm.conf:MinJobAge=2
  submit gpu --mem=100M <<<"echo 'RuntimeError: CUDA error: out of memory'; exit 1"
  submit killed --mem=100M <<<'exit 137'
  for name in gpu killed; do wait_until is_forgotten $name; done
  assert_equal "$(why gpu) $(why killed)" 'gpu-oom signal'
}

@test "records alone answer, in the site's folder, and a reused id gets its own verdict" {
  install -d -m 1777 /work/records
  cluster_up nodbd plugin=record_dir=/work/records slurm.conf:MinJobAge=2
  submit tasks --array=3,4 --mem=100M <<<'seval phase task$SLURM_ARRAY_TASK_ID; hog 150'
  wait_until is_forgotten tasks
  assert_equal "$(why tasks 'map(.cause + ":" + .phase) | join(" ")')" 'oom:task3 oom:task4'
  cluster stop slurmctld
  rm /var/spool/slurmctld/job_state*
  cluster start slurmctld
  submit reused --hold --mem=100M <<<'seval phase second; exit 3'
  assert_equal "$(job_id reused)" "$(job_id tasks)"
  assert_equal "$(why reused)" pending
  scontrol release "$(job_id reused)"
  wait_until is_forgotten reused
  assert_equal "$(attempts reused)" 0:failed:second
}
