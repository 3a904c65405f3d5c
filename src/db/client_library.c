#include "db/client_library.h"

/* How MYSQL begins in the public header of both libraries. Only MariaDB's has a function for it. */
typedef struct {
    void *transport;
    unsigned char *buffer, *buffer_end, *write_position, *read_position;
    int socket;
} connection_head_t;

int mxh_client_library_socket(const void *connection)
{
    return ((const connection_head_t *)connection)->socket;
}
