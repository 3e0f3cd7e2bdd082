/* uthash's tables and lists. Include this instead of them, so that they fail as we do. */
#pragma once

#include "base/memory.h"

#define uthash_fatal(message) out_of_memory()

#include <uthash.h>
#include <utlist.h>
