/* A file in memory, for a vendor that reads only by path. */
#ifndef TENON_MEMORY_FILE_H
#define TENON_MEMORY_FILE_H

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <string>

struct Descriptor {
  int number = -1;
  Descriptor() = default;
  Descriptor(const Descriptor &) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
};

/* Only this process has it. A call that returns false leaves the cause in errno. */
struct MemoryFile : Descriptor {
  bool create() { return (number = memfd_create("tenon", MFD_CLOEXEC)) >= 0; }

  bool append(const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
      ssize_t count = write(number, static_cast<const char *>(data) + done, size - done);
      if (count < 0 && errno != EINTR) return false;
      if (count > 0) done += static_cast<size_t>(count);
    }
    return true;
  }

  std::string path() const { return "/proc/self/fd/" + std::to_string(number); }
};

#endif
