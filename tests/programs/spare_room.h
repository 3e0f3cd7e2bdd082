/*
 * Ends the code and the data just after the start of a page, so that the room for patches does not
 * depend on the size of a build. GNU ld puts these two sections last.
 */
#pragma once

__asm__(".pushsection last_code, \"ax\", @progbits\n"
	".balign 4096\n"
	"ret\n"
	".popsection\n"
	".pushsection .lbss, \"aw\", @nobits\n"
	".balign 4096\n"
	".zero 8\n"
	".popsection\n");
