#!/usr/bin/env bats
# Each mistake gets one message with a remedy, before the program has done anything.

load helpers

setup() {
	common_setup
	build rounds
}

# refused STATUS CAUSE REMEDY ARGUMENT...
refused() {
	run "-$1" ./coztrace "${@:4}"
	assert_output --regexp "coztrace: [^"$'\n'"]*$2.*"$'\n'"coztrace: [^"$'\n'"]*$3"
	assert [ ! -e started ]
	assert [ ! -e coztrace.jsonl ]
}

@test "a program that is missing or cannot be run" {
	refused 127 "cannot run ./absent" "check the spelling" ./absent
	refused 127 "cannot run rounds" "say ./rounds" rounds
	refused 126 "Is a directory" "may execute" /tmp
	touch plain-file
	refused 126 "Permission denied" "may execute" ./plain-file
	echo '#!/absent/interpreter' >script && chmod +x script
	refused 127 "cannot run ./script" "interpreter" ./script
}

@test "a place that the program does not have" {
	refused 125 "round_dome" "round_done" --progress round_dome ./rounds
	refused 125 "no code" "" --progress "$(line_of rounds.c 'NO CODE')" ./rounds
	refused 125 "elsewhere.c" "" --progress round_done --fixed-line elsewhere.c:3 ./rounds
}

@test "a program without debug information" {
	strip --strip-debug rounds
	refused 125 "debug information" "-g" --progress rounds.c:30 ./rounds
}

@test "an output that cannot be written, or that holds something else" {
	refused 125 "absent/profile" "" -o absent/profile --progress round_done ./rounds
	refused 125 "No space left" "" -o /dev/full --progress round_done ./rounds
	echo "my notes" >notes
	refused 125 "notes" "" -o notes --progress round_done ./rounds
	assert_equal "$(<notes)" "my notes"
}

@test "a kernel that refuses perf events" {
	build refuse_call
	run -125 ./refuse_call perf errno ./coztrace --progress round_done ./rounds
	assert_output --partial seccomp
	assert [ ! -e started ]
}

@test "options with wrong values" {
	refused 125 "--duration: cannot use 'soon'" "500ms" -d soon ./rounds
	refused 125 "--period: cannot use '5'" "with its unit" --period 5 ./rounds
	refused 125 "--fixed-speedup: cannot use '101'" "0 to 100" --fixed-speedup 50,101 ./rounds
	refused 125 "--pid: cannot use '0'" "id of a process" -p 0
	refused 125 "--by: cannot use 'file'" "line or function" --by file ./rounds
	refused 125 "--event: cannot use 'misses'" "task-clock" --event misses ./rounds
	refused 125 "--progress: cannot use '=round_done'" "a name" --progress =round_done ./rounds
	refused 125 "unknown or ambiguous option --progres-s" "--help" --progres-s x ./rounds
	refused 125 "--progress needs a value" "--help" --progress
}

@test "options that do not go together" {
	refused 125 "nothing to profile" "give a command"
	refused 125 "both a command and -p" "one of them" -p 1 ./rounds
	refused 125 "the scope job has no end" "--end job=PLACE" --begin job=long_side ./rounds
	refused 125 "--runs needs --end-to-end" "add it" --runs 3 ./rounds
	refused 125 "--warmup takes all of --duration" "longer" --warmup 5 -d 5 ./rounds
}

@test "a user's text cannot drive the terminal" {
	run -127 ./coztrace $'./\e[2Jabsent'
	assert_output --partial './\x1b[2Jabsent'
}
