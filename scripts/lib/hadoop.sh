# shellcheck disable=SC2154 # `howdah-job options` sets $verb and the opt_ variables.
# The Hadoop engine: finds Hadoop, stages the job, submits it and has it audited. It leaves its
# parts in the folder $result. $stage is the job's scratch folder, as Hadoop sees it.

find_hadoop() {
  local home setting
  hadoop_settings=()
  for setting in "${opt_settings[@]}"; do
    hadoop_settings+=(-D "$setting")
  done
  for home in "${HADOOP_HOME:-}" "${HADOOP_PREFIX:-}" "${HADOOP_INSTALL:-}"; do
    [[ -n ${HOWDAH_HADOOP:-} || -z $home || ! -x $home/bin/hadoop ]] || HOWDAH_HADOOP=$home/bin/hadoop
  done
  HOWDAH_HADOOP=$(type -P -- "${HOWDAH_HADOOP:-hadoop}") ||
    fail 2 "cannot find Hadoop${HADOOP_HOME:+ in $HADOOP_HOME}; set HADOOP_HOME (howdah's scripts/get-hadoop fetches one and prints its home), or use --engine local"
  [[ $HOWDAH_HADOOP == /* ]] || HOWDAH_HADOOP=$PWD/$HOWDAH_HADOOP
  export HOWDAH_FS=$work/hadoop-fs
  echo "exec $(printf '%q ' "$HOWDAH_HADOOP" fs "${hadoop_settings[@]}")\"\$@\"" >"$HOWDAH_FS"
  # In the C locale, Java turns each character beyond ASCII in a path into a question mark.
  [[ ${LC_ALL:-${LC_CTYPE:-${LANG:-}}} == *.[Uu][Tt][Ff]*8 ]] || export LC_ALL=C.UTF-8
}

find_streaming_jar() {
  local home jar
  streaming_jar=${HADOOP_STREAMING_JAR:-}
  for home in "${HOWDAH_HADOOP%/bin/*}" "$(dirname -- "$(readlink -f -- "$HOWDAH_HADOOP")")/.." \
    "${HADOOP_MAPRED_HOME:-/usr/lib/hadoop-mapreduce}" /usr/lib/hadoop /usr/hdp/current/hadoop-mapreduce-client \
    /opt/cloudera/parcels/CDH/lib/hadoop-mapreduce; do
    for jar in "$home"/{share/hadoop/tools/lib/,libexec/share/hadoop/tools/lib/,}hadoop-streaming*.jar; do
      [[ -n $streaming_jar || $jar == *-sources.jar || $jar == *-tests.jar ]] || streaming_jar=$jar
    done
  done
  [[ -f $streaming_jar ]] || fail 2 "cannot find hadoop-streaming*.jar beside $HOWDAH_HADOOP; set HADOOP_STREAMING_JAR"
  streaming_jar=$(readlink -f -- "$streaming_jar")
}

make_stage() {
  local file_system
  file_system=$(hadoop_fs -df / | sed -n '2s/ .*//p')
  [[ -n $opt_dry_run ]] || make_landing
  if is_remote "$opt_output"; then
    stage_path=${opt_output%/}/.howdah-$timestamp
  elif [[ $file_system == file:* ]]; then
    stage_path=$work/landing
    TUNING+=("hadoop.tmp.dir=$TMPDIR")
    [[ $TMPDIR == *[[:space:]]* ]] || export HADOOP_CLIENT_OPTS="-Djava.io.tmpdir=$TMPDIR ${HADOOP_CLIENT_OPTS:-}"
    return
  else
    stage_path=${file_system%/}/tmp/howdah-$timestamp-$$
  fi
  [[ -z $opt_dry_run ]] || return 0
  stage=$stage_path
  # In /tmp, a user's data must not become readable to all.
  if is_remote "$opt_output"; then
    hadoop_fs -mkdir -p "$stage"
  else
    hadoop_fs -D fs.permissions.umask-mode=077 -mkdir "$stage"
  fi
}

as_uri() {
  is_remote "$1" && printf '%s' "$1" || printf 'file://%s' "$1"
}

ship_tools() {
  local step tool
  mkdir "$work/ship/bin"
  for tool in howdah-job $(for step in "${maps[@]}" "${reduces[@]}"; do fact "$step" tools; done); do
    ln -sf -- "$tools/$tool" "$work/ship/bin/"
  done
  if is_remote "$stage_path" && ldd "$tools/howdah-job" 2>/dev/null | grep -q 'libc\.so'; then
    say "note: the tools in $tools need this machine's C library on every node; scripts/build-static makes ones that do not"
  fi
}

# Plans a step's splits, and brings its local inputs to where Hadoop can read them.
stage_inputs() {
  local file links=$work/inputs/$1 size=${opt_split_size:-128M} largest
  file=$(step_file "$1")
  mkdir -p "$links"
  if is_remote "$stage_path" && [[ -z $opt_split_size$opt_dry_run ]]; then
    largest=$(fact "$1" largest-file)
    if ! is_remote "$largest" || [[ $largest == *[][{}*?\\]* ]]; then
      largest=$stage_path/block-size
      hadoop_fs -touchz "$largest"
    fi
    size=$(hadoop_fs -stat %o "$largest")
  fi
  job plan "$file" "$size"
  if is_remote "$stage_path"; then
    job link "$file" "$links" "$stage_path/inputs-$1"
    [[ -n $opt_dry_run || -z $(ls "$links") ]] || interruptible hadoop_fs -put "$links" "$stage_path/inputs-$1"
  else
    job link "$file" "$links" "file://$links"
  fi
}

hadoop_run_steps() {
  local step bytes=0 jobs=0 key_fields
  local -a inputs=() waiting=("${reduces[@]}")
  find_streaming_jar
  make_stage
  ship_tools
  for step in "${maps[@]}"; do
    bytes=$((bytes + $(fact "$step" bytes)))
    stage_inputs "$step"
  done
  reducers=${opt_reducers:-$((bytes >> 30 < 255 ? (bytes >> 30) + 1 : 256))}

  for step in "${maps[@]}"; do
    run_map_step "$step"
  done
  for step in "${waiting[@]}"; do
    submit '' 0 "$step" -mapper cat "${inputs[@]}"
    conclude "$step" "$result"
    inputs=(-input "$(as_uri "$result")")
    key_fields=$(fact "$step" key-fields)
  done
}

# A step of one pass shares its job with the first reducer. The audit may have some files
# replanned, and the step then starts again.
run_map_step() {
  local step=$1 pass=0 passes reduce folder
  local -a arguments folders=()
  key_fields=$(fact "$step" key-fields)
  while passes=$(fact "$step" passes) && ((pass < passes)); do
    ((passes == 1 && ${#maps[@]} == 1)) && reduce=${waiting[0]:-} || reduce=''
    job arguments "$(step_file "$step")" "$pass" "$work/inputs.xml" >"$work/arguments"
    mapfile -d '' arguments <"$work/arguments"
    submit "$step" "$pass" "$reduce" "${arguments[@]}" -mapper "ship/bin/howdah-job task ship/$step.json"
    folders+=("$result") pass=$((pass + 1))
    [[ $verdict == sound ]] || folders=() pass=0
  done
  conclude "$step" "${folders[@]}"
  result=${folders[0]}
  if [[ -n $reduce ]]; then
    conclude "$reduce" "$result"
    key_fields=$(fact "$reduce" key-fields) waiting=("${waiting[@]:1}")
  fi
  for folder in "${folders[@]:1}"; do
    [[ -n $opt_dry_run ]] || move_parts "$folder" "$result"
  done
  inputs+=(-input "$(as_uri "$result")")
}

conclude() {
  [[ -z $opt_dry_run ]] || return 0
  job conclude "$(step_file "$1")" >"$work/counts"
  add_counts "$@"
}
