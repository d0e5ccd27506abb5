/* Reads one operator of a .nb file's program, where it lies. What is absent or damaged reads as empty. */
#ifndef TENON_PADDLE_LITE_OPERATOR_H
#define TENON_PADDLE_LITE_OPERATOR_H

#include <algorithm>
#include <sstream>
#include <string>
#include <vector>

#include "../flatbuffer.h"

enum { TARGET_ANY_CPU = 1, TARGET_X86, TARGET_ARM = 4, TARGET_OPENCL, TARGET_ANY };

inline bool mentions(const std::string &text, std::initializer_list<const char *> words) {
  return std::any_of(words.begin(), words.end(),
                     [&](const char *word) { return text.find(word) != text.npos; });
}

class LiteOperator {
  enum { TYPE, INPUTS, OUTPUTS, ATTRIBUTES };
  enum { NAME, ARGUMENTS };
  enum { INTEGER = 2, FLOAT, TEXT, INTEGERS, FLOATS, BOOLEAN = 8, LONG = 11, LONGS = 13 };
  /* No list that says anything of a shape is longer. */
  static constexpr uint32_t LONGEST_LIST = 64;

  flat *file;
  flat_table table;

  flat_table find(unsigned field, const char *name) const {
    flat_vector entries = flat_list(file, table, field, 4);
    for (uint32_t i = 0; i < entries.count; i++)
      if (flat_table entry = flat_item(file, entries, i); strcmp(flat_string(file, entry, NAME), name) == 0)
        return entry;
    return 0;
  }

  std::vector<const char *> arguments_of(flat_table role) const {
    std::vector<const char *> names;
    flat_vector list = flat_list(file, role, ARGUMENTS, 4);
    for (uint32_t i = 0; i < list.count; i++) names.push_back(flat_string_at(file, flat_item(file, list, i)));
    return names;
  }

  template <class Visit> void each_argument(unsigned side, Visit visit) const {
    flat_vector roles = flat_list(file, table, side, 4);
    for (uint32_t i = 0; i < roles.count; i++) {
      flat_table role = flat_item(file, roles, i);
      for (const char *name : arguments_of(role)) visit(flat_string(file, role, NAME), name);
    }
  }

  template <class Stored, class Wanted> std::vector<Wanted> list(const char *name, unsigned field) const {
    flat_vector stored = flat_list(file, find(ATTRIBUTES, name), field, sizeof(Stored));
    std::vector<Stored> values(stored.count > LONGEST_LIST ? 0 : stored.count);
    if (!values.empty()) memcpy(values.data(), file->data + stored.start, values.size() * sizeof(Stored));
    return {values.begin(), values.end()};
  }

public:
  LiteOperator(flat *program, flat_table entry) : file(program), table(entry) {}

  std::string type() const { return flat_string(file, table, TYPE); }
  std::vector<const char *> inputs(const char *role) const { return arguments_of(find(INPUTS, role)); }
  std::vector<const char *> outputs(const char *role) const { return arguments_of(find(OUTPUTS, role)); }

  /* `visit` is given each role's name with each variable's. */
  template <class Visit> void each_input(Visit visit) const { each_argument(INPUTS, visit); }
  template <class Visit> void each_output(Visit visit) const { each_argument(OUTPUTS, visit); }

  bool has(const char *name) const { return find(ATTRIBUTES, name); }
  std::string text(const char *name) const { return flat_string(file, find(ATTRIBUTES, name), TEXT); }
  bool flag(const char *name) const { return flat_number(file, find(ATTRIBUTES, name), BOOLEAN, 1); }
  std::vector<double> floats(const char *name) const { return list<float, double>(name, FLOATS); }

  int64_t integer(const char *name, int64_t otherwise = 0) const {
    flat_table attribute = find(ATTRIBUTES, name);
    if (!attribute) return otherwise;
    return static_cast<int32_t>(flat_number(file, attribute, INTEGER, 4) |
                                flat_number(file, attribute, LONG, 8));
  }

  double real(const char *name) const {
    uint32_t bits = static_cast<uint32_t>(flat_number(file, find(ATTRIBUTES, name), FLOAT, 4));
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
  }

  /* Each is within the range of an int32. */
  std::vector<int64_t> integers(const char *name) const {
    std::vector<int64_t> values = list<int32_t, int64_t>(name, INTEGERS);
    if (values.empty()) values = list<int64_t, int64_t>(name, LONGS);
    for (int64_t &value : values) value = std::clamp<int64_t>(value, INT32_MIN, INT32_MAX);
    return values;
  }

  /* The kind of processor that its kernel is for, which is named as "operator/alias/target/precision/layout".
   */
  int target() const {
    std::istringstream kernel(text("__@kernel_type_attr@__"));
    std::string part;
    for (int read = 0; read < 3; read++) std::getline(kernel, part, '/');
    return part.empty() ? TARGET_ANY : atoi(part.c_str());
  }
};

#endif
