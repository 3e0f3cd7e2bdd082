#!/usr/bin/env bats
# The first screen of a report, and which warnings it shows. profiles/README.md describes the profiles.

load helpers
load report

setup() {
	needs_program jq
	common_setup
	cp "$BATS_TEST_DIRNAME"/profiles/*.jsonl .
}

# first_screen ARG...: the report without its tables.
first_screen() {
	./coztrace report "$@" | sed -E '/^(Throughput|Latency|The whole run \()/,$d'
}

# with_totals OBJECT FILE: the profile with more fields in its totals.
with_totals() {
	jq -c "if .type == \"runtime\" then . + $1 else . end" "$2"
}

@test "answer: it fits a screen, and its command works" {
	for profile in *.jsonl; do
		run -0 first_screen "$profile"
		assert_fits_80_columns
		assert [ "$(wc -l <<<"$output")" -le 24 ]
		assert_output --regexp "To look further: coztrace report .* $profile$"
		run -0 bash -c "./${output#*To look further: }"
	done
}

@test "answer: the command keeps the question, and quotes it for a shell" {
	mv format-2.jsonl "it's \$here"
	run -0 first_screen --point frame "it's \$here"
	run -0 bash -c "./${output#*To look further: }"
	assert_line --partial 'Throughput of frame'
	refute_line --partial Latency
}

@test "answer: more workers, a wait and code are ranked together, in replies a second" {
	run -0 first_screen pool.jsonl
	assert_regex "${lines[0]} ${lines[1]}" 'at 567 a second \(509 while recorded\)'
	assert_line --index 4 --regexp '^The limit is the 2 workers in store_worker, busy (99|100)% of the time'
	assert_line --index 5 --regexp '^For more replies a second +Now -> then +95% interval$'
	assert_line --index 6 --regexp '^  4 workers in store_worker, not 2 +567 -> 1[01][0-9]0 +[0-9]+ to [0-9]+$'
	assert_line --index 7 --regexp '^  read_disk twice as fast +567 -> 9[0-9][0-9] '
	assert_line --index 8 --partial '100% of its time is waiting in usleep'
	refute_output --partial warning
	assert_equal "$(query '.answer.changes | map(.program_speedup) | . == (sort | reverse)' pool.jsonl)" true
}

@test "answer: a function and its only line are one change, and a caller is none" {
	assert_equal "$(query '.answer.changes | map(.change | split(" ")[0]) | sort | join(" ")' --point request format-2.jsonl)" \
		"checksum encode parse"
	run -0 first_screen --point request format-2.jsonl
	assert_line '    at sum.c:11; called from encode'
	assert_line '  Not worth it: format_line, although it has 27% of the samples.'
}

@test "answer: a finding says that its time is in a library, page faults or a collector" {
	run -0 first_screen format-3.jsonl
	assert_line --regexp '% of its time is in libz.so'
	assert_line --regexp '% of its time is in page faults'
	assert_line --partial 'coztrace report --by=function -b libz.so'
	sed 's/"function":"deflate"/"function":"runtime.gcAssistAlloc"/' format-3.jsonl >collected
	run -0 first_screen collected
	assert_output --regexp 'The garbage.collector.is.3[0-9]%.*pack twice.*% of its time is in the garbage collector'
	refute_output --partial libz
}

@test "answer: with no sure gain it says so, and gives its best estimate" {
	run -0 first_screen --quantile 99.9 tail.jsonl
	assert_line 'No line has shown a clear gain yet.'
	assert_line --regexp '^  rebuild twice as fast '
	assert_equal "$(query .answer.unclear --quantile 99.9 tail.jsonl) $(query .answer.unclear tail.jsonl)" "true false"
}

@test "answer: a question gets its sentence instead, with a rate as before and after" {
	assert_equal "$(query .answer --by function pool.jsonl)" null
	assert_regex "$(query .summary --by function pool.jsonl)" 'would speed up from 567 to 9[0-9][0-9] a second \([0-9]+ to [0-9]+\)\.$'
}

@test "warnings: one that changes nothing is left to -v, and scripts get it" {
	assert_equal "$(query '.warnings[] | "\(.kind) \(.notable)"' tail.jsonl)" "thin-support false"
	run -0 first_screen tail.jsonl
	refute_output --partial warning
	assert_output --regexp "report.-v'.has.more"
	run -0 first_screen -v tail.jsonl
	assert_line --partial 'warning: The evidence is thin'
	run -0 --separate-stderr ./coztrace report --tree tail.jsonl
	assert_equal "${stderr-unset}" ""
}

@test "warnings: one that changes the next step is on the first screen" {
	run -0 first_screen phases.jsonl
	assert_output --regexp 'warning: The gain of load is unverified.*--fixed-line phases.c:5'
	with_totals '{unseen_kernel_share: 0.5}' format-3.jsonl >blind
	run -0 first_screen blind
	assert_line --partial 'warning: 50% of the processor time was in the kernel'
}

@test "warnings: root is not told to record as root" {
	with_totals '{unattributed_wait_share: 0.5}' format-3.jsonl >root
	jq -c 'if .type == "startup" then .kernel_sampled = false else . end' root >user
	local message='.warnings[] | select(.kind == "unattributed-waits") | .message'
	assert_regex "$(query "$message" user)" 'as root'
	assert_regex "$(query "$message" root)" 'than they are\.$'
}
