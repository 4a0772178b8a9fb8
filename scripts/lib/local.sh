# The local engine: pipes and sort. It leaves its parts in the folder $result.

local_run_steps() {
  local step
  local -a inputs=()
  if [[ -n $opt_dry_run ]]; then
    for step in "${maps[@]}" "${reduces[@]}" ${has_finish:+finish}; do
      [[ " ${reduces[*]} " != *" $step "* ]] || printf 'LC_ALL=C sort | '
      fact "$step" pipeline
    done
    return
  fi

  make_landing
  for step in "${maps[@]}"; do
    result=$landing/$step
    interruptible job local "$(step_file "$step")" "$result" ${opt_split_size:+--split-size "$opt_split_size"} >"$work/counts"
    add_counts "$step" "$result"
    inputs+=("$result")
  done
  for step in "${reduces[@]}"; do
    result=$landing/$step
    interruptible pipe_into "$step" "$result" sort_parts "${inputs[@]}"
    add_counts "$step" "$result"
    inputs=("$result")
  done
}

sort_parts() {
  find "$@" -maxdepth 1 -name 'part-*' -print0 | LC_ALL=C sort --files0-from=- -S 128M -T "$landing"
}

# Runs a step once on this machine, over what a command writes: STEP FOLDER COMMAND…
pipe_into() {
  local -a statuses
  "${@:3}" | job local "$(step_file "$1")" "$2" >"$work/counts" && return
  statuses=("${PIPESTATUS[@]}")
  ((statuses[1] == 0)) || return "${statuses[1]}"
  fail 3 "cannot read the rows for the $1 step"
}
