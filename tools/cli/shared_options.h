/* The options that several verbs have. */
#pragma once

#include "tools/cli/verb.h"

struct place_args {
    const char *workspace;
    const char *bundle;
};

/* `-C` and `--bundle`, for a struct place_args. */
extern const struct option_spec PLACE_OPTIONS[];
/* `--json`, for a bool. */
extern const struct option_spec JSON_OPTIONS[];
/* For a struct trust_options. */
extern const struct option_spec TRUST_OPTIONS[];
/* `--out` and `--label`, for a struct record_options. */
extern const struct option_spec RECORD_OPTIONS[];
/* For a struct alert_options. */
extern const struct option_spec ALERT_OPTIONS[];
/* For a struct sandbox_options. */
extern const struct option_spec SANDBOX_OPTIONS[];

/*
 * The workspace: `-C`; else the working folder if `--bundle` was given; else the nearest folder,
 * from there upwards, that has a bundle; else the working folder. The caller frees it.
 */
int place_workspace(const struct place_args *place, char **out, struct error *err);
/* The nearest folder above `folder`, which is absolute, that has a bundle; or NULL. */
int place_find_outer(const char *folder, char **out, struct error *err);
