/* The descriptors that a process starts with. */
#pragma once

#include <stddef.h>
#include <sys/resource.h>

#include "base/error.h"

/*
 * Closes every descriptor but those in `keep`, which it sorts; negative ones are passed over. A
 * standard descriptor that is not kept becomes /dev/null.
 */
int process_keep_only(int *keep, size_t count, struct error *err);
/* Opens /dev/null for each of 0, 1 and 2 that is closed, so that no key or log gets that number. */
int process_fill_standard(struct error *err);
/* Lets it open as many descriptors as its hard limit allows. Returns the limits that it had. */
struct rlimit process_raise_descriptor_limit(void);
