#!/usr/bin/env bats
# The HTML report, in headless Chromium.

load helpers

setup() {
	needs_program chromium
	common_setup
	cp "$BATS_TEST_DIRNAME/profiles/format-1.jsonl" profile
}

# browse [FLAG]... <SCRIPT: runs the script in page.html, with no network, and prints what it says.
browse() {
	{
		sed '/^<\/body>/,$d' page.html
		echo '<pre id="said"></pre><script>'
		cat "$BATS_TEST_DIRNAME/report_html.js" -
		echo '</script>'
	} >driven.html
	# Chromium refuses to start as root with its sandbox.
	((EUID != 0)) || set -- --no-sandbox "$@"
	HOME=$WORK TMPDIR=$WORK timeout 120 chromium --headless --disable-gpu \
		--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' \
		--user-data-dir="$WORK/browser" "$@" --dump-dom "file://$WORK/driven.html" 2>/dev/null |
		sed -n 's/^said: //p'
}

@test "html: draws each line, and sorts, filters and changes the point" {
	printf '\n\nbefore();\npack(frame);\n' >app.c
	./coztrace report --html page.html profile
	run browse <<-'END'
		choose("point", 0);
		say(texts("h2"), all(".band").length, all(".dot").length, texts(".chosen"));
		choose("sort", "samples");
		say(texts("h2"));
		choose("filter", "PACK(");
		say(texts("h2"));
		choose("filter", "");
		byId("findings").click();
		say(texts("h2"));
		choose("point", 1);
		say(texts(".result:first-child dd")[0].slice(0, 5), all("[src], [href]").length);
	END
	assert_output - <<-END
		app.c:4,app.c:14,app.c:9 3 9 pack(frame);
		app.c:14,app.c:4,app.c:9
		app.c:4
		app.c:14,app.c:4
		+5.0% 0
	END
}

@test "html: follows the system's theme, and can be switched" {
	./coztrace report --html page.html profile
	run browse --blink-settings=preferredColorScheme=0 <<-'END'
		say(isDark());
		byId("theme").click();
		say(isDark());
	END
	assert_output $'true\nfalse'
}

@test "html: names and source text stay text" {
	local attack='</script><!--<img src=x onerror=alert(1)>'
	printf '\n\n\n%s\xff\n' "$attack" >app.c
	sed -i -E "s#encode|frame|--frames|fsync#$attack#" profile
	./coztrace report --html page.html profile
	run browse <<-'END'
		say(all("img").length, texts(".chosen")[0].endsWith("(1)>\\xff"), texts(".function")[0].length);
	END
	assert_output "0 true ${#attack}"
}

@test "html: an empty profile shows its reason" {
	run -1 ./coztrace report --html page.html /dev/null
	run browse <<<'say(texts("h1"), byId("main").hidden);'
	assert_output --regexp '^The profile is empty.* true$'
}
