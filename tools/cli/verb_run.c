#include "guard/lock/reach.h"
#include "tools/cli/guarded.h"
#include "tools/cli/output.h"

struct run_args {
    struct guarded_args guarded;
    struct command_options command;
    bool observe;
};

static const struct option_spec RUN_OPTIONS[] = {
    OPTION("observe", FLAG, run_args, observe, NULL,
           "protect nothing and need no manifest: only confine, and record boundary probing"),
    {0},
};

static const struct option_group GROUPS[] = {
    {NULL, RUN_OPTIONS, 0},
    {NULL, LAZY_OPTIONS, offsetof(struct run_args, guarded.guard)},
    GUARDED_GROUPS(run_args),
    COMMAND_GROUPS(run_args),
    {0},
};

/* Whoever names a bundle or a signer expects a seal to be enforced. */
static bool asks_for_a_seal(const struct run_args *args)
{
    const struct guard_options *options = &args->guarded.guard;
    const struct trust_options *trust = &options->trust;
    return options->bundle || options->more_trees.count || args->command.native.count ||
           trust->policy || trust->keys.count || trust->pin || trust->name || trust->threshold ||
           trust->min_serial;
}

/* Root has no capabilities inside, so `sudo vguard run` in a user's project can edit nothing. */
static void warn_if_unwritable(const struct guard *guard)
{
    const char *workspace = guard->trees[0].sealed->path;
    struct error unknown;
    bool writable;
    if (reach_can_write(&guard->user, workspace, &writable, &unknown) == 0 && !writable)
        say(TONE_WARNING,
            "the command runs as uid %u with no capabilities, and may not write in %s; name that "
            "folder's owner with --user, or give the folder to uid %u",
            guard->user.uid, workspace, guard->user.uid);
}

static int run_guarded(struct guard *guard, const struct run_args *args, struct error *err)
{
    if (guarded_load(guard, err) < 0)
        return -1;
    warn_if_unwritable(guard);
    return guard_run(guard, &args->command, err);
}

static int run_steps(struct guard *guard, void *context, struct error *err)
{
    const struct run_args *args = context;
    if (!args->observe)
        return run_guarded(guard, args, err);
    if (asks_for_a_seal(args))
        return error_set(
            err, 0, "--observe reads no manifest; use --watch-boundary to watch a guarded run");
    return guard_observe(guard, &args->command, err);
}

static int run(void *given, const struct words *operands, struct error *err)
{
    struct run_args *args = given;
    auto_guard struct guard guard = {0};
    args->command.argv = operands->items;
    args->guarded.sandbox = &args->command.sandbox;
    if (guarded_perform(&guard, &args->guarded, "run", VIEW_AGENT, run_steps, args, err) < 0)
        return -1;
    return guard_exit_status(&guard);
}

const struct verb VERB_RUN = {
    .name = "run",
    .operands = "-- COMMAND...",
    .min_operands = 1,
    .runs_command = true,
    .summary = "run an agent in the workspace, confined, with the sealed files read-only",
    .description =
        "Runs COMMAND confined, with the agent's view laid over the workspace. Ordinary edits land "
        "in the real folder. A change to a sealed path fails with EPERM, is logged with "
        "the process that tried it, and alerts.\n\n"
        "Exits 125 if the guard failed or found tampering, 123 after an alert under --on-attempt "
        "fail or kill, 124 on a timeout, and otherwise as COMMAND did.",
    .example = "vguard run --timeout 3600 -- my-agent 'make the tests pass'",
    .groups = GROUPS,
    .args_size = sizeof(struct run_args),
    .run = run,
};
