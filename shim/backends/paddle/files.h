/* This gives Paddle a model's files by path, which is the only way that it reads a Paddle 3 program. */
#ifndef TENON_PADDLE_FILES_H
#define TENON_PADDLE_FILES_H

#include <cerrno>
#include <fstream>

#include "../cxx.h"
#include "../memory-file.h"

/* This holds the path of a file. One in memory gets a path that lasts as long as this, and never touches a
 * disk. */
class FilePath {
  Descriptor copy;
  std::string path;

  static Failure failure() {
    return {errno == ENOMEM || errno == ENOSPC ? TENON_OUT_OF_MEMORY : TENON_BACKEND_FAILED,
            std::string("cannot make a file in memory for Paddle: ") + strerror(errno)};
  }

public:
  explicit FilePath(const tenon_file &file) {
    if (file.path) {
      path = file.path;
      return;
    }
    if ((copy.number = memory_file_create(file.data, file.size)) < 0) throw failure();
    path = path_of_descriptor(copy.number).text;
  }

  const std::string &get() const { return path; }

  /* Paddle tells a format by the end of the whole string, and the system reads only up to the NUL. */
  std::string passing_for(const std::string &extension) const {
    bool has_it = path.size() >= extension.size() &&
                  path.compare(path.size() - extension.size(), extension.size(), extension) == 0;
    return has_it ? path : path + '\0' + extension;
  }
};

/* Files that hold one weight each make a .pdiparams when they are joined in the order of their names. */
inline std::string join_weight_files(const std::vector<std::string> &paths) {
  std::string joined;
  for (const std::string &path : paths) {
    std::ifstream stream(path, std::ios::binary);
    for (char piece[16384]; stream.read(piece, sizeof piece) || stream.gcount();)
      joined.append(piece, static_cast<size_t>(stream.gcount()));
    if (!stream.eof()) throw Failure{TENON_INVALID_MODEL, "cannot read " + path};
  }
  return joined;
}

#endif
