#include "tools/cli/grading.h"
#include "tools/cli/guarded.h"

struct grade_args {
    struct guarded_args guarded;
    struct command_options command;
};

struct grade_job {
    struct grade_args *args;
    struct grading *grading;
};

static const struct option_group GROUPS[] = {
    {NULL, JUNIT_OPTIONS, offsetof(struct grade_args, guarded.grade)},
    {NULL, STAGE_OPTIONS, offsetof(struct grade_args, guarded.grade)},
    GUARDED_GROUPS(grade_args),
    COMMAND_GROUPS(grade_args),
    {0},
};

static int grade_steps(struct guard *guard, void *context, struct error *err)
{
    struct grade_job *job = context;
    struct grade_args *args = job->args;
    if (guarded_load(guard, err) < 0 ||
        grading_new(guard, &args->guarded.grade, &args->command.sandbox, &job->grading, err) < 0 ||
        grading_stage(job->grading, err) < 0)
        return -1;
    say_remarks(job->grading);
    if (guard->failed_check)
        return 0;
    if (guard_run(guard, &args->command, err) < 0 || grading_collect(job->grading, err) < 0)
        return -1;
    say_remarks(job->grading);
    return 0;
}

static int grade(void *given, const struct words *operands, struct error *err)
{
    struct grade_job job = {.args = given};
    auto_guard struct guard guard = {0};
    job.args->command.argv = operands->items;
    job.args->guarded.sandbox = &job.args->command.sandbox;
    int status =
        guarded_perform(&guard, &job.args->guarded, "grade", VIEW_GRADER, grade_steps, &job, err);
    grading_free(job.grading);
    return status < 0 ? -1 : guard_exit_status(&guard);
}

const struct verb VERB_GRADE = {
    .name = "grade",
    .operands = "-- COMMAND...",
    .min_operands = 1,
    .runs_command = true,
    .summary = "run the signed verifier on a clean copy of the agent's work, and sign a receipt",
    .description =
        "Copies the agent's open files, lays the signed files over the copy at the workspace's own "
        "path, and runs COMMAND there, confined. The workspace is not changed. What COMMAND writes "
        "at result paths is collected into the run folder, and the receipt binds it to the graded "
        "tree.\n\n"
        "Exits 125 if the guard failed or found tampering; 123 if a limit was passed, if COMMAND "
        "exited 0 but the expected tests did not pass, or after an alert under --on-attempt fail "
        "or kill; 124 on a timeout; and otherwise as COMMAND did.",
    .example = "vguard grade --junit report.xml -- pytest -q --junit-xml report.xml",
    .groups = GROUPS,
    .args_size = sizeof(struct grade_args),
    .run = grade,
};
