/* The files that an import's path stands for. */
#ifndef STRATA_PG_LOAD_INPUT_FILES_H
#define STRATA_PG_LOAD_INPUT_FILES_H

#include "lib/stringinfo.h"

#define MAX_INPUT_FILES 1000000

typedef struct InputFile {
    uint64 size;
    uint64 inode;
    int64 modified;
    uint32 path;        /* its start in the list's text */
    uint32 fixed_bytes; /* of its path, which the user wrote out */
} InputFile;

/* The two arrays hold no pointers, so that a crew can share them. */
typedef struct FileList {
    InputFile *files;
    int count;
    char *text;
    Size text_size;
    uint64 bytes;
} FileList;

/*
 * A file, a folder or a pattern, in which ** stands for any number of folders. There is at least one file,
 * and they come in the order of their paths.
 */
FileList file_list_find(const char *path);

static inline const char *file_list_path(const FileList *list, int file)
{
    return list->text + list->files[file].path;
}

/* Raises an error if the file is not as it was when it was listed. */
void file_list_check_unchanged(const FileList *list, int file);

#endif
