# shellcheck disable=SC2154 # `howdah-job options` sets $verb and the opt_ variables.
# Turns the options into steps, and checks them all before any runs: map → join → group → finish.
#
# $maps names the steps that read the inputs, and $reduces those that follow, each after a
# shuffle. A join may also have a step `table`, which runs here at once, and any job a step
# `finish`, which runs here last.

# A side this small is worth trying to hold in each mapper, and a table this small is held.
BROADCAST_INPUT_BYTES=$((32 << 20))
BROADCAST_FILES=32
BROADCAST_TABLE_BYTES=$((32 << 20))
BROADCAST_TABLE_ROWS=1000000

step_file() {
  printf '%s/ship/%s.json' "$work" "$1"
}

fact() {
  job show "$work/ship/$1.json" "$2"
}

append() {
  job append "$work/ship/$1.json" -- "$2"
}

name_columns() {
  [[ -z $2 ]] || job append "$work/ship/$1.json" --columns="$2"
}

require() {
  job require "$work/ship/$1.json" -- "$2" "$3"
}

# Starts a step, which becomes $last: NAME ROLE [ARGUMENT…]
new_step() {
  local limit=${opt_max_bad:-${opt_skip_bad:+18446744073709551615}}
  last=$1
  job new "$work/ship/$1.json" "$2" ${limit:+--max-bad="$limit"} ${opt_root:+--root="$opt_root"} "${@:3}"
}

# NAME PIPELINE COLUMNS PATH…
new_map() {
  new_step "$1" map -- "${@:4}"
  [[ -z $2 ]] || append "$1" "$2"
  name_columns "$1" "$3"
}

# Adds `--FLAG=NAMES` to a command, if the names are known.
with_columns() {
  printf '%s' "$1"
  [[ -z $3 ]] || printf ' --%s=%q' "$2" "$3"
}

build_steps() {
  maps=() reduces=() has_finish=''
  if [[ $verb == join ]]; then
    build_join
  else
    new_map map "$opt_map" '' "${opt_input[@]}"
    maps=(map)
  fi
  # --columns names these rows, unless they have names and a --finish may need it instead.
  if [[ -n $opt_columns && (-z $opt_finish || -z $(fact "$last" columns)) ]]; then
    name_columns "$last" "$opt_columns"
    opt_columns=''
  fi
  [[ $verb == join || -n $opt_map$opt_group ]] || append map 'howdah-job rows'
  [[ -z $opt_group ]] || build_group
  build_ending
}

build_group() {
  local columns
  require "$last" tsv --group
  columns=$(fact "$last" columns)
  append "$last" "groupby --partial $opt_group"
  new_step group reduce
  append group "$(with_columns 'groupby --merge' columns "$columns") $opt_group"
  reduces+=(group)
}

build_ending() {
  local rows="howdah-job rows${opt_dialect:+ --dialect $opt_dialect}${opt_header:+ --header}"
  root=$opt_root
  # A dialect alone can be applied in the tasks, so the rows need not pass through this machine.
  if [[ -n $opt_finish$opt_header ]]; then
    new_step finish whole --after "$(step_file "$last")"
    has_finish=yes
    [[ -z $opt_finish ]] || append finish "$opt_finish"
  fi
  name_columns "$last" "$opt_columns"
  if [[ -n $opt_dialect$opt_header ]]; then
    require "$last" tsv "${opt_header:+--header}${opt_header:+${opt_dialect:+ with }}${opt_dialect:+--dialect}"
    if [[ -n $opt_header || $opt_dialect == hive ]] && [[ -z $(fact "$last" columns) ]]; then
      fail 2 'the names of the columns are unknown after a command that is not one of ours; give --columns a,b,c'
    fi
    append "$last" "$rows"
  fi
  [[ -n $root ]] || root=$(fact "$last" root)
  [[ -z $root ]] || require "$last" xml --root
  if [[ $verb == xml && -z $root$opt_finish ]]; then
    fail 2 'a document needs a root; give --root NAME, or use howdah convert for bare nodes'
  fi
}

build_join() {
  local side held join="--type ${opt_kind:-inner} --key-fields $opt_key_fields"
  local -A columns
  new_map left "$opt_left_map" "$opt_left_columns" "${opt_left[@]}"
  new_map right "$opt_right_map" "$opt_right_columns" "${opt_right[@]}"
  for side in left right; do
    require "$side" tsv "--$side-map"
    columns[$side]=$(fact "$side" columns)
  done
  case ${opt_kind:-}:${columns[left]:+left}:${columns[right]:+right} in
    left:*: | full:*:) fail 2 'an outer join must know the columns that it pads; give --right-columns a,b,c' ;;
    right::* | full::*) fail 2 'an outer join must know the columns that it pads; give --left-columns a,b,c' ;;
  esac

  held=$(side_to_hold)
  [[ -z $held ]] || make_table "$held"
  if [[ -e $work/ship/table ]]; then
    [[ $held == left ]] && last=right || last=left
    # shellcheck disable=SC2016 # The task expands it.
    append "$last" "$(with_columns "join-mapper --side $last $join"' --table "$HOWDAH_FOLDER/table"' table-columns "${columns[$held]}")"
    maps=("$last")
    return
  fi
  for side in left right; do
    append "$side" "join-mapper --side $side $join"
  done
  new_step join reduce
  append join "$(with_columns "$(with_columns "join-reducer $join" left-columns "${columns[left]}")" right-columns "${columns[right]}")"
  maps=(left right) reduces=(join)
}

# Prints the side to broadcast, if any. A side whose unmatched rows are kept cannot be.
side_to_hold() {
  local side
  case $opt_strategy:${opt_kind:-inner} in
    shuffle:* | auto:full) return ;;
    broadcast:full) fail 2 'a full join cannot be broadcast, as both sides keep their unmatched rows; use --strategy shuffle' ;;
    *:right) side=left ;;
    *:inner) (($(fact left bytes) < $(fact right bytes))) && side=left || side=right ;;
    *) side=right ;;
  esac
  if [[ $opt_strategy == broadcast ]] ||
    (($(fact "$side" bytes) <= BROADCAST_INPUT_BYTES && $(fact "$side" files) <= BROADCAST_FILES)); then
    echo "$side"
  fi
}

# Runs a side's pipeline here, into ship/table, unless its rows prove too many to hold.
make_table() {
  local map=opt_$1_map rows
  cp "$(step_file "$1")" "$(step_file table)"
  [[ -n ${!map} ]] || append table 'howdah-job rows'
  if [[ -n $opt_dry_run ]]; then
    : >"$work/ship/table"
    return
  fi
  interruptible job local "$(step_file table)" "$work/table" >"$work/counts"
  concatenate "$work/table" part- >"$work/ship/table" || fail 3 "cannot write in $work"
  read -r _ rows _ <"$work/counts"
  if [[ $opt_strategy == auto ]] && ((rows > BROADCAST_TABLE_ROWS || $(wc -c <"$work/ship/table") > BROADCAST_TABLE_BYTES)); then
    rm "$work/ship/table"
    return
  fi
  add_counts table "$work/table"
}
