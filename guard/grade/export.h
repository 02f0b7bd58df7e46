/*
 * The grader's tree as plain files, for hosts with no FUSE or privilege. Either takes the place of
 * grading_stage(). If a limit is passed, it sets `guard->failed_check` and leaves all as it was.
 */
#pragma once

#include "base/error.h"
#include "guard/grade/grade.h"

/* Where export_in_place() puts what it displaces, in the run folder. */
#define EXPORT_DISPLACED_NAME "displaced"

/* Writes it to `folder`, which must be new or empty and is left empty after a failure. */
int export_to(struct grading *grading, const char *folder, struct error *err);

/*
 * Turns the workspace into it, but for its own `.git` and the bundle, which stay. Each name that
 * it displaces is at every moment whole in the workspace or in the run folder, and if it is
 * interrupted it can be run again.
 */
int export_in_place(struct grading *grading, struct error *err);
