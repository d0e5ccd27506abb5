/* Checks a .pdiparams file. Paddle trusts the sizes in it, and does not notice if the last tensor is cut
   short.

   Each tensor is a version, a count of index lists and those lists, another version, the size of a
   description, the description as a protobuf message of its type and dimensions, and the data. */
#ifndef TENON_PADDLE_WEIGHTS_H
#define TENON_PADDLE_WEIGHTS_H

#include <fstream>
#include <optional>

#include "../cxx.h"

/* A file of one float32. */
constexpr char SPARE_WEIGHT[] = {0, 0, 0, 0, 0, 0, 0, 0, 0,  0, 0, 0, 0, 0,
                                 0, 0, 4, 0, 0, 0, 8, 5, 16, 1, 0, 0, 0, 0};

class PaddleWeights {
  const tenon_file &file;
  std::ifstream stream;
  uint64_t at = 0, size;

  static Failure damaged() {
    return {TENON_INVALID_MODEL, "its weights are truncated, damaged or not Paddle's"};
  }

  void skip(uint64_t count) {
    if (count > size - at) throw damaged();
    at += count;
  }

  uint64_t number(size_t bytes) {
    uint64_t value = 0, start = at;
    skip(bytes);
    if (!file.path)
      memcpy(&value, static_cast<const char *>(file.data) + start, bytes);
    else if (!stream.seekg(static_cast<std::streamoff>(start))
                  .read(reinterpret_cast<char *>(&value), static_cast<std::streamsize>(bytes)))
      throw damaged();
    return value;
  }

  uint64_t varint() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      uint64_t byte = number(1);
      value |= (byte & 127) << shift;
      if (byte < 128) return value;
    }
    throw damaged();
  }

  /* False if it is of a type whose size we do not know, which ends what can be checked. */
  bool skip_tensor() {
    enum { TYPE_FIELD = 8, DIMENSION_FIELD = 16 };
    const uint8_t element_sizes[] = {1, 2, 4, 8, 2, 4, 8, 0, 0, 0, 0, 0, 0,
                                     0, 0, 0, 0, 0, 0, 8, 1, 1, 2, 8, 16};
    if (number(4) != 0) throw damaged();
    for (uint64_t lists = number(8); lists > 0; lists--) skip(number(8));
    if (number(4) != 0) throw damaged();
    uint64_t length = number(4), end = at + length;
    if (varint() != TYPE_FIELD) throw damaged();
    uint64_t type = varint(), bytes = type < sizeof element_sizes ? element_sizes[type] : 0;
    if (!bytes) return false;
    while (at < end)
      if (varint() != DIMENSION_FIELD || __builtin_mul_overflow(bytes, varint(), &bytes)) throw damaged();
    skip(bytes);
    return true;
  }

public:
  explicit PaddleWeights(const tenon_file &source) : file(source), size(source.size) {
    if (!file.path) return;
    stream.open(file.path, std::ios::binary | std::ios::ate);
    if (!stream) throw Failure{TENON_INVALID_MODEL, std::string("cannot read ") + file.path};
    size = static_cast<uint64_t>(stream.tellg());
  }

  /* Returns how many tensors there are, or nothing if that cannot be told. */
  std::optional<size_t> check() {
    size_t count = 0;
    for (; at < size; count++)
      if (!skip_tensor()) return std::nullopt;
    return count;
  }
};

#endif
