/*
 * The file behind a node, for requests that name no path. Once it is open and the change is
 * permitted, the act needs no lock: no rename can take a file to where it would be refused.
 */
#pragma once

#include "fusefs/call.h"

/* In place of open flags: look at the file and do not open it. */
#define TARGET_STAT_ONLY (-1)

struct target {
    struct node *node;
    struct found found;
    /* -1 for what is signed, or there only in the manifest. */
    int fd;
    /* It has a name, which is now in `call->at`. */
    bool named;
    bool watched;
};

#define auto_target auto_with(target_close)
#define NO_TARGET \
    {             \
        .fd = -1  \
    }

/* -ESTALE if the file is out of reach, upon which the kernel looks its path up again. */
int target_open(struct call *call, fuse_ino_t id, int flags, struct target *out);
/* Asks about a change to the file, under its name and as the sealed file that it may also be. */
int target_permit(struct call *call, const struct target *target, enum operation operation);
/*
 * Asks about new rights for the owner, as R_OK and so on. A folder that cannot be removed cannot be
 * shut either, or a grader that is not root would never get to the signed files in it.
 */
int target_permit_owner_rights(struct call *call, const struct target *target, unsigned rights);
/* Gives a permitted change something to act on, where only the manifest has the folder. */
int target_make_real(struct call *call, struct target *target);
void target_close(struct target *target);

struct fd_name {
    char text[12];
};

/* As fd_path(), but relative to the working folder that fusefs/identity.h gives each thread. */
struct fd_name fd_name(int fd);
