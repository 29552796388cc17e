/*
 * The stand-in for NVRTC: compiles a program into a shared library with the host's C++ compiler. If
 * STRATA_KERNEL_DUMP names a folder, each program is also saved there, for the real NVRTC to check; and with
 * it its library, so that no other server compiles it again.
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

#include "faults.h"
#include "kernel.h"

#ifndef MAJOR_VERSION
#define MAJOR_VERSION 13
#endif

/* As NVRTC 12.0 and 13.0 list them. */
#if MAJOR_VERSION == 12
static const int architectures[] = {50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90};
#else
static const int architectures[] = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
#endif

/* The numbers of nvrtc.h. */
typedef enum Result {
    NVRTC_SUCCESS = 0,
    NVRTC_ERROR_OUT_OF_MEMORY = 1,
    NVRTC_ERROR_INVALID_PROGRAM = 4,
    NVRTC_ERROR_COMPILATION = 6,
    NVRTC_ERROR_INTERNAL_ERROR = 11,
} Result;

#define ENTER(program)                                                                                       \
    do {                                                                                                     \
        Result fault = fault_for_call(__func__, NVRTC_ERROR_INTERNAL_ERROR);                                 \
        if (fault != NVRTC_SUCCESS)                                                                          \
            return fault;                                                                                    \
        if (!(program))                                                                                      \
            return NVRTC_ERROR_INVALID_PROGRAM;                                                              \
    } while (0)

#define EMBED(name, file)                                                                                    \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" file "\"\n.byte 0\n.popsection");                 \
    extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(kernel_text, "kernel.h");
EMBED(prelude_text, "prelude.cuh");
EMBED(wrapper_text, "wrapper.cuh");

typedef struct File {
    char *name;
    char *text;
} File;

typedef struct Program {
    char *log;
    char *library;
    size_t library_size;
    int file_count;
    File files[]; /* the source, its headers and last the options */
} Program;

static bool write_file(const char *folder, const char *name, const char *text)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof(path), "%s/%s", folder, name) >= (int)sizeof(path))
        return false;
    for (char *slash = path + strlen(folder); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0755) == 0)
            chmod(path, 0755);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    /* The server may run as another user, with a private umask. */
    bool written = fchmod(fileno(file), 0644) == 0 && fputs(text, file) >= 0;
    return fclose(file) == 0 && written;
}

/* Returns a malloc'd, terminated copy, or NULL. */
static char *read_file(const char *folder, const char *name, size_t *size)
{
    char path[PATH_MAX + NAME_MAX];
    struct stat status;
    snprintf(path, sizeof(path), "%s/%s", folder, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    char *bytes = fstat(file, &status) == 0 ? calloc(status.st_size + 1, 1) : NULL;
    if (bytes && read(file, bytes, status.st_size) != status.st_size) {
        free(bytes);
        bytes = NULL;
    }
    if (bytes && size)
        *size = status.st_size;
    close(file);
    return bytes;
}

static bool write_program(const Program *program, const char *parent, const char *name)
{
    char folder[PATH_MAX + NAME_MAX];
    snprintf(folder, sizeof(folder), "%s/%s", parent, name);
    for (int i = 0; i < program->file_count; i++)
        if (!write_file(folder, program->files[i].name, program->files[i].text))
            return false;
    return true;
}

/* Sets `saved` to the program's folder, or leaves it empty if nothing is saved. */
static bool dump_program(const Program *program, char saved[PATH_MAX])
{
    const char *folder = getenv("STRATA_KERNEL_DUMP");
    if (!folder || !*folder)
        return true;
    const char *const fixed[] = {kernel_text, prelude_text, wrapper_text};
    unsigned long long hash = 0;
    for (size_t i = 0; i < sizeof(fixed) / sizeof(*fixed); i++)
        hash = XXH3_64bits_withSeed(fixed[i], strlen(fixed[i]), hash);
    for (int i = 0; i < program->file_count; i++)
        hash = XXH3_64bits_withSeed(program->files[i].text, strlen(program->files[i].text), hash);
    char name[sizeof(hash) * 2 + 1];
    snprintf(name, sizeof(name), "%016llx", hash);
    snprintf(saved, PATH_MAX, "%s/%s", folder, name);
    return write_program(program, folder, name);
}

/* A link appears whole. If it fails, as across file systems, the program is only compiled again. */
static void save_library(const char *folder, const char *saved)
{
    char from[PATH_MAX + NAME_MAX], to[PATH_MAX + NAME_MAX];
    snprintf(from, sizeof(from), "%s/library", folder);
    snprintf(to, sizeof(to), "%s/library", saved);
    if (link(from, to) != 0 && errno != EEXIST && errno != EXDEV)
        perror("the NVRTC stand-in cannot save a library");
}

static bool run_compiler(const char *folder)
{
    /* clang-format off */
    static char *const command[] = {
        "c++", "-x", "c++", "-std=c++17", "-O0", "-w", "-pipe", "-nostdinc", "-Iprogram", "-ffp-contract=off",
        "-fno-strict-aliasing", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics",
        "-fno-asynchronous-unwind-tables", "-fvisibility=hidden", "-fPIC", "-shared", "-nostdlib",
        "wrapper.cuh", "-o", "library", "-lgcc", "-lm", NULL};
    /* clang-format on */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "log", O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    pid_t child;
    int error = posix_spawnp(&child, command[0], &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        write_file(folder, "log", "the NVRTC stand-in cannot run c++");
        return false;
    }
    int status = -1;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    return remove(path);
}

static Result compile_in(Program *program, const char *folder)
{
    char saved[PATH_MAX] = "";
    if (!dump_program(program, saved) || !write_program(program, folder, "program") ||
        !write_file(folder, "kernel.h", kernel_text) || !write_file(folder, "prelude.cuh", prelude_text) ||
        !write_file(folder, "wrapper.cuh", wrapper_text)) {
        program->log = strdup("the NVRTC stand-in cannot write its files");
        return NVRTC_ERROR_INTERNAL_ERROR;
    }
    program->library = *saved ? read_file(saved, "library", &program->library_size) : NULL;
    if (program->library) {
        program->log = strdup("");
        return NVRTC_SUCCESS;
    }
    if (run_compiler(folder))
        program->library = read_file(folder, "library", &program->library_size);
    if (program->library && *saved)
        save_library(folder, saved);
    program->log = read_file(folder, "log", NULL);
    return program->library ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

static char *join_lines(int count, const char *const *lines)
{
    size_t size = 1;
    for (int i = 0; i < count; i++)
        size += strlen(lines[i]) + 1;
    char *text = calloc(size, 1);
    char *end = text;
    for (int i = 0; text && i < count; i++)
        end = stpcpy(stpcpy(end, lines[i]), "\n");
    return text;
}

static void free_program(Program *program)
{
    for (int i = 0; i < program->file_count; i++) {
        free(program->files[i].name);
        free(program->files[i].text);
    }
    free(program->log);
    free(program->library);
    free(program);
}

EXPORT Result nvrtcVersion(int *major, int *minor)
{
    ENTER(true);
    *major = MAJOR_VERSION;
    *minor = 0;
    return NVRTC_SUCCESS;
}

EXPORT Result nvrtcGetNumSupportedArchs(int *count)
{
    ENTER(true);
    *count = sizeof(architectures) / sizeof(*architectures);
    return NVRTC_SUCCESS;
}

EXPORT Result nvrtcGetSupportedArchs(int *supported)
{
    ENTER(true);
    memcpy(supported, architectures, sizeof(architectures));
    return NVRTC_SUCCESS;
}

EXPORT Result nvrtcCreateProgram(Program **out, const char *source, const char *name, int header_count,
                                 const char *const *headers, const char *const *header_names)
{
    ENTER(out);
    Program *program = calloc(1, sizeof(Program) + (header_count + 2) * sizeof(File));
    if (!program)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    program->files[program->file_count++] = (File){strdup("kernel.cu"), strdup(source)};
    for (int i = 0; i < header_count; i++)
        program->files[program->file_count++] = (File){strdup(header_names[i]), strdup(headers[i])};
    program->files[program->file_count++] = (File){strdup("options"), strdup("")};
    for (int i = 0; i < program->file_count; i++)
        if (!program->files[i].name || !program->files[i].text) {
            free_program(program);
            return NVRTC_ERROR_OUT_OF_MEMORY;
        }
    *out = program;
    return NVRTC_SUCCESS;
}

EXPORT Result nvrtcCompileProgram(Program *program, int option_count, const char *const *options)
{
    ENTER(program && !program->log);
    char *lines = join_lines(option_count, options);
    if (!lines)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    free(program->files[program->file_count - 1].text);
    program->files[program->file_count - 1].text = lines;

    char folder[PATH_MAX];
    snprintf(folder, sizeof(folder), "%s/strata-nvrtc-XXXXXX", temporary_folder());
    if (!mkdtemp(folder))
        return NVRTC_ERROR_INTERNAL_ERROR;
    Result result = compile_in(program, folder);
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    return result;
}

EXPORT Result nvrtcGetProgramLogSize(Program *program, size_t *size)
{
    ENTER(program);
    *size = (program->log ? strlen(program->log) : 0) + 1;
    return NVRTC_SUCCESS;
}

EXPORT Result nvrtcGetProgramLog(Program *program, char *log)
{
    ENTER(program);
    const char *text = program->log ? program->log : "";
    memcpy(log, text, strlen(text) + 1);
    return NVRTC_SUCCESS;
}

EXPORT Result nvrtcGetCUBINSize(Program *program, size_t *size)
{
    ENTER(program && program->library);
    *size = sizeof(CubinHeader) + program->library_size;
    return NVRTC_SUCCESS;
}

EXPORT Result nvrtcGetCUBIN(Program *program, char *cubin)
{
    ENTER(program && program->library);
    CubinHeader header = {CUBIN_MAGIC, program->library_size,
                          XXH3_64bits(program->library, program->library_size)};
    memcpy(mempcpy(cubin, &header, sizeof(header)), program->library, program->library_size);
    return NVRTC_SUCCESS;
}

EXPORT Result nvrtcDestroyProgram(Program **program)
{
    ENTER(program && *program);
    free_program(*program);
    *program = NULL;
    return NVRTC_SUCCESS;
}

#define NAME_OF(result)                                                                                      \
    case result:                                                                                             \
        return #result

EXPORT const char *nvrtcGetErrorString(Result result)
{
    switch (result) {
        NAME_OF(NVRTC_SUCCESS);
        NAME_OF(NVRTC_ERROR_OUT_OF_MEMORY);
        NAME_OF(NVRTC_ERROR_INVALID_PROGRAM);
        NAME_OF(NVRTC_ERROR_COMPILATION);
        NAME_OF(NVRTC_ERROR_INTERNAL_ERROR);
    }
    return "NVRTC_ERROR unknown";
}
