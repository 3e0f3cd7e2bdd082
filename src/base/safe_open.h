/* Opening a file to write, in a place where another user may have laid a trap. */
#pragma once

#include "base/error.h"

/*
 * Like open(2) with O_CREAT and O_CLOEXEC. It follows no symbolic link of another user
 * than root, in any part of the path, and refuses a hard link that such a user could have made.
 * For root, it also refuses such a user's file in a shared folder. A FIFO must get a reader soon.
 */
MUST_USE struct error *safe_open(const char *path, int flags, int *fd);
