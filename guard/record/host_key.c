#include "guard/record/host_key.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/fs.h"
#include "base/places.h"

/* Of the many first runs that may start at once, one makes the key and the rest wait for it. */
static int make_once(const char *path, struct error *err)
{
    auto_free char *state = NULL;
    if (place_state("", &state, err) < 0 || make_folders(AT_FDCWD, state, 0700, err) < 0)
        return -1;
    auto_close int folder = open(state, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return error_set(err, errno, "open %s", state);
    /* Where the filesystem has no locks, key_generate() still lets only one through. */
    TEMP_FAILURE_RETRY(flock(folder, LOCK_EX));
    if (access(path, F_OK) < 0 && key_generate(path, KEY_P256, NULL, err) < 0 &&
        err->code != EEXIST)
        return -1;
    return access(path, R_OK) < 0 ? error_set(err, errno, "read %s", path) : 0;
}

int host_key_prepare(char **path, struct error *err)
{
    auto_free char *private = NULL;
    if (place_state(PLACE_HOST_KEY, &private, err) < 0)
        return -1;
    if (access(private, R_OK) < 0 && make_once(private, err) < 0) {
        error_prepend(err, "no key to sign the receipt with");
        return error_advise(err, "set XDG_STATE_HOME to a folder that you can write");
    }
    *path = take_pointer(&private);
    return 0;
}

int host_key_load_public(const char *path, struct key **out, struct error *err)
{
    if (path)
        return key_load_public(path, out, err);
    auto_free char *own = NULL;
    if (place_state(PLACE_HOST_PUBLIC_KEY, &own, err) < 0)
        return -1;
    if (key_load_public(own, out, err) < 0)
        return error_advise(err, "give --host-key the " PLACE_HOST_PUBLIC_KEY " of the run's host");
    return 0;
}
