#!/usr/bin/env bats
# Each way of installing gives a coztrace that works with its source gone. TARBALL is the output of
# "make dist". These build the project three times, so they are not part of "make check".

load ../cli/helpers

setup() {
	WORK=$(mktemp -d)
	cd "$WORK" || return
}

# check_installed PREFIX
check_installed() {
	local file
	for file in include/coztrace.h share/bash-completion/completions/coztrace \
		"$1"/share/man/man1/coztrace.1* "$1"/share/man/man5/coztrace-profile.5*; do
		assert [ -s "$1/${file#"$1"/}" ]
	done
	cc -O2 -g -I"$1/include" -o markers "$ROOT/examples/markers.c"
	"$1/bin/coztrace" ./markers 3
	"$1/bin/coztrace" report --html report.html
	run grep -c 'markers\.c:' report.html
	assert_success
}

@test "from the tarball, with prefix and DESTDIR, and uninstalled again" {
	tar -xf "$TARBALL"
	(
		cd coztrace-*/
		./configure --prefix=/opt/tools
		make -j"$(nproc)" install DESTDIR="$WORK/kept"
		make install DESTDIR="$WORK/undone"
		make uninstall DESTDIR="$WORK/undone"
	)
	rm -r coztrace-*/
	assert_equal "$(find undone -type f)" ""
	check_installed "$WORK/kept/opt/tools"
}

@test "from the Debian package" {
	tar -xf "$TARBALL"
	bash coztrace-*/scripts/build-deb
	rm -r coztrace-*/
	run dpkg-deb --field coztrace_*.deb Depends
	assert_output --partial libjansson
	dpkg-deb --extract coztrace_*.deb root
	check_installed "$WORK/root/usr"
}

@test "from a clone by URL" {
	git clone --quiet "file://$ROOT" clone
	(cd clone && autoreconf --install && ./configure --prefix="$WORK/home" && make -j"$(nproc)" install)
	assert_equal "$(git -C clone status --porcelain)" ""
	rm -rf clone
	check_installed "$WORK/home"
}

@test "configure names the Debian package of a missing library" {
	tar -xf "$TARBALL"
	cd coztrace-*/
	mkdir only
	for library in libelf libdw zlib liblzma; do
		cp "$(pkg-config --variable=pcfiledir "$library")/$library.pc" only
	done
	run ! env PKG_CONFIG_LIBDIR="$PWD/only" ./configure
	assert_output --partial "install the Debian package libunwind-dev"
}

@test "configure refuses another processor" {
	tar -xf "$TARBALL"
	cd coztrace-*/
	run ! ./configure --host=riscv64-linux-gnu
	assert_output --partial "runs on x86-64 and arm64 Linux only"
}
