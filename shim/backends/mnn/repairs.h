/* Rewrites operators that MNN computes wrongly into ones that mean the same. */
#ifndef TENON_MNN_REPAIRS_H
#define TENON_MNN_REPAIRS_H

#include "file.h"

namespace mnn {

/* On x86, MNN's a < b compares floats as if they were integers, which is backwards for two negative ones. Its
   b > a is right. Gives a changed copy of the file, or nothing if it needs no change. */
inline std::vector<uint8_t> repair(const MnnFile &file, const tenon_file &bytes) {
  enum { GREATER = 10, LESS = 12 };
  std::vector<uint8_t> copy;
  file.each_operator([&](const Operator &entry) {
    if (entry.type != BINARY || entry.inputs.size() != 2 || entry.parameters.integer(0) != LESS) return;
    const uint8_t *data = static_cast<const uint8_t *>(bytes.data);
    if (copy.empty()) copy.assign(data, data + bytes.size);
    const int32_t swapped[] = {entry.inputs[1], entry.inputs[0]};
    memcpy(&copy[flat_list(entry.table.file, entry.table.at, Operator::INPUTS, 4).start], swapped,
           sizeof swapped);
    copy[flat_field(entry.table.file, entry.parameters.at, 0)] = GREATER;
  });
  return copy;
}

} // namespace mnn

#endif
