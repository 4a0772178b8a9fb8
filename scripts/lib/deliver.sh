# From the engine's $result to the user's destinations, which appear whole or not at all.

check_destinations() {
  opt_to=${opt_to//'{timestamp}'/$timestamp}
  rejects_file=$opt_to.rejects.jsonl
  if is_remote "$opt_output"; then
    [[ $opt_output != *[][{}*?,\\]* ]] || fail 2 "--output $opt_output: Hadoop would take , * ? [ ] { } and \\ in it for a pattern"
  elif [[ -e $opt_output && ! -d $opt_output ]]; then
    fail 2 "--output $opt_output is not a folder; --to writes one file"
  fi
  [[ -n $opt_to$opt_output ]] || fail 2 '--output and --to are empty'
  [[ -n $opt_to && $opt_to != - ]] || return 0
  ! is_remote "$opt_to" || fail 2 "--to writes a local file; use --output for $opt_to"
  [[ $opt_to != */ && (! -e $opt_to || -f $opt_to) ]] || fail 2 "--to $opt_to is not a regular file; --output writes into a folder, and --to - to stdout"
  [[ -d $(dirname -- "$opt_to") ]] || fail 3 "--to $opt_to: its folder does not exist"
  [[ -w $(dirname -- "$opt_to") ]] || fail 3 "--to $opt_to: its folder is not writable"
  refuse_to_overwrite "$opt_to"
  refuse_to_overwrite "$rejects_file"
}

refuse_to_overwrite() {
  [[ -n $opt_overwrite || (! -e $1 && ! -L $1) ]] || fail 2 "$1 exists; --overwrite replaces it, and {timestamp} in the name avoids it"
}

# Adds the counts that a step left in $work/counts, and notes where its rejects are: STEP FOLDER…
add_counts() {
  local step_read step_skipped step_changed
  read -r step_read records_written step_skipped step_changed <"$work/counts"
  [[ " ${reduces[*]} finish " == *" $1 "* ]] || records_read=$((${records_read:-0} + step_read))
  records_skipped=$((${records_skipped:-0} + step_skipped))
  values_changed=$((${values_changed:-0} + step_changed))
  if [[ -n $opt_max_bad ]] && ((records_skipped > opt_max_bad)); then
    fail 1 "$records_skipped bad records in the job are more than --max-bad $opt_max_bad allows"
  fi
  ((step_skipped == 0)) || take_rejects "$@"
}

take_rejects() {
  local folder
  mkdir -p "$work/extras"
  for folder in "${@:2}"; do
    # Only some passes may have any, and Hadoop fails on a pattern that matches nothing.
    if ! is_remote "$folder" || (hadoop_fs -ls "$folder/_rejects-$1-*") &>/dev/null; then
      concatenate "$folder" "_rejects-$1-" >>"$work/extras/_rejects.jsonl" || fail 3 'cannot gather the rejects'
      ! is_remote "$folder" || remove "$folder/_rejects-$1-*"
    fi
  done
}

deliver() {
  local path=''
  mkdir -p "$work/extras"
  if [[ -n $has_finish ]]; then
    interruptible pipe_into finish "$landing/finish" concatenate "$result" part-
    result=$landing/finish
    add_counts finish "$result"
  fi
  [[ -z $root ]] || interruptible wrap_in_root || fail 3 'cannot write the document'
  [[ -z $root ]] || result=$landing/document

  [[ -z $opt_to ]] || interruptible assemble_file || fail 3 "cannot write $opt_to"
  [[ -z $opt_output ]] || publish_folder
  [[ -z $opt_to ]] || publish_file
  summarise
  [[ $opt_dialect != hive ]] || print_hive_table
  [[ $opt_to == - ]] || printf '%s\n' "${path:-$opt_to}"
}

wrap_in_root() {
  local empty
  empty=$("$tools/xmlwrap" --element node --root "$root") && mkdir "$landing/document" &&
    { printf '%s\n' "${empty%$'\n'*}" && concatenate "$result" part- && printf '%s\n' "${empty##*$'\n'}"; } \
      >"$landing/document/part-00000"
}

assemble_file() {
  local first=$result/part-00000
  if [[ -z $opt_output && -f $first ]]; then
    # Renaming the first part spares copying it.
    mv -- "$first" "$landing/file" && concatenate "$result" part- >>"$landing/file"
  else
    concatenate "$result" part- >"$landing/file"
  fi
}

publish_file() {
  if [[ $opt_to == - ]]; then
    cat -- "$landing/file" || (($? == 141)) || fail 3 'cannot write the output'
    return
  fi
  if [[ -s $work/extras/_rejects.jsonl ]]; then
    publish "$work/extras/_rejects.jsonl" "$rejects_file"
  elif [[ -n $opt_overwrite ]]; then
    rm -f -- "$rejects_file"
  fi
  publish "$landing/file" "$opt_to"
}

# A move between file systems is a copy, so it goes to a hidden name first.
publish() {
  unpublished=$(dirname -- "$2")/.howdah-$timestamp-$$
  mv -T -- "$1" "$unpublished" || fail 3 "cannot write $2"
  refuse_to_overwrite "$2"
  mv -T -- "$unpublished" "$2" || fail 3 "cannot write $2"
}

publish_folder() {
  local header folder=$landing/output
  path=${opt_output%/}/$timestamp
  header=$(fact "$last" header)
  [[ -z $header ]] || printf '%s\n' "$header" >"$work/extras/_columns"
  : >"$work/extras/_SUCCESS"
  if ! is_remote "$path"; then
    { mkdir "$folder" && move_parts "$result" "$folder" && cp "$work"/extras/* "$folder" && mv -T -- "$folder" "$path"; } ||
      fail 3 "cannot write $path"
    return
  fi
  folder=$result
  if ! is_remote "$result"; then
    stage=${opt_output%/}/.howdah-$timestamp
    folder=$stage/output
    hadoop_fs -mkdir -p "$folder"
    move_parts "$result" "$folder"
  fi
  upload "$work/extras" "$folder" _
  hadoop_fs -mv "$folder" "$path"
}

summarise() {
  local rejects=${path:+$path/_rejects.jsonl} line="$records_read records read, $records_written written, $records_skipped skipped"
  [[ -z $opt_to || $opt_to == - ]] || rejects=$rejects_file
  ((records_skipped == 0)) || line+=${rejects:+" (see $rejects)"}
  ((${shuffled:-0} == 0)) || line+="; $shuffled bytes shuffled"
  ((values_changed == 0)) || line+="; the $opt_dialect dialect could not keep $values_changed values as they were"
  say "$line"
}

print_hive_table() {
  local -a table
  if is_remote "$path"; then
    table=(-- "$(basename -- "$opt_output")" "$path")
  elif [[ -n $path ]]; then
    table=(-- "$(basename -- "$opt_output")" "file://$(readlink -f -- "$path")")
  elif [[ $opt_to != - ]]; then
    table=(--is-file -- "$(basename -- "${opt_to%.*}")" "$(readlink -f -- "$opt_to")")
  else
    return 0
  fi
  job hive-table "$(step_file "$last")" ${opt_header:+--header} "${table[@]}"
}
