#include "tools/cli/grading.h"

#include "tools/cli/output.h"

const struct option_spec STAGE_OPTIONS[] = {
    OPTION("after", TEXT, grade_options, after, "RUN_DIR",
           "check the receipt of the agent's run, and link this one to it"),
    OPTION("host-key", TEXT, grade_options, after_host_key, "PUB.pem",
           "the key of the host that made that run (default: this host's)"),
    OPTION("max-bytes", SIZE, grade_options, limits.bytes, "SIZE",
           "stage at most this much data (default: 8G)", .positive = true),
    OPTION("max-files", NUMBER, grade_options, limits.files, "N",
           "stage at most this many files, links and folders (default: 1000000)", .positive = true),
    OPTION("max-depth", NUMBER, grade_options, limits.depth, "N",
           "stage paths of at most this many parts (default: 128)", .positive = true),
    {0},
};

const struct option_spec JUNIT_OPTIONS[] = {
    OPTION("junit", TEXT, grade_options, junit, "PATH",
           "the JUnit report, or folder of them, in which the expected tests must pass"),
    {0},
};

void say_remarks(struct grading *grading)
{
    auto_words struct words remarks = grading_take_remarks(grading);
    words_foreach (remark, &remarks)
        say(TONE_WARNING, "%s", remark);
}
