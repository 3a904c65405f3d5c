#ifndef MXH_DESCRIPTORS_H
#define MXH_DESCRIPTORS_H

/* From now on, no program that this process forks inherits a socket. MySQL's libraries and libcurl
 * open theirs without FD_CLOEXEC, and another thread may start a CGI before we can set it. */
void mxh_descriptors_withhold_sockets(void);

/* The standard three stay too. */
void mxh_descriptors_close_all_but(int kept);

#endif
