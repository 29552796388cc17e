#include "engine/runtime/cgroup.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A line of /proc/self/mountinfo. */
typedef struct Mount {
    char *top; /* the group that is mounted, which in a container need not be the hierarchy's root */
    char *point;
    char *type;
    char *options; /* in version 1 they include the controllers */
} Mount;

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* Word number `word` of the first line that starts with `key`. "max" and -1 mean no limit. */
static u64 read_number(const char *folder, const char *name, const char *key, int word)
{
    char line[128], *rest = NULL, *text = NULL;
    FILE *file = open_in(folder, name);
    if (!file)
        return CGROUP_UNLIMITED;
    while (!rest && fgets(line, sizeof line, file))
        rest = strncmp(line, key, strlen(key)) == 0 ? line : NULL;
    fclose(file);
    for (int i = 0; i <= word; i++)
        text = strsep(&rest, " ");
    i64 number = text ? strtoll(text, NULL, 10) : 0;
    return number > 0 ? (u64)number : CGROUP_UNLIMITED;
}

static void limit_memory(CgroupLimits *limits, u64 bytes)
{
    limits->memory = MIN(limits->memory, bytes);
}

static void limit_cores(CgroupLimits *limits, u64 quota, u64 period)
{
    if (quota != CGROUP_UNLIMITED && period != CGROUP_UNLIMITED)
        limits->cores = MIN(limits->cores, howmany(quota, period));
}

static void read_version_1(const char *group, CgroupLimits *limits)
{
    limit_memory(limits, read_number(group, "memory.limit_in_bytes", "", 0));
    /* This covers the ancestors that a container cannot see. */
    limit_memory(limits, read_number(group, "memory.stat", "hierarchical_memory_limit ", 1));
    limit_cores(limits, read_number(group, "cpu.cfs_quota_us", "", 0),
                read_number(group, "cpu.cfs_period_us", "", 0));
}

static void read_version_2(const char *group, CgroupLimits *limits)
{
    limit_memory(limits, read_number(group, "memory.max", "", 0));
    limit_memory(limits, read_number(group, "memory.high", "", 0));
    limit_cores(limits, read_number(group, "cpu.max", "", 0), read_number(group, "cpu.max", "", 1));
}

/* The kernel writes a space, a tab, a newline or a backslash as a backslash and three octal digits. */
static char *unescape(char *path)
{
    char *out = path;
    for (const char *in = path; *in; out++) {
        bool escaped = in[0] == '\\' && strspn(in + 1, "01234567") >= 3;
        *out = (char)(escaped ? (in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0') : in[0]);
        in += escaped ? 4 : 1;
    }
    *out = '\0';
    return path;
}

/* "ID PARENT DEVICE TOP POINT FLAGS [TAG...] - TYPE SOURCE OPTIONS" */
static bool parse_mount(char *line, Mount *mount)
{
    char *tail = strstr(line, " - "), *fields[5];
    if (!tail)
        return false;
    *tail = '\0';
    tail += strlen(" - ");
    for (int i = 0; i < 5; i++)
        if (!(fields[i] = strsep(&line, " ")))
            return false;
    mount->top = unescape(fields[3]);
    mount->point = unescape(fields[4]);
    mount->type = strsep(&tail, " ");
    strsep(&tail, " ");
    mount->options = strsep(&tail, "\n");
    return mount->options != NULL;
}

static bool list_has(const char *list, const char *item)
{
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(item) && strncmp(list, item, length) == 0)
            return true;
    }
    return false;
}

/* Version 2 has one hierarchy, which is listed with no controllers. */
static bool mount_shows(const Mount *mount, const char *controllers)
{
    if (!*controllers)
        return strcmp(mount->type, "cgroup2") == 0;
    return strcmp(mount->type, "cgroup") == 0 &&
           ((list_has(controllers, "memory") && list_has(mount->options, "memory")) ||
            (list_has(controllers, "cpu") && list_has(mount->options, "cpu")));
}

/* The part of `group` below `top`, or NULL if it lies elsewhere. */
static const char *path_below(const char *top, const char *group)
{
    size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (strncmp(group, top, length) != 0 || (group[length] != '/' && group[length] != '\0'))
        return NULL;
    return strstr(group + length, "/../") ? NULL : group + length;
}

static void read_ancestry(const char *root, const Mount *mount, const char *group, CgroupLimits *limits)
{
    char folder[PATH_MAX];
    const char *below = path_below(mount->top, group);
    if (!below || snprintf(folder, sizeof folder, "%s%s%s", root, mount->point, below) >= (int)sizeof folder)
        return;
    char *start = folder + strlen(folder) - strlen(below);
    for (char *end = start + strlen(start); end; end = strrchr(start, '/')) {
        *end = '\0';
        (strcmp(mount->type, "cgroup2") == 0 ? read_version_2 : read_version_1)(folder, limits);
    }
}

static void read_hierarchy(const char *root, const char *controllers, const char *group, CgroupLimits *limits)
{
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    if (!mounts)
        return;
    char *line = NULL;
    Mount mount;
    for (size_t room = 0; getline(&line, &room, mounts) > 0;)
        if (parse_mount(line, &mount) && mount_shows(&mount, controllers))
            read_ancestry(root, &mount, group, limits);
    free(line);
    fclose(mounts);
}

CgroupLimits cgroup_limits(const char *root)
{
    CgroupLimits limits = {CGROUP_UNLIMITED, CGROUP_UNLIMITED};
    FILE *memberships = open_in(root, "proc/self/cgroup");
    if (!memberships)
        return limits;
    char *line = NULL;
    /* "ID:CONTROLLERS:GROUP" */
    for (size_t room = 0; getline(&line, &room, memberships) > 0;) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (group && (!*controllers || list_has(controllers, "memory") || list_has(controllers, "cpu")))
            read_hierarchy(root, controllers, group, &limits);
    }
    free(line);
    fclose(memberships);
    return limits;
}
