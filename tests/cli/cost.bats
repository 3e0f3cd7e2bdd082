#!/usr/bin/env bats
# What keeps a recording cheap: gaps, traps that rest, and doing without ptrace.
load harm

has_total() {
	[[ $(runtime "$1" 2>/dev/null) == true ]]
}

# watch [OPTION]...: attaches to MAIN with no pauses. Sets COZ.
watch() {
	start "${AS[@]}" ./coztrace --no-pause -p "$MAIN" "$@" 2>coztrace.err
	COZ=$!
}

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

@test "with no ptrace, new threads are counted once each, and the program's end is seen" {
	subject crowd
	check() {
		rm -f count
		run_alone ./crowd churn 2
		watch --progress visit --budget 100
		await has_total '.samples > 0'
		touch count
		await has_total '.visits.visit > 1000'
		ends_unharmed
		ends_with 0 "$COZ"
		assert_equal "$(runtime .visits.visit)" "$(<visits)"
	}
	as_each_user check
}

@test "with no ptrace, a program that a child starts later gets its point and its names" {
	subject calls
	check() {
		mkfifo -m 666 "go.${#AS[@]}"
		run_alone sh -c "echo yes >started; read -r _ <go.${#AS[@]}; ./calls worker; true"
		watch --progress tick
		await test -s coztrace.jsonl
		echo >"go.${#AS[@]}"
		await has_total '.visits.tick > 0 and .samples_in_scope > 0'
		ends_unharmed
		ends_with 0 "$COZ"
	}
	as_each_user check
}

@test "a program that is not traced is not written to" {
	subject calls
	AS=(env)
	touch running
	run_alone ./calls worker
	watch --progress tick --fast-count
	await has_total '.visits.tick > 0'
	detach
	ends_unharmed
	assert_regex "$(<coztrace.err)" "gets a breakpoint: not all of its threads are traced"
}

@test "a rapid point is counted in bursts, and the report says what that cost" {
	build visitor
	AS=(env)
	touch running
	mkfifo input
	start sh -c 'exec ./visitor <input >program.out'
	MAIN=$!
	exec 4>input
	echo spin >&4
	wait_until grep -q . program.out
	watch --progress step
	await has_total '.visits_estimated and .watched_share < 0.5 and .visits.step > 0'
	detach
	run -0 ./coztrace report -v
	assert_output --regexp "visits +about [0-9]+ of step"
	assert_output --regexp "Recording took about [0-9.]+% of its time"
	run -0 ./coztrace report --json
	assert_equal "$(jq '.recording | [.visits_estimated, .cost_share > 0]' -c <<<"$output")" "[true,true]"
}
