/* A service forks, passes descriptors through sockets and maps shared memory in the place of private pages.
   Windows does none of these, so this file stands in for remote/ and refuses. */
#include "win32.h"

#include "../../tenon.h"
#include "../realm.h"

#pragma clang diagnostic ignored "-Wunused-parameter"

static int32_t refuse(void) {
  return (int32_t)realm_fail(TENON_UNSUPPORTED, "Tenon has no services on Windows");
}

int32_t tenon_link_open(const char *launcher, const char *path, int32_t wake_fd, int32_t news_fd) {
  return -refuse();
}

int32_t tenon_link_send(int32_t link, int32_t kind, double first, double second, const uint8_t *texts,
                        int32_t size) {
  return refuse();
}

int32_t tenon_link_share(int32_t link, int32_t block) { return refuse(); }
int32_t tenon_link_request(int32_t link, int32_t kind, int32_t index, int32_t wakes) { return refuse(); }
int32_t tenon_link_wait(int32_t link, double wait_ms) { return refuse(); }
int32_t tenon_link_read_output(int32_t link, int32_t index, double address, double size) { return refuse(); }
int32_t tenon_link_interrupt(int32_t link) { return refuse(); }
int32_t tenon_link_leave(int32_t link) { return refuse(); }
int32_t tenon_link_release(int32_t link) { return refuse(); }
int32_t tenon_service_listen(const char *path) { return -refuse(); }

int32_t tenon_service_become(const char *launcher, const char *path, int32_t listener, int32_t slots,
                             int32_t capabilities) {
  return refuse();
}

int sys_shared_create(size_t size) {
  errno = ENOSYS;
  return -1;
}

/* With no shared memory, nothing reaches these. */
void *sys_shared_map(void *address, int descriptor, size_t size) { return NULL; }
bool sys_shared_mirror(void *pages, void *mirror, size_t size) { return false; }
void sys_shared_close(int descriptor) {}
void sys_shared_discard(void *pages, size_t size) {}
bool sys_pages_replace(void *pages, size_t size) { return false; }
void sys_pages_unmap(void *pages, size_t size) {}
