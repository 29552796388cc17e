/* As in Hive and Spark, a folder's files and folders that start with a dot or an underscore hold no rows. */
#include "postgres.h"

#include <glob.h>
#include <sys/stat.h>

#include "miscadmin.h"
#include "nodes/pg_list.h"
#include "storage/fd.h"

#include "pg/load/input/files.h"

#define WILDCARDS "*?["
#define ANY_FOLDERS "/**/"
#define MAX_FOLDER_DEPTH 32

static struct stat status_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        bool may_be_local = errno == ENOENT || errno == EACCES;
        ereport(ERROR, errcode_for_file_access(), errmsg("could not open file \"%s\" for reading: %m", path),
                may_be_local
                    ? errhint("The server reads the file, as its own user, and from its data directory if "
                              "the path is relative.")
                    : 0);
    }
    return status;
}

static bool is_folder(const char *path)
{
    return S_ISDIR(status_of(path).st_mode);
}

/* A partition's key may start with either. */
static bool is_hidden(const char *name)
{
    return name[0] == '.' || (name[0] == '_' && !strchr(name, '='));
}

static List *add_path(List *paths, char *path)
{
    if (list_length(paths) == MAX_INPUT_FILES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("an import cannot have more than %d files", MAX_INPUT_FILES));
    return lappend(paths, path);
}

static List *entries_of(const char *folder)
{
    List *paths = NIL;
    DIR *listing = AllocateDir(folder);
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";

    for (const struct dirent *entry; (entry = ReadDir(listing, folder)) != NULL;)
        if (!is_hidden(entry->d_name))
            paths = add_path(paths, psprintf("%s%s%s", folder, separator, entry->d_name));
    FreeDir(listing);
    return paths;
}

/* Adds the files at and below `path`, or else the folders. */
static List *add_tree(List *paths, char *path, bool folders, int depth)
{
    CHECK_FOR_INTERRUPTS();
    if (!is_folder(path))
        return folders ? paths : add_path(paths, path);
    if (depth == MAX_FOLDER_DEPTH)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("folder \"%s\" is nested more than %d levels deep", path, MAX_FOLDER_DEPTH));

    List *entries = entries_of(path);
    paths = folders ? add_path(paths, path) : paths;
    for (int i = 0; i < list_length(entries); i++)
        paths = add_tree(paths, list_nth(entries, i), folders, depth + 1);
    return paths;
}

static int stop_unless_absent(const char *path, int error)
{
    errno = error;
    return error != ENOENT && error != ENOTDIR;
}

static List *matches_of(const char *pattern)
{
    glob_t found = {0};
    List *volatile paths = NIL;

    PG_TRY();
    {
        int result = glob(pattern, GLOB_NOSORT, stop_unless_absent, &found);
        if (result != 0 && result != GLOB_NOMATCH)
            ereport(ERROR, errcode_for_file_access(),
                    errmsg("could not list the files of \"%s\": %m", pattern));
        for (Size i = 0; i < found.gl_pathc; i++)
            paths = add_path(paths, pstrdup(found.gl_pathv[i]));
    }
    PG_FINALLY();
    {
        globfree(&found);
    }
    PG_END_TRY();
    return paths;
}

static char *escape_wildcards(const char *path)
{
    StringInfoData escaped;
    initStringInfo(&escaped);
    for (; *path; path++)
        appendStringInfo(&escaped, strchr(WILDCARDS "\\", *path) ? "\\%c" : "%c", *path);
    return escaped.data;
}

/* A wildcard at the end does not pick a hidden name, unless the pattern starts as one. */
static List *add_matches(List *paths, const char *pattern)
{
    const char *stars = strstr(pattern, ANY_FOLDERS), *name = last_dir_separator(pattern);
    List *matches = matches_of(stars ? pnstrdup(pattern, stars - pattern + 1) : pattern);

    for (int i = 0; i < list_length(matches); i++) {
        char *match = list_nth(matches, i);
        const char *found = last_dir_separator(match);
        List *folders = stars ? add_tree(NIL, match, true, 0) : NIL;

        if (!stars && (!is_hidden(found ? found + 1 : match) || is_hidden(name ? name + 1 : pattern)))
            paths = add_tree(paths, match, false, 0);
        for (int j = 0; j < list_length(folders); j++) {
            char *folder = escape_wildcards(list_nth(folders, j));
            paths = add_matches(paths,
                                psprintf("%s%s%s", folder, j == 0 ? "" : "/", stars + strlen(ANY_FOLDERS)));
        }
    }
    return paths;
}

static int compare_paths(const ListCell *a, const ListCell *b)
{
    return strcmp(lfirst(a), lfirst(b));
}

static InputFile describe_file(const char *path)
{
    struct stat status = status_of(path);
    if (!S_ISREG(status.st_mode))
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("\"%s\" is not a regular file", path));
    return (InputFile){.size = status.st_size,
                       .inode = status.st_ino,
                       .modified = status.st_mtim.tv_sec * INT64CONST(1000000000) + status.st_mtim.tv_nsec};
}

/* A pattern may reach a file both itself and through a folder. */
static FileList list_of(List *paths, Size fixed_bytes)
{
    FileList list = {.files = palloc(list_length(paths) * sizeof(InputFile))};
    StringInfoData text;

    initStringInfo(&text);
    list_sort(paths, compare_paths);
    for (int i = 0; i < list_length(paths); i++) {
        const char *path = list_nth(paths, i);
        if (i > 0 && strcmp(path, list_nth(paths, i - 1)) == 0)
            continue;

        InputFile *file = &list.files[list.count++];
        *file = describe_file(path);
        file->path = text.len;
        file->fixed_bytes = fixed_bytes;
        list.bytes += file->size;
        appendBinaryStringInfo(&text, path, (int)strlen(path) + 1);
    }
    list.text = text.data;
    list.text_size = text.len;
    return list;
}

FileList file_list_find(const char *path)
{
    struct stat status;
    bool is_pattern = strpbrk(path, WILDCARDS) && stat(path, &status) != 0;
    if (is_pattern && strncmp(path, ANY_FOLDERS + 1, strlen(ANY_FOLDERS) - 1) == 0)
        path = psprintf("./%s", path);

    List *paths = is_pattern ? add_matches(NIL, path) : add_tree(NIL, pstrdup(path), false, 0);
    if (paths == NIL)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE), errmsg("there are no files at \"%s\"", path));
    return list_of(paths, is_pattern ? strcspn(path, WILDCARDS) : strlen(path));
}

void file_list_check_unchanged(const FileList *list, int file)
{
    const InputFile *listed = &list->files[file];
    InputFile now = describe_file(file_list_path(list, file));

    if (now.size != listed->size || now.inode != listed->inode || now.modified != listed->modified)
        ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
                errmsg("file \"%s\" changed during the import", file_list_path(list, file)));
}
