# Files and folders, local or behind a URI. Each call for a URI costs a JVM.

is_remote() {
  [[ $1 == *://* ]]
}

hadoop_fs() {
  bash "$HOWDAH_FS" "$@" </dev/null || fail 3 "hadoop fs $* failed"
}

remove() {
  if is_remote "$1"; then
    (hadoop_fs -rm -r -f -skipTrash "$1" >/dev/null)
  else
    rm -rf -- "$1"
  fi
}

# Writes the files of a folder whose names start with a prefix, in the order of their names.
concatenate() {
  local folder=$1 prefix=$2
  if is_remote "$folder"; then
    hadoop_fs -cat "$folder/$prefix*"
  else
    find "$folder/" -maxdepth 1 -name "$prefix*" -print0 | LC_ALL=C sort -z | xargs -0 -r cat --
  fi
}

# Moves the parts of one folder into another, which exists.
move_parts() {
  if ! is_remote "$1" && ! is_remote "$2"; then
    find "$1/" -maxdepth 1 -name 'part-*' -exec mv -t "$2" -- {} +
  elif ! is_remote "$1"; then
    upload "$1" "$2" part-
  elif ! is_remote "$2"; then
    # A relative path spares Hadoop the odd characters that the full one may have.
    (cd "$2" && hadoop_fs -get "$1/part-*" .)
  elif [[ ${1%%"/${1#*://*/}"} == "${2%%"/${2#*://*/}"}" ]]; then
    hadoop_fs -mv "$1/part-*" "$2"
  else
    hadoop_fs -cp "$1/part-*" "$2"
  fi
}

# Copies the files of a local folder whose names start with a prefix.
upload() {
  (cd "$1" && hadoop_fs -put -f "$3"* "$2")
}

# $landing is a local folder on the file system of the local destination, if there is one, so
# that a finished result can be renamed into place. Hadoop sees it through a link with a plain name.
make_landing() {
  local parent=$work
  if [[ -n $opt_output ]] && ! is_remote "$opt_output"; then
    parent=$opt_output
  elif [[ -n $opt_to && $opt_to != - ]]; then
    parent=$(dirname -- "$opt_to")
  fi
  if ! mkdir -p -- "$parent" || ! landing=$(mktemp -d -- "$(readlink -f -- "$parent")/.howdah-XXXXXXXX"); then
    fail 3 "cannot write in $parent"
  fi
  ln -s -- "$landing" "$work/landing"
}
