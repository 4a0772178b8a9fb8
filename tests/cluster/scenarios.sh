# What happens to a job while it runs. Each function passes by not failing.

FOR_EACH_JOB=(plain killed-tool stopped-worker speculation)
SCENARIOS=("${FOR_EACH_JOB[@]}" bad-record rejects odd-paths in-order small-files load tables killed-commit interrupt manual)

# A stage that passes rows on, and runs a command part-way through the first attempt at the
# map tasks that a pattern picks, while the tool before it is still at work: TASKS COMMAND
write_saboteur() {
  cat >saboteur <<END
#!/bin/bash
if [[ \$mapreduce_task_attempt_id == *_m_00000${1}_0 ]]; then
  for _ in {1..100}; do IFS= read -r line && printf '%s\n' "\$line"; done
  $2
fi
exec cat
END
  chmod +x saboteur
}

wait_for() {
  local _
  for _ in {1..240}; do
    ! "$@" || return 0
    sleep 0.5
  done
  return 1
}

runs_on() {
  cluster compose exec -T "$1" sh -c "grep -qs '$2' /proc/[0-9]*/cmdline"
}

scenario_plain() {
  local hosts
  run_on_cluster "$1" ''
  equals_local_result "$1"
  hosts=$(grep -o 'application_[0-9_]*' log | sort -u | while read -r application; do
    wait_for cluster run yarn logs -applicationId "$application" -log_files syslog 2>/dev/null
  done | awk '/^Container: / { host = $4 } /mapred.YarnChild|streaming.PipeMapRed/ { sub(/_.*/, "", host); print host }' | sort -u | xargs)
  note "$(counter 'Launched map tasks') map tasks, on $hosts"
  [[ $hosts == 'worker1 worker2' ]]
}

scenario_killed_tool() {
  # shellcheck disable=SC2016 # The task expands it. Its parent is the process that runs our tools.
  write_saboteur 0 'kill -KILL $PPID'
  run_on_cluster "$1" ./saboteur --file saboteur
  equals_local_result "$1"
  note "$(counter 'Failed map tasks') failed attempts"
  (($(counter 'Failed map tasks') > 0))
}

scenario_stopped_worker() {
  local worker victim='' driver
  # Every first attempt waits, so that both workers are in mid-task when one is stopped.
  # shellcheck disable=SC2016 # The task expands it.
  run_on_cluster "$1" '([[ $mapreduce_task_attempt_id != *_0 ]] || sleep 12; cat)' --split-size 1M \
    -D yarn.app.mapreduce.am.job.node-blacklisting.enable=false &
  driver=$!
  for _ in {1..120}; do
    for worker in worker1 worker2; do
      if runs_on "$worker" 'sleep.1[2]' && ! runs_on "$worker" 'MRAppMaste[r]'; then victim=$worker; fi
    done
    if [[ -n $victim ]] || ! kill -0 "$driver" 2>/dev/null; then break; fi
  done
  [[ -z $victim ]] || cluster compose stop --timeout 0 "$victim" 2>/dev/null
  wait "$driver" || note 'the job failed'
  cluster up &>/dev/null
  equals_local_result "$1"
  note "${victim:-no worker} stopped, $(counter 'Killed map tasks') killed and $(counter 'Failed map tasks') failed attempts"
  [[ -n $victim ]] && (($(counter 'Killed map tasks') + $(counter 'Failed map tasks') > 0))
}

scenario_speculation() {
  # Two stall, since the job would end before it had counted the killing of the last.
  write_saboteur '[01]' 'sleep 300'
  run_on_cluster "$1" ./saboteur --file saboteur -D mapreduce.map.speculative=true \
    -D mapreduce.job.speculative.retry-after-speculate=6000
  equals_local_result "$1"
  note "$(counter 'Killed map tasks') killed attempts"
  (($(counter 'Killed map tasks') > 0))
}

scenario_bad_record() {
  local size offset
  offset=$(($(grep -b -m 1 oops in/damaged | cut -d: -f1) + 1))
  # In mid-file the task waits for the audit; in a whole file it fails at once.
  for size in "1M: byte $offset" 1G:4000; do
    cluster run howdah convert --input "$data/damaged" --map 'json2tsv -f name' --split-size "${size%%:*}" \
      --output "$data/out" >log 2>&1 && return 1
    grep -q "^howdah: json2tsv: hdfs://.*/damaged:${size#*:}: invalid JSON" log
    ! grep -q -e Exception -e $'\tat ' log || return 1
  done
  note "$(tail -n 1 log)"
  ! cluster run hadoop fs -test -e "$data/out"
}

scenario_rejects() {
  local folder
  # Each first attempt gets as far as the end of its input, and then fails.
  # shellcheck disable=SC2016 # The task expands it.
  folder=$(cluster run howdah convert --input "$data/damaged" --output "$data/kept" --skip-bad --stateless --verbose \
    --map 'json2tsv -f business_id | (cat; [[ $mapreduce_task_attempt_id != *_0 ]])' --columns id 2>log)
  note "$(counter 'Failed map tasks') failed attempts, $(grep -o '[0-9]* records read[^(]*' log)"
  (($(counter 'Failed map tasks') > 1))
  cluster run hadoop fs -cat "$folder/_rejects.jsonl" | "$HOWDAH_BIN/json2tsv" -f offset | sort -n |
    cmp - <(grep -b oops in/damaged | cut -d: -f1)
  [[ $(cluster run hadoop fs -stat %u "$folder/*" | sort -u) == howdah ]]
  # The next job finds the names, and passes over the rejects.
  [[ $(cluster run howdah group --input "$folder" --group '--count-distinct id' --to - 2>log) == $(($(wc -l <in/damaged) - 2)) ]]
}

scenario_odd_paths() {
  local folder
  # shellcheck disable=SC2016 # A dollar sign in a name.
  cluster run bash -c 'export LC_ALL=C.UTF-8; hadoop fs -mkdir "$1" && hadoop fs -cp "$2" "$1/é, \$x'\''s"' - "$data/a b" "$data/categories.json"
  # One side is in HDFS under an odd name and is broadcast; the other is local and is uploaded.
  folder=$(cluster run howdah join --left in/videos --left-map 'csv2tsv -f category_id,video_id' \
    --right "$data/a b" --right-map 'json2tsv --member id -f id,snippet.title' --dialect csv --output "$data/o ut" 2>log)
  cluster run hadoop fs -cat "$folder/part-*" | sort >result
  "$HOWDAH_BIN/howdah" join --left in/videos --left-map 'csv2tsv -f category_id,video_id' \
    --right in/categories.json --right-map 'json2tsv --member id -f id,snippet.title' --dialect csv --to - 2>log | sort | cmp - result
  folder=$(cluster run howdah convert --input "$data/a b" --map 'json2tsv --member id -f id' --header --output "$data/o ut" 2>log)
  [[ $(cluster run hadoop fs -cat "$folder/part-*" | xargs) == 'id 10 23 34 44' ]]
}

scenario_in_order() {
  local fields=video_id,description folder
  # One task reads all the files, as the pipe does. Its first attempt is killed part-way.
  # shellcheck disable=SC2016 # The task expands it.
  write_saboteur 0 'kill -KILL $PPID'
  cluster run howdah convert --input "$data/videos" --map "csv2tsv -f $fields | ./saboteur | sed 1d" \
    --file saboteur --to result --verbose >log 2>&1
  "$HOWDAH_BIN/csv2tsv" -f "$fields" in/videos/* | sed 1d | cmp - result
  note "$(counter 'Failed map tasks') failed attempts"
  (($(counter 'Failed map tasks') > 0))
  # Files that are split and files that are not end in one folder.
  folder=$(cluster run howdah convert --input "$data/videos" "$data/videos.tsv" --map "csv2tsv -f $fields" --output "$data/mixed" 2>log)
  cluster run hadoop fs -cat "$folder/part-*" | sort | cmp - <("$HOWDAH_BIN/csv2tsv" -f "$fields" in/videos/* in/videos.tsv | sort)
}

scenario_small_files() {
  local start maps map="xml2json --with '#file' | json2tsv -f 'doc.@id,#file'"
  mkdir -p small
  seq -f "<doc id='%g'>$(printf '%2000s' text)</doc>" 5000 | split -l 1 -a 4 -d - small/
  cluster run hadoop fs -put -d -t 8 small "$data/small"
  # shellcheck disable=SC2016 # The task expands it.
  write_saboteur 0 'kill -KILL $PPID'
  start=$SECONDS
  cluster run howdah convert --input "$data/small" --map "$map | ./saboteur" --stateless --file saboteur \
    --to result --verbose >log 2>&1
  maps=$(($(counter 'Launched map tasks') - $(counter 'Failed map tasks') - $(counter 'Killed map tasks')))
  note "$maps tasks and $(counter 'Failed map tasks') failed attempts in $((SECONDS - start)) s"
  (($(counter 'Failed map tasks') > 0 && maps <= 16))
  "$HOWDAH_BIN/howdah" convert --input small --map "$map" --to expected --overwrite &>/dev/null
  sed 's|hdfs://.*/small/|small/|' result | sort -n | cmp - expected
  # The same files from this machine, and a zip of them in HDFS.
  python3 -m zipfile -c small.zip small
  cluster run hadoop fs -put small.zip "$data/"
  cluster run howdah group --input small "$data/small.zip" --map "$map" --group '--count --count-distinct 1' --to - 2>log |
    cmp - <(printf '10000\t5000\n')
}

scenario_load() {
  local -a job=(--map 'csv2tsv -f category_id,video_id,views' --partition-by category_id --dialect parquet --types views=int)
  # Tasks write the parts. The second load has a split file and goes into partitions that exist.
  cluster run howdah convert --input "$data/videos" "${job[@]}" --into "$data/table" --append >/dev/null 2>log
  cluster run howdah convert --input "$data/videos" "$data/videos.tsv" "${job[@]}" --into "$data/table" --append --split-size 1M >/dev/null 2>log
  "$HOWDAH_BIN/howdah" convert --input in/videos in/videos.tsv "${job[@]}" --into expected-table --overwrite &>/dev/null
  rows_by_partition() {
    "$HOWDAH_BIN/json2tsv" --records '$.parts[*]' -f 'first(find(path,"^[^/]*")),rows' | "$HOWDAH_BIN/groupby" -g 1 --sum 2 | sort
  }
  cluster run hadoop fs -cat "$data/table/_manifest.json" | rows_by_partition | cmp - <(rows_by_partition <expected-table/_manifest.json)
  # A shuffle's reducers, some with no rows, write compressed parts that the next job reads.
  cluster run howdah group --input "$data/videos" --map 'csv2tsv -f category_id,views' --group '--sum views' \
    --reducers 3 --compress gzip --dialect csv --into "$data/sums" >/dev/null 2>log
  cluster run howdah convert --input "$data/sums" --to - 2>log |
    cmp - <("$HOWDAH_BIN/csv2tsv" -f views in/videos/* | "$HOWDAH_BIN/groupby" --sum 1)
}

scenario_tables() {
  cluster run howdah tables --input "$data/catalog" --split-size 1M --into "$data/related" 2>log | sed '$d' >tree
  "$HOWDAH_BIN/howdah" tables --input in/catalog --into expected-related --overwrite 2>/dev/null | sed '$d' | cmp - tree
  cluster run hadoop fs -cat "$data/related/_schema.json" | cmp - expected-related/_schema.json
}

scenario_killed_commit() {
  local night=0 moment load="howdah convert --input $data/nights --columns id,k --partition-by k --into $data/grown --append"
  arrive() {
    night=$((night + 1))
    seq -f "$night-%g" 60 | awk -v night="$night" '{ print $1 "\t" NR % (2 * night) }' >"night-$night"
    cluster run hadoop fs -put "night-$night" "$data/nights/"
  }
  cluster run hadoop fs -mkdir "$data/nights"
  arrive
  cluster run bash -c "$load" >/dev/null 2>log
  # Each pattern is a command of the commit: moving the parts in, and removing the old manifest.
  for moment in 'FsShel[l].*-mv.*/grown/k=' 'FsShel[l].*-rm.*/grown/_manifest.json'; do
    arrive
    # shellcheck disable=SC2016 # The client's shell expands it.
    cluster run bash -ec '
      $0 >/dev/null & driver=$!
      until grep -qsa -- "$2" /proc/[0-9]*/cmdline; do kill -0 "$driver"; sleep 0.05; done
      sleep 1
      kill -KILL "$driver"
      # The janitor has removed the lock when it is gone.
      while hadoop fs -test -e "$1/grown/.howdah-lock*"; do :; done' "$load" "$data" "$moment" 2>log
    cluster run hadoop fs -test -e "$data/grown/_manifest.next.json"
    cluster run bash -c "$load" >/dev/null 2>log
    note "then $(grep -o -e 'no new files' -e '[0-9]* records read' log)"
    cluster run hadoop fs -cat "$data/grown/k=*/part-*" | sort | cmp - <(cut -f 1 night-* | sort)
  done
}

scenario_interrupt() {
  local driver status=0 application
  "$root/scripts/cluster" run howdah convert --input "$data/ids" --map 'sleep 600' --output "$data/interrupted" </dev/null >log 2>&1 &
  driver=$!
  wait_for grep -q 'map 0%' log
  kill -INT "$driver"
  wait "$driver" || status=$?
  ((status == 130))
  application=$(grep -o -m 1 'application_[0-9_]*' log)
  cluster run yarn application -status "$application" 2>/dev/null | grep -q 'Final-State : KILLED'
  note "$application was killed"
  ! cluster run hadoop fs -test -e "$data/interrupted"
}

# The first example of docs/cluster.md, without the lines that start and end the cluster.
scenario_manual() {
  cp -r "$root/samples" .
  ln -s "$root/scripts" .
  cluster run hadoop fs -rm -f wiki.xml >log
  example_in "$root/docs/cluster.md" 1 | grep -v -x -e 'scripts/cluster up' -e 'scripts/cluster down' >example
  bash -e example >result 2>log </dev/null
  "$HOWDAH_BIN/xml2json" --record page samples/wiki.xml | "$HOWDAH_BIN/json2tsv" -f page.title | sort | cmp - <(sort result)
  cluster run hadoop fs -rm wiki.xml >log
}
