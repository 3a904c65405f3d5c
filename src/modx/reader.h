/* The reader: the one process of ours that keeps root's powers, to read sites' files as their
 * owners. For each question it starts a process that gives those powers up before it opens a file,
 * answers, and ends. A question is two directories, and the reader finds out for itself whose they
 * are. Whoever can ask can have any site's login, so no tenant's code may share a process with the
 * asking end. */
#ifndef MXH_READER_H
#define MXH_READER_H

#include <sys/types.h>

#include "db/database.h"
#include "modx/site_files.h"

/* The asking end of the reader's socket, a SOCK_SEQPACKET; or -1. */
extern int mxh_reader_socket;

/* Answers for as long as anyone can ask. `user` and `group` are httpd's, as whom the sites of root
 * are read. */
_Noreturn void mxh_reader_serve(int socket, uid_t user, gid_t group);

/* Blocks for a few seconds at most. False where no answer came. The caller closes `copies`, which
 * are those of mxh_site_files_read. */
bool mxh_reader_ask(const mxh_modx_place_t *place, mxh_site_files_t *files,
                    mxh_descriptors_t *copies);

#endif
