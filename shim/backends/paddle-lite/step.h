/* What a rule in rules.h sees of one operator. Whatever cannot be told throws
   std::bad_optional_access or std::out_of_range, which leaves the operator's outputs unknown. */
#ifndef TENON_PADDLE_LITE_STEP_H
#define TENON_PADDLE_LITE_STEP_H

#include <cmath>

#include "file.h"

inline int64_t divide(int64_t total, int64_t part) {
  if (part <= 0) throw std::out_of_range("a divisor");
  return total / part;
}

inline int64_t whole(double value) {
  if (!(std::abs(value) <= INT32_MAX)) throw std::out_of_range("a size");
  return static_cast<int64_t>(value);
}

inline int64_t count_of(const Dims &dims, size_t from = 0, size_t to = SIZE_MAX) {
  int64_t count = 1;
  for (size_t axis = from; axis < std::min(to, dims.size()); axis++)
    if (dims[axis] < 0 || __builtin_mul_overflow(count, dims[axis], &count))
      throw std::out_of_range("a count");
  return count;
}

/* A negative axis counts from the end. */
inline size_t axis_in(const Dims &dims, int64_t axis) {
  size_t at = static_cast<size_t>(axis < 0 ? axis + static_cast<int64_t>(dims.size()) : axis);
  if (at >= dims.size()) throw std::out_of_range("an axis");
  return at;
}

inline void insert_axis(Dims &dims, int64_t axis, int64_t size) {
  dims.push_back(size);
  std::rotate(dims.begin() + static_cast<ptrdiff_t>(axis_in(dims, axis)), dims.end() - 1, dims.end());
}

/* Paddle Lite 2.12 leaves one axis where none would be left. */
inline Dims without_axes(const Dims &dims, const Dims &axes) {
  Dims rest = dims;
  for (int64_t axis : axes) rest[axis_in(dims, axis)] = -1;
  rest.erase(std::remove(rest.begin(), rest.end(), -1), rest.end());
  return rest.empty() ? Dims{1} : rest;
}

inline std::string show(const Dims &dims) {
  std::string text;
  for (int64_t size : dims) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

class LiteStep {
  const LiteTensors &known;

public:
  const LiteOperator &op;
  const bool has_faults; /* the library is 2.12 on x86 */
  LiteTensors results = {};

  LiteStep(const LiteOperator &step, const LiteTensors &so_far, bool is_faulty)
      : known(so_far), op(step), has_faults(is_faulty) {}

  bool has(const char *role) const { return !op.inputs(role).empty(); }
  const LiteTensor &tensor(const char *role) const { return known.at(op.inputs(role).at(0)); }
  Dims shape(const char *role) const { return tensor(role).dims.value(); }

  std::vector<const LiteTensor *> tensors(const char *role) const {
    std::vector<const LiteTensor *> found;
    for (const char *name : op.inputs(role)) found.push_back(&known.at(name));
    return found;
  }

  /* The values of the tensors in the first role that has any, or else of the attribute. */
  Dims list(std::initializer_list<const char *> roles, const char *attribute) const {
    Dims values;
    for (const char *role : roles) {
      for (const LiteTensor *part : tensors(role))
        values.insert(values.end(), part->values.value().begin(), part->values.value().end());
      if (has(role)) return values;
    }
    return op.integers(attribute);
  }

  void give(const Dims &dims, const char *role = "Out", const Values &values = {}, size_t index = 0) {
    results[op.outputs(role).at(index)] = LiteTensor::of(dims, values);
  }

  [[noreturn]] void refuse(tenon_status status, const std::string &verb) const {
    std::string shapes;
    op.each_input([&](const char *role, const char *name) {
      auto found = known.find(name);
      if (found == known.end() || !found->second.dims || shapes.size() > 300) return;
      const auto &[dims, values] = std::tie(found->second.dims, found->second.values);
      shapes += (shapes.empty() ? "" : ", ") + std::string(role) +
                (values ? " = " + show(*values) : " " + show(*dims));
    });
    throw Failure{status, "With inputs of these shapes, the operator " + quoted(op.type()) + " " + verb +
                              " what it is given: " + shapes};
  }

  void require(bool fits) const {
    if (!fits) refuse(TENON_INVALID_ARGUMENT, "cannot take");
  }
};

#endif
