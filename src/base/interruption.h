/* Whether the user has asked for an end. A wait that may be endless looks at this. */
#pragma once

#include <stdbool.h>

/* From now on, this process and those that it forks see each other's note. */
void interruption_share(void);
/* Any thread may call these. */
void interruption_note(void);
bool interruption_noted(void);
