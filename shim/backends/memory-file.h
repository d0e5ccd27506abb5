/* A file in memory serves a vendor that reads only by path. Only this process has it, and only Linux makes
   one. A source in C defines _GNU_SOURCE before it includes anything. */
#ifndef TENON_MEMORY_FILE_H
#define TENON_MEMORY_FILE_H

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* This returns the descriptor of a new file with these bytes, or -1 with the cause in errno. */
static inline int memory_file_create(const void *data, size_t size) {
  int descriptor = memfd_create("tenon", MFD_CLOEXEC);
  for (size_t done = 0; descriptor >= 0 && done < size;) {
    ssize_t count = write(descriptor, (const char *)data + done, size - done);
    if (count > 0) done += (size_t)count;
    if (count >= 0 || errno == EINTR) continue;
    int cause = errno;
    close(descriptor);
    errno = cause;
    return -1;
  }
  return descriptor;
}

typedef struct descriptor_path {
  char text[32];
} descriptor_path;

/* The path lasts as long as the descriptor, and needs /proc to be mounted. */
static inline descriptor_path path_of_descriptor(int descriptor) {
  descriptor_path path;
  snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
  return path;
}

#ifdef __cplusplus
struct Descriptor {
  int number = -1;
  Descriptor() = default;
  Descriptor(const Descriptor &) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
};
#endif

#endif
