#include "base/json.h"
#include "guard/mount/mount.h"
#include "tools/cli/background.h"
#include "tools/cli/grading.h"
#include "tools/cli/guarded.h"
#include "tools/cli/output.h"

struct mount_args {
    struct guarded_args guarded;
    enum view view;
    bool foreground;
    bool allow_other;
    bool json;
};

struct mount_job {
    struct mount_args *args;
    const char *point;
    /* To the caller, who waits for the mount; -1 in the foreground. */
    int link;
    struct mounting *mounting;
    struct grading *grading;
    /* What `unmount` is to say, since nobody hears a background process. */
    struct words remarks;
};

static const struct option_spec MOUNT_OPTIONS[] = {
    OPTION("view", CHOICE, mount_args, view, NULL, "whose view to serve (default: agent)",
           .choices = VIEW_NAMES),
    OPTION("foreground", FLAG, mount_args, foreground, NULL,
           "stay, print each alert, and exit as 'vguard unmount' does"),
    OPTION("allow-other", FLAG, mount_args, allow_other, NULL,
           "open an ordinary user's mount to other users, as root's always is"),
    {0},
};

static const struct option_group GROUPS[] = {
    {NULL, MOUNT_OPTIONS, 0},
    {NULL, LAZY_OPTIONS, offsetof(struct mount_args, guarded.guard)},
    {NULL, JSON_OPTIONS, offsetof(struct mount_args, json)},
    GUARDED_GROUPS(mount_args),
    {"The agent", AGENT_OPTIONS, offsetof(struct mount_args, guarded.guard)},
    {"The grader's view", JUNIT_OPTIONS, offsetof(struct mount_args, guarded.grade)},
    {NULL, STAGE_OPTIONS, offsetof(struct mount_args, guarded.grade)},
    {0},
};

static int stage(struct guard *guard, struct mount_job *job, struct error *err)
{
    if (grading_new(guard, &job->args->guarded.grade, NULL, &job->grading, err) < 0 ||
        grading_stage(job->grading, err) < 0)
        return -1;
    say_remarks(job->grading);
    return 0;
}

static int collect(struct mount_job *job, struct error *err)
{
    if (grading_collect(job->grading, err) < 0)
        return -1;
    job->remarks = grading_take_remarks(job->grading);
    words_foreach (remark, &job->remarks)
        say(TONE_WARNING, "%s", remark);
    return 0;
}

static int announce(const struct guard *guard, struct mount_job *job, struct error *err)
{
    const char *point = mounting_point(job->mounting), *view = VIEW_NAMES[guard->view];
    say(TONE_GOOD, "mounted the %s's view of %s; end it with 'vguard unmount %s'", view,
        guard->options->workspace, point);
    if (guard->trees[0].git.index_is_stale)
        say(TONE_WARNING, "git's index is stale, so 'git reset --hard' would try to rewrite sealed "
                          "files; run 'git update-index -q --refresh' in the container first");
    if (job->args->json) {
        json_auto_t *facts =
            json_pack("{s:o, s:s, s:o, s:i}", "mountpoint", json_text(point), "view", view, "run",
                      json_text(record_path(guard->record)), "pid", getpid());
        if (print_json(facts, err) < 0)
            return -1;
    }
    if (fflush(stdout) != 0)
        return error_set(err, errno, "write to standard output");
    return job->link < 0 ? 0 : background_release(&job->link, err);
}

static int mount_steps(struct guard *guard, void *context, struct error *err)
{
    struct mount_job *job = context;
    if (mounting_new(guard, job->point, &job->mounting, err) < 0)
        return -1;
    if (mounting_cleared_stale(job->mounting))
        say(TONE_WARNING, "cleared the stale mount at %s, whose guard had died",
            mounting_point(job->mounting));
    if (guarded_load(guard, err) < 0 || mounting_check(job->mounting, guard, err) < 0 ||
        (guard->view == VIEW_GRADER && stage(guard, job, err) < 0))
        return -1;
    if (guard->failed_check)
        return 0;
    if (mounting_serve(job->mounting, guard, job->args->allow_other, err) < 0 ||
        announce(guard, job, err) < 0 || mounting_wait(job->mounting, guard, err) < 0)
        return -1;
    return job->grading ? collect(job, err) : 0;
}

/* The contained command's own status is the container's to report, so it does not count here. */
static int status_of(const struct guard *guard)
{
    if (guard->verdict == VERDICT_ERROR)
        return EXIT_UNABLE;
    bool minds_alerts = guard->options->on_attempt != ON_ATTEMPT_LOG;
    if (guard->verdict == VERDICT_TAMPERED || guard->failed_check ||
        (guard->verdict == VERDICT_BLOCKED && minds_alerts))
        return EXIT_WRONG;
    return EXIT_GOOD;
}

static int supervise(struct mount_job *job, struct error *err)
{
    struct guard guard = {0};
    int status = guarded_perform(&guard, &job->args->guarded, "mount", job->args->view, mount_steps,
                                 job, err);
    if (status == 0)
        status = status_of(&guard);
    grading_free(job->grading);
    /* Before `unmount` can return, so that the workspace is free for whatever comes next. */
    guard_free(&guard);
    if (job->mounting && mounting_close(job->mounting, status, &job->remarks, err) < 0)
        status = -1;
    words_free(&job->remarks);
    return status;
}

static bool asks_for_grading(const struct grade_options *grade)
{
    return grade->after || grade->after_host_key || grade->junit || grade->limits.bytes ||
           grade->limits.files || grade->limits.depth;
}

static int run_mount(void *given, const struct words *operands, struct error *err)
{
    struct mount_job job = {.args = given, .point = operands->items[0], .link = -1};
    if (job.args->view != VIEW_GRADER && asks_for_grading(&job.args->guarded.grade))
        return error_set(err, 0,
                         "--after, --junit and the staging limits need '--view grader'; see "
                         "'vguard mount --help'");
    if (job.args->foreground)
        return supervise(&job, err);
    int status;
    if (background_enter(&job.link, &status, err) < 0)
        return -1;
    return job.link < 0 ? status : supervise(&job, err);
}

const struct verb VERB_MOUNT = {
    .name = "mount",
    .operands = "MOUNTPOINT",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "serve the agent's or the grader's view, for a container or VM to take in",
    .description =
        "Mounts a view of the workspace and returns once it can be used. vguard stays on the host "
        "and confines nobody: the container must keep its processes from the real folder. With "
        "--user, it refuses if that user of the host could go round the mount.\n\n"
        "'vguard unmount' or SIGTERM ends it with a verdict. Exits 1 if it found tampering or a "
        "limit was passed, and 2 if it could not mount.",
    .example = "vguard mount --out ../runs/1 /srv/view",
    .groups = GROUPS,
    .args_size = sizeof(struct mount_args),
    .run = run_mount,
};
