/*
 * Whose files a thread makes. The kernel has checked permissions before a request arrives, so an
 * identity decides only ownership and modes, and stays until another is needed.
 */
#pragma once

#include "fusefs/call.h"

/* Lets a privileged process change identity and keep its capabilities. */
int identity_prepare_process(const struct overlay_config *config, struct error *err);
/* Gives the thread a umask of its own, and the working folder that fd_name() needs. */
int identity_prepare_thread(const struct overlay *overlay, struct error *err);

/* Takes on the caller's user, group and umask. */
int identity_become_caller(const struct call *call);
/* The set-group-id bit of a folder is dropped unless one of its group changes its mode. */
int identity_join_group(const struct overlay *overlay, gid_t gid);
