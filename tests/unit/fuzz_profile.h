#pragma once

#include "base/common.h"

/* Aborts if an invariant is broken. Returns whether the bytes gave any result. */
bool fuzz_profile(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
