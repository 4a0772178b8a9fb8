# shellcheck disable=SC2154 # `howdah-job options` sets $verb and the opt_ variables.
# The life of one run: options, tools, scratch folders, and leaving nothing behind.
#
# `howdah-job options` sets $verb and an opt_NAME for each option. $work is a private folder;
# $work/ship holds what tasks need: a NAME.json for each step, bin/ and files/.

main() {
  set -euo pipefail
  shopt -s inherit_errexit nullglob
  background='' stage='' landing='' unpublished=''
  find_tools
  work=$(mktemp -d -t howdah-XXXXXXXX) || fail 3 'cannot make a temporary folder; set TMPDIR'
  work=$(readlink -f -- "$work")
  trap clean_up EXIT
  trap 'fail 130 interrupted' INT
  trap 'fail 143 terminated' TERM
  trap 'exit 129' HUP
  # What a killed child leaves there then goes with the rest.
  mkdir "$work/tmp"
  export TMPDIR=$work/tmp

  job options "$work/options" -- "$@"
  [[ -e $work/options ]] || return 0
  # shellcheck source=/dev/null
  source "$work/options"
  timestamp=$(date -u +%Y%m%dT%H%M%S.%6NZ)

  choose_engine
  check_destinations
  gather_files
  build_steps
  "${engine}_run_steps"
  [[ -n $opt_dry_run ]] || deliver
}

say() {
  printf 'howdah: %s\n' "$*" >&2
}

fail() {
  say "$2"
  exit "$1"
}

job() {
  "$tools/howdah-job" "$@"
}

find_tools() {
  local folder
  local -a places=("${driver_folder:-}" "$(dirname -- "$(type -P howdah-job || echo /dev/null/)")")
  [[ -z ${driver_folder:-} ]] || places+=("${CARGO_TARGET_DIR:-$driver_folder/../target}/release")
  [[ -z ${HOWDAH_BIN:-} ]] || places=("$HOWDAH_BIN")
  for folder in "${places[@]}"; do
    if [[ -x $folder/howdah-job ]]; then
      tools=$(readlink -f -- "$folder")
      PATH=$tools:$PATH
      return
    fi
  done
  fail 2 "cannot find the tools${HOWDAH_BIN:+ in $HOWDAH_BIN}; run cargo build --release, or set HOWDAH_BIN to their folder"
}

# A file: URI names a local file, and from here on is written as a plain path.
choose_engine() {
  local name index has_uri=''
  for name in opt_input opt_left opt_right opt_output; do
    local -n paths=$name
    for index in "${!paths[@]}"; do
      [[ -n ${paths[index]} ]] || continue
      [[ ${paths[index]} != *://* && ${paths[index]} != file:/* ]] || has_uri=yes
      [[ ! ${paths[index]} =~ ^file:(//)?(/.*) ]] || paths[index]=${BASH_REMATCH[2]}
    done
  done
  engine=${opt_engine:-${has_uri:+hadoop}}
  engine=${engine:-local}
  if [[ $engine == hadoop || "${opt_input[*]} ${opt_left[*]} ${opt_right[*]} $opt_output" == *://* ]]; then
    find_hadoop
  fi
}

gather_files() {
  local file
  mkdir "$work/ship"
  for file in "${opt_file[@]}"; do
    [[ -e $file ]] || fail 3 "--file $file: no such file"
    mkdir -p "$work/ship/files"
    ln -s -- "$(readlink -f -- "$file")" "$work/ship/files/$(basename -- "$file")" ||
      fail 2 "--file $file: another shipped file has that name"
  done
}

# Runs a long command so that a signal reaches our traps at once, and not only when it ends.
# In a process group of its own, it can be stopped with all its children.
interruptible() {
  local status=0
  set -m
  "$@" </dev/null &
  background=$!
  set +m
  wait "$background" || status=$?
  background=''
  return "$status"
}

clean_up() {
  local status=$?
  set +e
  trap '' INT TERM HUP
  if [[ -n $background ]]; then
    kill -TERM -- "-$background" 2>/dev/null
    wait "$background" 2>/dev/null
    kill_hadoop_job
  fi
  [[ -z $stage ]] || remove "$stage"
  rm -rf -- "$work" ${landing:+"$landing"} ${unpublished:+"$unpublished"}
  exit "$status"
}
