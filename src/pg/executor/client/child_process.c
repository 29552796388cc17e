/* Forks, sheds what the child has of the server, and runs a program. */
#include "postgres.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "miscadmin.h"

#include "pg/executor/client/child_process.h"

/* Killing the child loses a cache or a statement, while killing a backend restarts the server. */
static void volunteer_for_oom_killer(void)
{
    static const char first_to_go[] = "1000";
    int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (file >= 0 && write(file, first_to_go, strlen(first_to_go)) < 0)
        write_stderr("could not raise a strata program's OOM score: %s\n", strerror(errno));
}

/* closefrom would need glibc 2.34. */
static void close_descriptors_above(int kept)
{
    DIR *listing = opendir("/proc/self/fd");
    if (!listing) {
        for (int descriptor = getdtablesize() - 1; descriptor > kept; descriptor--)
            close(descriptor);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > kept && descriptor != dirfd(listing))
            close(descriptor);
    }
    closedir(listing);
}

static void reset_signals(void)
{
    sigset_t none;
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Signals are blocked over the fork, so that none of the server's handlers runs in the child. */
pid_t child_process_start(const char *program, int socket, int number)
{
    char path[MAXPGPATH];
    sigset_t all, blocked;
    pid_t parent = getpid();

    join_path_components(path, pkglib_path, program);
    fflush(NULL);
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &blocked);

    pid_t child = fork();
    if (child != 0) {
        sigprocmask(SIG_SETMASK, &blocked, NULL);
        return child;
    }

    reset_signals();
    volunteer_for_oom_killer();
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && dup2(socket, number) >= 0 &&
        fcntl(number, F_SETFD, 0) == 0) {
        close_descriptors_above(number);
        execl(path, program, NULL);
    }
    write_stderr("could not run \"%s\": %s\n", path, strerror(errno));
    _exit(EXIT_FAILURE);
}
