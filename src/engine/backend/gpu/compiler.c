#include "engine/backend/gpu/compiler.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/protocol/protocol.h"
#include "engine/backend/gpu/embedded_headers.h"
#include "engine/runtime/cache.h"

/* A kernel's key picks one of this many file names, which bounds the folder with no bookkeeping. */
#define KERNEL_FILES 8192
#define MAX_CODE_BYTES (64 << 20)
#define PATH_BYTES 64

/* Fused multiply-add would round differently from PostgreSQL. */
#define FIXED_OPTIONS "-std=c++17", "--device-int128", "-default-device", "--fmad=false", "-w"

typedef struct KernelFile {
    Id128 key;
    Id128 checksum;
    u64 size;
} KernelFile;

static Id128 key_with(Id128 key, const char *const *texts, int count)
{
    for (int i = 0; i < count; i++)
        key = cache_key(CACHE_KERNEL, key, cache_key_of_bytes(texts[i], strlen(texts[i])).low);
    return key;
}

static Id128 key_of(const Card *card, const char *source, char *path)
{
    Id128 key = cache_key(CACHE_KERNEL, cache_key_of_bytes(source, strlen(source)),
                          (u64)card->compiler_version << 32 | card->architecture);
    const char *options[] = {FIXED_OPTIONS};
    key = key_with(key, options, sizeof options / sizeof *options);
    key = key_with(key, embedded_header_texts, embedded_header_count);
    snprintf(path, PATH_BYTES, ENGINE_KERNEL_DIRECTORY "/%04llx", key.low % KERNEL_FILES);
    return key;
}

void *compiler_recall(Card *card, const char *source)
{
    char path[PATH_BYTES];
    Id128 key = key_of(card, source, path);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    KernelFile header;
    bool wanted = read(file, &header, sizeof header) == sizeof header && id_equal(header.key, key) &&
                  header.size <= MAX_CODE_BYTES;
    void *code = wanted ? malloc(header.size + 1) : NULL;
    if (code && (read(file, code, header.size) != (ssize_t)header.size ||
                 !id_equal(header.checksum, cache_key_of_bytes(code, header.size)))) {
        fprintf(stderr, "strata-engine: the kernel in \"%s\" is damaged and will be compiled again\n", path);
        free(code);
        code = NULL;
    }
    close(file);
    return code;
}

static void remember(const Card *card, const char *source, void *code, u64 size)
{
    char path[PATH_BYTES];
    KernelFile header = {key_of(card, source, path), cache_key_of_bytes(code, size), size};
    /* The server's umask decides whether its group, which may take backups, can read them. */
    mkdir(ENGINE_KERNEL_DIRECTORY, S_IRWXU | S_IRGRP | S_IXGRP);
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR | S_IRGRP);
    struct iovec parts[] = {{&header, sizeof header}, {code, size}};
    if (file < 0 || writev(file, parts, 2) != (ssize_t)(sizeof header + size)) {
        fprintf(stderr, "strata-engine: could not keep a kernel in \"%s\": %m\n", path);
        unlink(path);
    }
    if (file >= 0)
        close(file);
}

static bool succeeded(Problem *problem, nvrtcResult result)
{
    return result == NVRTC_SUCCESS ||
           problem_set(problem, "a kernel could not be compiled: %s", api.nvrtcGetErrorString(result));
}

static void log_complaints(nvrtcProgram program)
{
    size_t size = 0;
    char *log = api.nvrtcGetProgramLogSize(program, &size) == NVRTC_SUCCESS && size > 1 ? malloc(size) : NULL;
    if (log && api.nvrtcGetProgramLog(program, log) == NVRTC_SUCCESS)
        fprintf(stderr, "strata-engine: NVRTC reports: %.2000s\n", log);
    free(log);
}

static void *build(const Card *card, nvrtcProgram program, size_t *size, Problem *problem)
{
    char architecture[32];
    snprintf(architecture, sizeof architecture, "-arch=sm_%d", card->architecture);
    const char *options[] = {architecture, FIXED_OPTIONS};
    if (!succeeded(problem, api.nvrtcCompileProgram(program, sizeof options / sizeof *options, options))) {
        log_complaints(program);
        return NULL;
    }
    if (!succeeded(problem, api.nvrtcGetCUBINSize(program, size)))
        return NULL;
    char *code = malloc(*size);
    if (succeeded(problem, code ? api.nvrtcGetCUBIN(program, code) : NVRTC_ERROR_OUT_OF_MEMORY))
        return code;
    free(code);
    return NULL;
}

void *compiler_compile(Card *card, const char *source, Problem *problem)
{
    nvrtcProgram program = NULL;
    size_t size = 0;
    if (!succeeded(problem, api.nvrtcCreateProgram(&program, source, "kernel.cu", embedded_header_count,
                                                   embedded_header_texts, embedded_header_names)))
        return NULL;
    void *code = build(card, program, &size, problem);
    api.nvrtcDestroyProgram(&program);
    if (code) {
        card->compiles++;
        remember(card, source, code, size);
    }
    return code;
}
