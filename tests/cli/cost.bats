#!/usr/bin/env bats
# What keeps a recording cheap: gaps, traps that rest, and doing without ptrace.
# bats file_tags=slow

load harm
load herd

@test "--no-pause -p uses no ptrace, and works beside another tracer" {
	subject calls
	check() {
		run_alone ./calls writes epoll timeouts
		watch --progress tick
		await has_total '.visits.tick > 0 and .samples > 0'
		is_untraced "$MAIN"
		local watcher=$COZ
		attach -o other.jsonl
		await are_paused 1
		detach
		COZ=$watcher detach
		ends_unharmed
	}
	as_each_user check
}

@test "with no ptrace, a later program's new threads are counted once each, and its end is seen" {
	build visitor
	check() {
		rm -f input
		mkfifo -m 666 input
		exec 4<>input
		run_alone sh -c "exec 4>&- <input; echo yes >started; read -r _; ./visitor; true"
		watch --progress calls=step --budget 100 4>&-
		await grep -q "still looking" coztrace.err
		echo >&4
		await grep -q "progress point calls" coztrace.err
		await has_total '.visits.calls == 0'
		echo run >&4
		exec 4>&-
		ends_with 0 "$COZ"
		assert_equal "$(runtime .visits.calls)" 400000
	}
	as_each_user check
}

@test "a program that is not traced is not written to" {
	subject calls
	# shellcheck disable=SC2034 # watch reads it
	AS=(env)
	touch running
	run_alone ./calls worker
	watch --progress tick --fast-count
	await has_total '.visits.tick > 0'
	detach
	ends_unharmed
	assert_regex "$(<coztrace.err)" "gets a breakpoint: --no-pause -p never stops a process"
}

@test "a rapid point is counted in bursts, and the report says what that cost" {
	build visitor
	# shellcheck disable=SC2034 # watch reads it
	AS=(env)
	touch running
	mkfifo input
	start sh -c 'exec ./visitor <input >program.out'
	MAIN=$!
	exec 4>input
	echo spin >&4
	wait_until grep -q . program.out
	watch --progress calls=step
	await has_total '.visits_sparse and .samples_in_scope > 200 and .visits.calls > 0'
	detach
	run -0 ./coztrace report -v
	assert_output --regexp "visits +about [0-9]+ of calls"
	assert_output --regexp "Throughput of calls: [0-9]+ visits"
	assert_regex "${output//$'\n'/ }" "Recording took about [0-9]+% of its time"
	run -0 ./coztrace report --json
	assert_equal "$(jq '.recording | [.visits_estimated, .cost_share > 0]' -c <<<"$output")" "[true,true]"
}

@test "a crowd of processes and threads shares one breakpoint on each processor, and is counted exactly" {
	needs_bpf
	counts_a_herd_by_processor
}

@test "it moves to the threads if another process meets it, whose visits do not count" {
	needs_bpf
	spares_a_stranger
}
