/* Follows a set of input shapes through a .nb file's program, before Paddle Lite is given them.

   On x86, the vendor generates code for a convolution at the height and width that first reach it, and runs
   that code at every later size. So this also tells which runs may share a predictor. */
#ifndef TENON_PADDLE_LITE_SHAPES_H
#define TENON_PADDLE_LITE_SHAPES_H

#include "rules.h"

class LiteShapes {
  /* The variables whose shapes, and whose values, depend on more than the inputs' shapes. */
  std::set<std::string> loose_shapes, loose_values;
  LiteTensors known;
  Dims input_sizes;
  bool has_faults;

  void follow_looseness(const LiteOperator &op, const std::string &type) {
    bool is_shape_loose = false, are_values_loose = mentions(type, {"random", "sampling"});
    bool sizes_by_values =
        type == "range" || mentions(type, {"nms", "where_index", "unique", "proposals", "linspace", "while",
                                           "conditional", "select_input", "sequence_mask"});
    op.each_input([&](const char *role, const char *name) {
      is_shape_loose |= loose_shapes.count(name) > 0;
      if (!loose_values.count(name)) return;
      are_values_loose = true;
      is_shape_loose |= sizes_by_values ||
                        mentions(role, {"Tensor", "tensor", "Shape", "Size", "Paddings", "Times", "K"}) ||
                        (mentions(type, {"interp"}) && mentions(role, {"Scale"}));
    });
    if (type == "shape") are_values_loose = is_shape_loose;
    op.each_output([&](const char *, const char *name) {
      if (is_shape_loose) loose_shapes.insert(name);
      if (is_shape_loose || are_values_loose) loose_values.insert(name);
    });
  }

  void follow_shapes(const LiteOperator &op, const std::string &type) {
    LiteStep step(op, known, has_faults);
    try {
      if (lite_rules::Rule rule = lite_rules::rule_for(type)) rule(step);
    } catch (const std::bad_optional_access &) {
    } catch (const std::out_of_range &) {
    }
    op.each_output([&](const char *, const char *name) { known[name] = step.results[name]; });
  }

  void note_convolution(const LiteFile &file, const std::string &input, bool is_followed) {
    auto declared = file.variables.find(input);
    const Values &dims = known[input].dims;
    if (is_followed && dims && dims->size() == 4)
      key.insert(key.end(), dims->begin() + 2, dims->end());
    else if (!loose_shapes.count(input))
      key.insert(key.end(), input_sizes.begin(), input_sizes.end());
    else if (declared == file.variables.end() || declared->second.dims.size() != 4 ||
             declared->second.dims[2] < 1 || declared->second.dims[3] < 1)
      is_unforeseeable = true;
  }

public:
  /* Runs with equal keys may share a predictor, unless the sizes depend on the inputs' values. */
  Dims key;
  bool is_unforeseeable = false;

  /* The vendor generates code only for a wide filter, and never for a depthwise one. */
  static bool is_tied_to_size(const LiteFile &file, const LiteOperator &op) {
    std::string type = op.type();
    if ((type != "conv2d" && type != "depthwise_conv2d") || op.target() != TARGET_X86 ||
        op.integer("groups") != 1)
      return false;
    std::vector<const char *> filter = op.inputs("Filter");
    auto found = filter.empty() ? file.weights.end() : file.weights.find(filter[0]);
    return found == file.weights.end() || !found->second.dims || found->second.dims->size() != 4 ||
           found->second.dims->at(2) > 1;
  }

  /* Throws if an operator cannot take the shapes that would reach it. */
  LiteShapes(const LiteFile &file, const std::vector<Dims> &shapes, bool is_faulty)
      : known(file.weights), has_faults(is_faulty) {
    for (size_t i = 0; i < shapes.size(); i++) {
      known[file.inputs[i]] = LiteTensor::of(shapes[i], {});
      loose_values.insert(file.inputs[i]);
      input_sizes.insert(input_sizes.end(), shapes[i].begin(), shapes[i].end());
      input_sizes.push_back(-1);
    }
    for (const std::string &name : file.state) {
      known.erase(name);
      loose_values.insert(name);
      loose_shapes.insert(name);
    }
    file.each_operator([&](const LiteOperator &op, bool is_main) {
      std::string type = op.type();
      if (is_tied_to_size(file, op))
        for (const char *input : op.inputs("Input")) note_convolution(file, input, is_main);
      if (!is_main || type == "feed") return;
      follow_looseness(op, type);
      follow_shapes(op, type);
    });
  }
};

#endif
