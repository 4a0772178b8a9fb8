# One `hadoop jar` command: its arguments, its progress, its audit and its end.

# A user's -D overrides these. The JVM's cost per read and write is most of a job's.
TUNING=(
  io.file.buffer.size=1048576
  mapreduce.client.completion.pollinterval=200
  mapreduce.client.progressmonitor.pollinterval=200
)

# MAP-STEP PASS REDUCE-STEP ARGUMENT…, where either step may be empty. The arguments are -D
# and -conf options, then streaming options. Sets $result and $verdict.
submit() {
  local map=$1 pass=$2 reduce=$3 setting status=0
  shift 3
  jobs=$((jobs + 1))
  result=$stage_path/job-$jobs verdict=sound
  local reports title="job $jobs (${map}${map:+${reduce:+, }}${reduce})"
  reports=$(as_uri "$result-reports")

  local -a command=("$HOWDAH_HADOOP" jar "$streaming_jar" -files "$work/ship")
  for setting in "${TUNING[@]}" "mapreduce.local.map.tasks.maximum=$(nproc)" "mapreduce.job.name=howdah $verb: $title"; do
    command+=(-D "$setting")
  done
  command+=("${hadoop_settings[@]}" -D "howdah.reports=$reports")
  # A long list of inputs would overflow a task's environment.
  command+=(-D stream.jobconf.truncate.limit=20000 -D mapreduce.output.fileoutputformat.compress=false)
  # Tasks write their parts themselves where Hadoop would change a CR in them, or give two
  # passes' parts one name. On a mounted file system that is also much the cheaper way.
  if [[ $(fact "${reduce:-$map}" is-plain) == false ]] || ((pass > 0)) || ! is_remote "$stage_path"; then
    command+=(-D howdah.own.parts=true)
    set -- "$@" -lazyOutput
  fi
  if [[ -n $reduce ]]; then
    command+=(
      -D "mapreduce.job.reduces=$reducers" -D stream.reduce.output=keyonlytext
      -D "stream.num.map.output.key.fields=$((key_fields + 1))"
      -D "mapreduce.partition.keypartitioner.options=-k1,$key_fields"
      "$@" -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner
      -reducer "ship/bin/howdah-job task ship/$reduce.json"
    )
  else
    command+=(-D mapreduce.job.reduces=0 -D stream.map.output=keyonlytext "$@")
  fi
  command+=(-output "$(as_uri "$result")")

  if [[ -n $opt_dry_run ]]; then
    printf '%q ' "${command[@]}"
    for setting in $map $reduce; do
      printf '\n# %s: %s' "$setting" "$(fact "$setting" pipeline | tr '\n' ' ')"
    done
    echo
    return
  fi
  interruptible run_client "$title" "${command[@]}" || status=$?
  verdict=$(job audit "$work/log" "$reports" "$status" ${map:+--map "$(step_file "$map")"} --pass "$pass" \
    ${reduce:+--reduce "$(step_file "$reduce")"}) || explain_failure $? "$status"
  [[ $verdict != sound ]] || shuffled=$((${shuffled:-0} + $(sed -n 's/^\t\tReduce shuffle bytes=//p' "$work/log" | tail -n 1) + 0))
}

run_client() {
  # The local job runner links the shipped folder into the current one, so that must be ours.
  mkdir -p "$work/client"
  cd "$work/client" || return
  HADOOP_ROOT_LOGGER=INFO,console "${@:2}" 2>&1 | tee "$work/log" | show_progress "$1"
}

show_progress() {
  local line
  if [[ -n $opt_verbose ]]; then
    cat >&2
    return
  fi
  sed -u -n -E -e 's/.* (map [0-9]+% reduce [0-9]+%).*/\1/p' -e 's/.*Submitted application (application_[0-9_]+).*/\1/p' |
    while read -r line; do
      say "$1: $line"
    done
}

application_id() {
  sed -n -E 's/.*(job|application)_([0-9]+_[0-9]+).*/application_\2/p' "$work/log" 2>/dev/null | head -n 1
}

# The audit has given the cause. Where that is Hadoop's own, its log may be needed too.
explain_failure() {
  local application
  application=$(application_id)
  if (($1 == 3 && $2 != 0)); then
    say "--verbose shows Hadoop's log${application:+, and \`yarn logs -applicationId $application\` those of its tasks}"
  fi
  exit "$1"
}

# A job on YARN outlives the client that submitted it.
kill_hadoop_job() {
  local application yarn
  application=$(application_id)
  [[ -n $application ]] && ! grep -q -e 'completed successfully' -e 'failed with state' "$work/log" || return 0
  say "killing $application"
  yarn=$(type -P "${HOWDAH_HADOOP%/*}/yarn" || echo yarn)
  timeout 120 "$yarn" application "${hadoop_settings[@]}" -kill "$application" </dev/null >/dev/null 2>&1 ||
    say "that failed; run yarn application -kill $application"
}
