/* The text of page.html with its style and scripts in it. The build generates its definition. */
#pragma once

extern const unsigned char report_page[];
