#include "guard/record/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#include "base/fs.h"
#include "base/path.h"
#include "base/places.h"
#include "base/text.h"

#define RESERVE_BYTES (128 * 1024)

static int name_run(struct run_folder *folder, struct error *err)
{
    uint8_t salt[6];
    struct tm now;
    if (getrandom(salt, sizeof(salt), 0) < 0 || !gmtime_r(&(time_t){time(NULL)}, &now))
        return error_set(err, errno, "name the run");
    size_t length =
        strftime(folder->run, sizeof(folder->run) - 2 * sizeof(salt), "%Y%m%dT%H%M%SZ-", &now);
    hex_encode(folder->run + length, salt, sizeof(salt));
    return 0;
}

static int make_default(struct run_folder *folder, struct error *err)
{
    auto_free char *name = path_join("runs", folder->run);
    auto_free char *path = NULL;
    if (!name)
        return error_no_memory(err);
    if (place_state(name, &path, err) < 0 || make_folders(AT_FDCWD, path, 0700, err) < 0)
        return error_advise(err, "name a run folder with --out, or set XDG_STATE_HOME");
    return path_resolve(path, &folder->path, err);
}

static int check_empty(const char *path, struct error *err)
{
    auto_release(closedir) DIR *stream = opendir(path);
    if (!stream)
        return error_set(err, errno, "open run folder %s", path);
    for (const struct dirent *item; (item = readdir(stream));) {
        if (path_is_clean(item->d_name) && strcmp(item->d_name, "lost+found") != 0)
            return error_set(err, 0, "run folder %s is not empty; give --out a new one", path);
    }
    return 0;
}

static int make_named(struct run_folder *folder, const char *out, struct error *err)
{
    if (path_resolve(out, &folder->path, err) < 0)
        return -1;
    auto_free char *parent = path_parent(folder->path);
    if (!parent)
        return error_no_memory(err);
    if (make_folders(AT_FDCWD, parent, 0777, err) < 0 ||
        make_folders(AT_FDCWD, folder->path, 0700, err) < 0)
        return -1;
    return check_empty(folder->path, err);
}

int run_folder_create(struct run_folder *folder, const char *out, struct error *err)
{
    *folder = (struct run_folder){.fd = -1, .reserve = -1};
    if (name_run(folder, err) < 0 ||
        (out ? make_named(folder, out, err) : make_default(folder, err)) < 0)
        return -1;
    folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd < 0)
        return error_set(err, errno, "open run folder %s", folder->path);

    /* The lock and the reserve are aids, which not every filesystem offers. */
    fcntl(folder->fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
    folder->reserve = open_beneath(folder->fd, "", O_WRONLY | O_TMPFILE, 0600);
    if (folder->reserve >= 0)
        fallocate(folder->reserve, FALLOC_FL_KEEP_SIZE, 0, RESERVE_BYTES);
    return 0;
}

void run_folder_release_reserve(struct run_folder *folder)
{
    /* Closing alone frees nothing while a forked child has the descriptor too. */
    if (folder->reserve >= 0)
        TEMP_FAILURE_RETRY(ftruncate(folder->reserve, 0));
    close_fd(&folder->reserve);
}

void run_folder_close(struct run_folder *folder)
{
    close_fd(&folder->reserve);
    close_fd(&folder->fd);
    free(take_pointer(&folder->path));
}
