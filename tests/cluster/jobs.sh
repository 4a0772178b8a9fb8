# The five jobs, on inputs of a few blocks each.

JOBS=(xml-to-json xml-out json-to-tsv csv-joins-json schemaless)

make_inputs() {
  local kind part
  mkdir -p in/videos
  for kind in catalog ids businesses; do
    python3 -B "$root/bench/workloads.py" "$kind" 4 >"in/$kind"
  done
  # Line breaks in their quotes keep these files whole.
  for part in 1 2 3 4; do
    python3 -B "$root/bench/workloads.py" videos "0.$((part + 4))" >"in/videos/$part"
  done
  # Without those it can be split.
  python3 -B "$root/bench/workloads.py" videos 4 | "$HOWDAH_BIN/csv2tsv" --header --dialect pig 2>/dev/null | tr -d '"' >in/videos.tsv
  cp "$root/samples/categories.json" in/
  sed '4000s/.*/{oops}/; 5500s/.*/{oops}/' in/businesses >in/damaged
}

# Sets $arguments: JOB FOLDER [STAGE], where the stage follows the first tool of the large input.
job_arguments() {
  local in=$2 stage=${3:+ | $3}
  case $1 in
    xml-to-json) arguments=(convert --input "$in/catalog" --map "xml2json --record book$stage") ;;
    xml-out) arguments=(xml --input "$in/ids" --map "xmlwrap --element id$stage" --root delete) ;;
    json-to-tsv)
      arguments=(convert --input "$in/businesses" --map "json2tsv -f business_id,full_address,latitude,categories$stage")
      ;;
    csv-joins-json)
      # Hadoop speculates only on a task that has input left. The descriptions fill the pipe to a
      # stalled stage, so that the tool before it cannot read to the end.
      arguments=(
        join --strategy shuffle --reducers 2
        --left "$in/videos.tsv" --left-map "csv2tsv -f category_id,likes,views,description$stage"
        --left-columns 'id,likes,views,description'
        --right "$in/categories.json" --right-map 'json2tsv --member id -f "$.id,categoryname=$.snippet.title,$.snippet.assignable"'
        --group '-g categoryname --sum sum_likes=likes --max max_likes=likes --sum sum_views=views --max max_view=views'
      )
      ;;
    schemaless)
      arguments=(
        group --input "$in/businesses" --map "json2tsv --explode categories -f categories,stars$stage"
        --columns 'category,stars' --group '-g category --count --mean stars' --reducers 2
      )
      ;;
    *) echo "no job $1; the jobs are ${JOBS[*]}" >&2 && return 2 ;;
  esac
}

# Runs a job on the cluster, into the files `result` and `log`: JOB STAGE [ARGUMENT…]
run_on_cluster() {
  job_arguments "$1" "$data" "$2"
  cluster run howdah "${arguments[@]}" "${@:3}" --stateless --to result --verbose >log 2>&1
}

equals_local_result() {
  job_arguments "$1" in
  "$HOWDAH_BIN/howdah" "${arguments[@]}" --to - 2>/dev/null | LC_ALL=C sort >expected
  [[ -s expected ]]
  LC_ALL=C sort result | cmp - expected
}

# The sum of one of Hadoop's counters over the jobs in the log.
counter() {
  awk -F= -v name="$1" '$1 == "\t\t" name { sum += $2 } END { print sum + 0 }' log
}

# Adds to the test's line in the report.
note() {
  printf '; %s' "$*" >>facts
}
