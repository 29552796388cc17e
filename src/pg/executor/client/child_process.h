/* Starts strata's own programs, which share no memory and no files with the server. */
#ifndef STRATA_PG_EXECUTOR_CLIENT_CHILD_PROCESS_H
#define STRATA_PG_EXECUTOR_CLIENT_CHILD_PROCESS_H

/*
 * Runs a program of the library folder, with `socket` as its descriptor `number`. It dies with the caller,
 * who must reap it. Returns -1, with errno set, if there is no child; one that cannot run the program logs
 * why.
 */
pid_t child_process_start(const char *program, int socket, int number);

#endif
