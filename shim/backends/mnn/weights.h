/* A model's weights. MNN opens a separate file of them by its path, unchecked, and again at many a resize. */
#ifndef TENON_MNN_WEIGHTS_H
#define TENON_MNN_WEIGHTS_H

#include <cerrno>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "../memory-file.h"
#include "file.h"

namespace mnn {

class Weights {
  Descriptor copy;

  struct Extent {
    uint64_t end = 0;
    /* The parts follow each other from the start, as the converter writes them with nothing after. */
    bool is_gapless = true;
  };

  static void check_present(const Operator &entry) {
    enum { WEIGHT = 1, COMPRESSED = 3, QUANTIZED, SPARSE, EXTERNAL };
    if (const char *path = entry.table.text(Operator::WEIGHTS_PATH); *path)
      throw Failure{TENON_UNSUPPORTED,
                    "its operator " + quoted(entry.name) + " reads a file of its own, " + path};
    if (!entry.is_any_of({CONVOLUTION, DEPTHWISE, DECONVOLUTION, DEPTHWISE_DECONVOLUTION}) ||
        entry.inputs.size() != 1)
      return;
    const Table &with = entry.parameters;
    if (!with.length(WEIGHT) && !with.has(COMPRESSED) && !with.has(QUANTIZED) && !with.has(SPARSE) &&
        !with.has(EXTERNAL))
      throw Failure{TENON_INVALID_MODEL,
                    "its convolution " + quoted(entry.name) +
                        " has no weights, as in a model that was stripped for MNN's benchmark"};
  }

  static Extent measure(const MnnFile &file) {
    std::vector<std::pair<uint64_t, uint64_t>> ranges;
    file.each_operator([&](const Operator &entry) {
      check_present(entry);
      std::vector<uint64_t> parts = entry.external_parts();
      uint64_t end = 0;
      for (uint64_t part : parts)
        if (__builtin_add_overflow(end, part, &end)) end = UINT64_MAX;
      if (parts.size() > 1) ranges.emplace_back(parts[0], end);
    });
    std::sort(ranges.begin(), ranges.end());
    Extent extent;
    for (auto [start, end] : ranges) {
      extent.is_gapless &= start <= extent.end;
      extent.end = std::max(extent.end, end);
    }
    return extent;
  }

  [[noreturn]] static void fail_to_copy() {
    if (errno == ENOMEM || errno == ENOSPC) throw std::bad_alloc();
    throw Failure{TENON_BACKEND_FAILED,
                  std::string("its weights cannot be copied into memory: ") + strerror(errno)};
  }

  /* This returns the size of the copy. */
  uint64_t copy_from(const tenon_file &source) {
    enum { MOST_AT_ONCE = 1 << 30 };
    Descriptor original;
    if (source.path && (original.number = open(source.path, O_RDONLY | O_CLOEXEC)) < 0)
      throw Failure{TENON_INVALID_MODEL,
                    std::string("its weights, ") + source.path + ", cannot be read: " + strerror(errno)};
    if ((copy.number = memory_file_create(source.data, source.path ? 0 : source.size)) < 0) fail_to_copy();
    if (!source.path) return source.size;
    for (uint64_t size = 0;;) {
      ssize_t step = sendfile(copy.number, original.number, nullptr, MOST_AT_ONCE);
      if (step == 0) return size;
      if (step > 0)
        size += step;
      else if (errno != EINTR)
        fail_to_copy();
    }
  }

public:
  /* Where the vendor finds the copy. Empty if the model holds all its weights. */
  std::string path;

  /* `source` is NULL if the model came with no second file. */
  void keep(const MnnFile &file, const tenon_file *source) {
    Extent extent = measure(file);
    if (!extent.end) return;
    if (!source)
      throw Failure{TENON_INVALID_MODEL,
                    "its weights are in a .mnn.weight file, which must be beside it or given with it"};
    uint64_t size = copy_from(*source);
    if (size < extent.end || (size > extent.end && extent.is_gapless))
      throw Failure{TENON_INVALID_MODEL,
                    "its weights" + (source->path ? ", " + std::string(source->path) + "," : "") +
                        (size < extent.end ? " are truncated or another model's" : " are another model's") +
                        ": they have " + std::to_string(size) + " bytes, and it needs " +
                        std::to_string(extent.end)};
    path = path_of_descriptor(copy.number).text;
    if (access(path.c_str(), R_OK))
      throw Failure{TENON_UNSUPPORTED, "its separate weights need /proc to be mounted"};
  }
};

} // namespace mnn

#endif
