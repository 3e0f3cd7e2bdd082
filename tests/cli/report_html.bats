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

@test "html: a scope has its distribution, and what its slowest requests did" {
	cp "$BATS_TEST_DIRNAME/profiles/tail.jsonl" .
	./coztrace report --against tail.jsonl --html page.html tail.jsonl
	run browse <<-'END'
		say(all(".bin").length > 3, texts("#latency svg text").slice(0, 3), texts(".contrast [scope=row]")[0]);
		say(texts("#changes > li")[0].split(":")[0]);
	END
	assert_output $'true median,90%,99% rebuild\nNo clear change'
}

@test "html: draws each line, and sorts, filters and changes the point" {
	printf '\n\nbefore();\npack(frame);\n' >app.c
	./coztrace report --html page.html profile
	run browse <<-'END'
		choose("point", 0);
		say(texts("#results h3"), all(".band").length, all(".dot").length, texts(".chosen"));
		choose("sort", "samples");
		say(texts("#results h3"));
		choose("filter", "PACK(");
		say(texts("#results h3"));
		choose("filter", "");
		byId("findings").click();
		say(texts("#results h3"));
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

@test "html: the flame graph switches its width, and is searched and zoomed by keyboard" {
	seq -f 'line %g' 99 >app.c
	./coztrace report --html page.html --point frame "$BATS_TEST_DIRNAME/profiles/format-2.jsonl"
	run browse --force-prefers-reduced-motion <<-'END'
		say(widthOf("encode"), widthOf("log_loop"), texts("#selection h3"), texts("#selection .chosen"));
		press("flame", "t");
		say(widthOf("encode"), widthOf("log_loop"));
		press("flame", "t", "ArrowDown", "ArrowLeft", "ArrowUp", "Enter");
		say(texts("#selection h3"), widthOf("serve"), widthOf("parse"), widthOf("encode"));
		press("flame", "Escape");
		choose("filter", "checksum");
		press("filter", "Enter");
		say(texts("#found"), texts("#selection .remark"));
		say(report.timeline.threads.map(({ name, running, critical }) => [name, shareOf(running), shareOf(critical[0])].join(" ")));
		press("timeline", "+", "+", "ArrowRight");
		say(timeline.from / timeline.slices, timeline.span / timeline.slices);
	END
	assert_output - <<-END
		60 0 encode line 61
		27 36
		serve 100 50 0
		3 paths: slope 0.25, 20.5% of the samples Called from work › encode
		app 80 40,worker 60 60,logger 80 0
		0.4375 0.25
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
	cat "$BATS_TEST_DIRNAME/profiles/format-2.jsonl" >>profile
	sed -i -E "/packed/!s#encode|frame|--frames|fsync|worker#$attack#" profile
	./coztrace report --html page.html profile
	run browse <<-'END'
		choose("point", 0);
		say(all("img").length, texts("#results .chosen")[0].endsWith("(1)>\\xff"), texts(".function")[0].length);
	END
	assert_output "0 true ${#attack}"
}

@test "html: an empty profile shows its reason" {
	run -1 ./coztrace report --html page.html /dev/null
	run browse <<<'say(texts("h1"), byId("main").hidden);'
	assert_output --regexp '^The profile is empty.* true$'
}
