#include "guard/lock/permissions.h"

#include <acl/libacl.h>
#include <fcntl.h>

#include "base/fs.h"

_Static_assert(ACL_READ == R_OK && ACL_WRITE == W_OK && ACL_EXECUTE == X_OK, "rights are ACL bits");

int permissions_open(const char *path)
{
    auto_close int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return root < 0 ? -1 : open_beneath(root, path + 1, O_PATH | O_NOFOLLOW, 0);
}

int permissions_read(int fd, const char *path, struct permissions *out, struct error *err)
{
    struct permissions found = {0};
    if (fstat(fd, &found.status) < 0)
        return error_set(err, errno, "stat %s", path);
    if (!S_ISLNK(found.status.st_mode)) {
        found.acl = acl_get_file(fd_path(fd).text, ACL_TYPE_ACCESS);
        if (!found.acl && errno == ENOTSUP)
            found.acl = acl_from_mode(found.status.st_mode);
        if (!found.acl)
            return error_set(err, errno, "read the ACL of %s", path);
    }
    *out = found;
    return 0;
}

int permissions_write(int fd, const char *path, const struct permissions *wanted, struct error *err)
{
    auto_permissions struct permissions now = {0};
    const struct stat *status = &wanted->status;
    if (permissions_read(fd, path, &now, err) < 0)
        return -1;
    bool new_owner = now.status.st_uid != status->st_uid || now.status.st_gid != status->st_gid;
    if (new_owner && fchownat(fd, "", status->st_uid, status->st_gid, AT_EMPTY_PATH) < 0)
        return error_set(err, errno, "change the owner of %s", path);
    if (!wanted->acl)
        return 0;
    bool new_acl = acl_cmp(now.acl, wanted->acl) != 0;
    if (new_acl && acl_set_file(fd_path(fd).text, ACL_TYPE_ACCESS, wanted->acl) < 0)
        return error_set(err, errno, "set the ACL of %s", path);
    if ((new_owner || new_acl || now.status.st_mode != status->st_mode) &&
        chmod(fd_path(fd).text, status->st_mode & ALLPERMS) < 0)
        return error_set(err, errno, "change the mode of %s", path);
    return 0;
}

void permissions_free(struct permissions *permissions)
{
    if (permissions->acl)
        acl_free(take_pointer(&permissions->acl));
}

/* Start with a NULL entry. */
static bool next_entry(acl_t acl, acl_entry_t *entry)
{
    return acl_get_entry(acl, *entry ? ACL_NEXT_ENTRY : ACL_FIRST_ENTRY, entry) == 1;
}

static acl_tag_t tag_of(acl_entry_t entry)
{
    acl_tag_t tag = ACL_UNDEFINED_TAG;
    acl_get_tag_type(entry, &tag);
    return tag;
}

/* The uid or gid that a named entry is for. libacl allocates for this, so it can fail. */
static int id_of(acl_entry_t entry, id_t *out, struct error *err)
{
    id_t *id = acl_get_qualifier(entry);
    if (!id)
        return error_no_memory(err);
    *out = *id;
    acl_free(id);
    return 0;
}

static unsigned rights_of(acl_entry_t entry)
{
    acl_permset_t set;
    unsigned rights = 0;
    acl_get_permset(entry, &set);
    for (unsigned right = X_OK; right <= R_OK; right <<= 1)
        rights |= acl_get_perm(set, right) == 1 ? right : 0;
    return rights;
}

static void set_rights(acl_entry_t entry, unsigned rights)
{
    acl_permset_t set;
    acl_get_permset(entry, &set);
    acl_clear_perms(set);
    acl_add_perm(set, rights);
}

/* With an ACL, the mode's group bits are its mask. */
static unsigned mask_of(const struct permissions *permissions)
{
    return (permissions->status.st_mode & S_IRWXG) >> 3;
}

static bool is_member(const struct account *user, gid_t group)
{
    for (size_t i = 0; i < user->group_count; i++) {
        if (user->groups[i] == group)
            return true;
    }
    return user->gid == group;
}

int permissions_rights(const struct permissions *permissions, const struct account *user,
                       unsigned *out, struct error *err)
{
    const struct stat *status = &permissions->status;
    unsigned mask = mask_of(permissions), by_group = 0;
    bool in_a_group = is_member(user, status->st_gid);
    if (status->st_uid == user->uid) {
        *out = (status->st_mode & S_IRWXU) >> 6;
        return 0;
    }
    for (acl_entry_t entry = NULL; next_entry(permissions->acl, &entry);) {
        acl_tag_t tag = tag_of(entry);
        id_t id = status->st_gid;
        /* With an empty mask the kernel does not look at the ACL at all. */
        if (mask == 0 || (tag != ACL_USER && tag != ACL_GROUP && tag != ACL_GROUP_OBJ))
            continue;
        if (tag != ACL_GROUP_OBJ && id_of(entry, &id, err) < 0)
            return -1;
        if (tag == ACL_USER && id == user->uid) {
            *out = rights_of(entry) & mask;
            return 0;
        }
        if (tag != ACL_USER && is_member(user, id)) {
            in_a_group = true;
            by_group |= rights_of(entry);
        }
    }
    *out = in_a_group ? by_group & mask : status->st_mode & S_IRWXO;
    return 0;
}

static int add_entry(acl_t *acl, acl_tag_t tag, const uid_t *uid, unsigned rights,
                     struct error *err)
{
    acl_entry_t entry;
    if (acl_create_entry(acl, &entry) < 0 || acl_set_tag_type(entry, tag) < 0 ||
        (uid && acl_set_qualifier(entry, uid) < 0))
        return error_set(err, errno, "add to an ACL");
    set_rights(entry, rights);
    return 0;
}

int permissions_limit(struct permissions *permissions, uid_t uid, unsigned rights,
                      struct error *err)
{
    unsigned old_mask = mask_of(permissions);
    /* Never empty, or the kernel would pass over the new entry. */
    unsigned mask = old_mask | rights ? old_mask | rights : R_OK;
    bool has_mask = false, has_user = false;
    for (acl_entry_t entry = NULL; next_entry(permissions->acl, &entry);) {
        acl_tag_t tag = tag_of(entry);
        id_t id = 0;
        if (tag == ACL_USER && id_of(entry, &id, err) < 0)
            return -1;
        if (tag == ACL_USER && id == uid) {
            has_user = true;
            set_rights(entry, rights);
        } else if (tag == ACL_MASK) {
            has_mask = true;
            set_rights(entry, mask);
        } else if (tag != ACL_USER_OBJ && tag != ACL_OTHER) {
            /* A wider mask must not revive what the old one had disabled. */
            set_rights(entry, rights_of(entry) & old_mask);
        }
    }
    permissions->status.st_mode = (permissions->status.st_mode & ~S_IRWXG) | mask << 3;
    if (!has_user && add_entry(&permissions->acl, ACL_USER, &uid, rights, err) < 0)
        return -1;
    return has_mask ? 0 : add_entry(&permissions->acl, ACL_MASK, NULL, mask, err);
}
