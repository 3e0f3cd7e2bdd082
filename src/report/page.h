/* The text of page.html with page.css and page.js in it. The build generates its definition. */
#pragma once

extern const unsigned char report_page[];
