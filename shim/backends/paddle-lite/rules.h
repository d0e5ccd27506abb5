/* The shapes that Paddle Lite's common operators take and give. The vendor checks few of them: it aborts,
   or reads past its tensors and answers. */
#ifndef TENON_PADDLE_LITE_RULES_H
#define TENON_PADDLE_LITE_RULES_H

#include <cmath>
#include <numeric>

#include "step.h"

namespace lite_rules {

inline void same(LiteStep &step) {
  const char *input = step.has("X") ? "X" : "Input";
  step.give(step.shape(input), step.op.outputs("Y").empty() ? "Out" : "Y");
}

inline void copy(LiteStep &step) {
  const LiteTensor &input = step.tensor(step.has("X") ? "X" : "Input");
  step.give(input.dims.value(), "Out", input.values);
}

inline void scale(LiteStep &step) {
  LiteTensor x = step.tensor("X");
  double factor = step.op.real("scale"), bias = step.op.real("bias");
  if (step.has("ScaleTensor") || !step.op.text("activation_type").empty() || factor != std::trunc(factor) ||
      bias != std::trunc(bias))
    x.values.reset();
  bool is_after = step.op.flag("bias_after_scale");
  if (x.values)
    for (int64_t &value : *x.values)
      value = whole(is_after ? static_cast<double>(value) * factor + bias
                             : (static_cast<double>(value) + bias) * factor);
  step.give(x.dims.value(), "Out", x.values);
}

inline void normalize_channels(LiteStep &step) {
  Dims x = step.shape("X");
  step.require(step.op.text("data_layout") == "NHWC" || !step.has("Scale") ||
               x.at(1) == count_of(step.shape("Scale")));
  same(step);
}

inline void normalize_layer(LiteStep &step) {
  Dims x = step.shape("X");
  size_t first = axis_in(x, step.op.integer("begin_norm_axis"));
  step.require(!step.has("Scale") || count_of(x, first) == count_of(step.shape("Scale")));
  same(step);
}

inline Values arithmetic(const std::string &type, const Values &x, const Values &y) {
  if (!x || !y || x->size() != 1 || y->size() != 1) return {};
  int64_t a = x->at(0), b = y->at(0);
  if (type == "elementwise_add") return Dims{a + b};
  if (type == "elementwise_sub") return Dims{a - b};
  if (type == "elementwise_mul") return Dims{a * b};
  if (type == "elementwise_floordiv" && a >= 0 && b > 0) return Dims{a / b};
  return {};
}

inline void broadcast(LiteStep &step) {
  Dims wide = step.shape("X"), narrow = step.shape("Y");
  step.require(count_of(wide) > 0 && count_of(narrow) > 0);
  if (wide.size() < narrow.size()) std::swap(wide, narrow);
  int64_t axis = step.op.integer("axis", -1);
  size_t first =
      axis < 0 || wide.size() == narrow.size() ? wide.size() - narrow.size() : static_cast<size_t>(axis);
  for (size_t i = 0; i < narrow.size(); i++) {
    if (narrow[i] == 1) continue;
    int64_t &size = wide.at(first + i);
    step.require(size == 1 || size == narrow[i]);
    size = narrow[i];
  }
  step.give(wide, "Out", arithmetic(step.op.type(), step.tensor("X").values, step.tensor("Y").values));
}

inline void compare(LiteStep &step) {
  if (step.has_faults && step.shape("X").empty() != step.shape("Y").empty())
    step.refuse(TENON_UNSUPPORTED, "cannot broadcast a scalar in");
  broadcast(step);
}

/* The padding of both ends of a spatial axis together. */
inline int64_t padding_of(const LiteOperator &op, size_t axis, int64_t size, int64_t window) {
  Dims pads = op.integers("paddings"), strides = op.integers("strides");
  std::string algorithm = op.text("padding_algorithm");
  if (algorithm == "VALID") return 0;
  if (algorithm == "SAME")
    return std::max<int64_t>(divide(size - 1, strides.at(axis)) * strides[axis] + window - size, 0);
  return pads.size() == strides.size() ? 2 * pads.at(axis) : pads.at(2 * axis) + pads.at(2 * axis + 1);
}

inline int64_t reach_of(const LiteOperator &op, size_t axis, int64_t window) {
  return op.text("padding_algorithm") == "SAME" ? window
                                                : op.integers("dilations").at(axis) * (window - 1) + 1;
}

inline void convolve(LiteStep &step) {
  Dims x = step.shape("Input"), filter = step.shape("Filter"), strides = step.op.integers("strides");
  step.require(count_of(x) > 0 && x.size() == filter.size() &&
               x.at(1) == filter.at(1) * step.op.integer("groups"));
  x[1] = filter[0];
  for (size_t axis = 0; axis + 2 < x.size(); axis++) {
    int64_t &size = x[axis + 2], window = filter[axis + 2];
    int64_t travel = size + padding_of(step.op, axis, size, window) - reach_of(step.op, axis, window);
    /* As in Paddle, the division rounds towards zero. */
    size = divide(travel, strides.at(axis)) + 1;
    step.require(size > 0);
  }
  step.give(x, "Output");
}

inline void convolve_transposed(LiteStep &step) {
  Dims x = step.shape("Input"), filter = step.shape("Filter"), strides = step.op.integers("strides");
  Dims fixed = step.op.integers("output_size"), extra = step.op.integers("output_padding");
  step.require(x.size() == filter.size() && x.at(1) == filter.at(0));
  x[1] = filter[1] * step.op.integer("groups");
  for (size_t axis = 0; axis + 2 < x.size(); axis++) {
    int64_t &size = x[axis + 2], window = filter[axis + 2];
    size = (size - 1) * strides.at(axis) - padding_of(step.op, axis, size, window) +
           reach_of(step.op, axis, window);
    if (!fixed.empty()) {
      step.require(fixed.at(axis) >= size && fixed[axis] - strides[axis] < size);
      size = fixed[axis];
    } else if (!extra.empty()) {
      size += extra.at(axis);
    }
    step.require(size > 0);
  }
  step.give(x, "Output");
}

inline void pool(LiteStep &step) {
  Dims x = step.shape("X"), windows = step.op.integers("ksize"), strides = step.op.integers("strides");
  step.require(x.size() == 4);
  for (size_t axis = 0; axis < 2; axis++) {
    int64_t &size = x[axis + 2];
    if (step.op.flag("global_pooling")) {
      size = 1;
    } else if (step.op.flag("adaptive")) {
      size = windows.at(axis);
    } else {
      int64_t travel = size + padding_of(step.op, axis, size, windows.at(axis)) - windows.at(axis);
      size = divide(travel + (step.op.flag("ceil_mode") ? strides.at(axis) - 1 : 0), strides.at(axis)) + 1;
    }
    step.require(size > 0);
  }
  step.give(x);
}

inline void interpolate(LiteStep &step) {
  Dims x = step.shape("X"), size = step.list({"SizeTensor", "OutSize"}, "");
  step.require(x.size() == 4);
  if (size.empty()) {
    /* The first version of these operators has one factor, and its kernels differ in what they put first. */
    std::vector<double> factors = step.op.floats("scale");
    double single = step.op.real("scale");
    size = {step.op.integer("out_h"), step.op.integer("out_w")};
    if (single > 0) factors = {single, single};
    if (step.has("Scale") || (!factors.empty() && size[0] > 0)) return;
    for (size_t axis = 0; axis < 2 && !factors.empty(); axis++)
      size[axis] = whole(static_cast<float>(x[axis + 2]) * static_cast<float>(factors.at(axis)));
  }
  step.require(size.at(0) > 0 && size.at(1) > 0);
  step.give({x[0], x[1], size[0], size[1]});
}

inline void connect_fully(LiteStep &step) {
  Dims x = step.shape("Input"), weights = step.shape("W");
  int64_t padding = step.op.flag("padding_weights") ? 4 : 0;
  bool takes_last_axis = step.op.text("op_type").rfind("matmul", 0) == 0;
  size_t kept = axis_in(x, takes_last_axis ? -1 : step.op.integer("in_num_col_dims"));
  step.require(count_of(x, kept) == weights.at(0) - padding);
  x.resize(kept);
  x.push_back(weights.at(1) - padding);
  step.give(x);
}

inline void multiply_flattened(LiteStep &step) {
  Dims x = step.shape("X"), y = step.shape("Y");
  size_t kept = axis_in(x, step.op.integer("x_num_col_dims")),
         summed = axis_in(y, step.op.integer("y_num_col_dims"));
  step.require(count_of(x, kept) == count_of(y, 0, summed));
  x.resize(kept);
  x.insert(x.end(), y.begin() + static_cast<ptrdiff_t>(summed), y.end());
  step.give(x);
}

inline void multiply_matrices(LiteStep &step) {
  Dims x = step.shape("X"), y = step.shape("Y");
  if (x.size() < 2 || y.size() < 2) return;
  if (step.op.flag("transpose_X") || step.op.flag("trans_x")) std::swap(x.end()[-1], x.end()[-2]);
  if (step.op.flag("transpose_Y") || step.op.flag("trans_y")) std::swap(y.end()[-1], y.end()[-2]);
  step.require(x.end()[-1] == y.end()[-2]);
  for (size_t back = 3; back <= std::min(x.size(), y.size()); back++) {
    int64_t left = x[x.size() - back], right = y[y.size() - back];
    step.require(left == right || left == 1 || right == 1);
  }
  if (x.size() > 2 && y.size() > 2 && step.has_faults &&
      count_of(x, 0, x.size() - 2) != count_of(y, 0, y.size() - 2))
    step.refuse(TENON_UNSUPPORTED, "cannot broadcast");
  Dims result = x.size() >= y.size() ? x : y;
  result.end()[-2] = x.end()[-2];
  result.end()[-1] = y.end()[-1];
  step.give(result);
}

inline void concatenate(LiteStep &step) {
  std::vector<const LiteTensor *> parts = step.tensors("X");
  Dims result = parts.at(0)->dims.value();
  if (step.has("AxisTensor")) return;
  size_t axis = axis_in(result, step.op.integer("axis"));
  int64_t total = 0;
  Values values = Dims{};
  for (const LiteTensor *part : parts) {
    total += result[axis] = part->dims.value().at(axis);
    step.require(part->dims == result);
    if (!part->values || result.size() != 1) values.reset();
    if (values) values->insert(values->end(), part->values->begin(), part->values->end());
  }
  result[axis] = total;
  step.give(result, "Out", values);
}

inline void stack(LiteStep &step) {
  std::vector<const LiteTensor *> parts = step.tensors("X");
  Dims result = parts.at(0)->dims.value();
  for (const LiteTensor *part : parts) step.require(part->dims.value() == result);
  insert_axis(result, step.op.integer("axis"), static_cast<int64_t>(parts.size()));
  step.give(result, "Y");
}

inline void split(LiteStep &step) {
  Dims x = step.shape("X"), sizes = step.list({"SectionsTensorList"}, "sections");
  if (step.has("AxisTensor")) return;
  size_t axis = axis_in(x, step.op.integer("axis")), count = step.op.outputs("Out").size();
  if (step.op.integer("num") > 0) sizes.assign(count, divide(x[axis], static_cast<int64_t>(count)));
  int64_t rest = x[axis] - std::accumulate(sizes.begin(), sizes.end(), int64_t{0});
  if (auto open = std::find(sizes.begin(), sizes.end(), -1); open != sizes.end())
    step.require((*open = rest - 1) >= 0);
  else
    step.require(rest == 0);
  for (size_t i = 0; i < count; i++) {
    x[axis] = sizes.at(i);
    step.give(x, "Out", {}, i);
  }
}

inline void reshape(LiteStep &step) {
  Dims x = step.shape("X"), result = step.list({"ShapeTensor", "Shape"}, "shape");
  if (result.empty()) return;
  for (size_t axis = 0; axis < result.size(); axis++)
    if (result[axis] == 0) result[axis] = x.at(axis);
  if (auto open = std::find(result.begin(), result.end(), -1); open != result.end()) {
    *open = 1;
    step.require(count_of(result) > 0 && count_of(x) > 0);
    *open = divide(count_of(x), count_of(result));
  }
  step.require(count_of(result) == count_of(x));
  step.give(result, "Out", step.tensor("X").values);
}

inline void flatten_range(LiteStep &step) {
  Dims x = step.shape("X"), result;
  size_t first = axis_in(x, step.op.integer("start_axis")), last = axis_in(x, step.op.integer("stop_axis"));
  for (size_t axis = 0; axis < x.size(); axis++)
    if (axis <= first || axis > last)
      result.push_back(axis == first ? count_of(x, first, last + 1) : x[axis]);
  step.give(result);
}

inline void flatten(LiteStep &step) {
  Dims x = step.shape("X");
  size_t axis = axis_in(x, step.op.integer("axis"));
  step.give({count_of(x, 0, axis), count_of(x, axis)});
}

inline void squeeze(LiteStep &step) {
  Dims x = step.shape("X"), axes = step.op.integers("axes");
  for (int64_t axis : axes) step.require(x[axis_in(x, axis)] == 1);
  if (!axes.empty()) step.give(without_axes(x, axes), "Out", step.tensor("X").values);
}

inline void unsqueeze(LiteStep &step) {
  Dims x = step.shape("X");
  for (int64_t axis : step.list({"AxesTensorList", "AxesTensor"}, "axes")) insert_axis(x, axis, 1);
  step.give(x, "Out", step.tensor("X").values);
}

inline void transpose(LiteStep &step) {
  Dims x = step.shape("X"), order = step.op.integers("axis");
  step.require(order.size() == x.size());
  for (int64_t &axis : order) axis = x[axis_in(x, axis)];
  step.give(order);
}

inline void slice(LiteStep &step) {
  Dims x = step.shape("Input"), axes = step.op.integers("axes");
  Dims starts = step.list({"StartsTensor", "StartsTensorList"}, "starts"),
       ends = step.list({"EndsTensor", "EndsTensorList"}, "ends");
  Values values = x.size() == 1 ? step.tensor("Input").values : Values{};
  for (size_t i = 0; i < axes.size(); i++) {
    int64_t &size = x[axis_in(x, axes[i])];
    auto within = [&](int64_t at) { return std::clamp<int64_t>(at < 0 ? at + size : at, 0, size); };
    int64_t start = within(starts.at(i)), end = std::max(start, within(ends.at(i)));
    if (values) values = Dims(values->begin() + start, values->begin() + end);
    size = end - start;
  }
  Dims dropped = step.op.integers("decrease_axis");
  for (int64_t axis : dropped) step.require(x[axis_in(x, axis)] == 1);
  step.give(without_axes(x, dropped), "Out", values);
}

inline void reduce(LiteStep &step) {
  Dims x = step.shape("X"), axes = step.op.integers("dim");
  if (step.op.flag("reduce_all") || axes.empty()) {
    axes.resize(x.size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  /* The x86 kernel has no code for these, and leaves its output as it was. */
  if (x.size() > 4 && axes.size() < x.size() && step.has_faults)
    step.refuse(TENON_UNSUPPORTED, "takes at most 4 dimensions, unlike");
  for (int64_t axis : axes) x[axis_in(x, axis)] = 1;
  step.give(step.op.flag("keep_dim") ? x : without_axes(x, axes));
}

inline void pad(LiteStep &step) {
  Dims x = step.shape("X"), pads = step.list({"Paddings"}, "paddings");
  if (step.op.text("data_format").rfind("NC", 0) != 0) return;
  /* pad2d lists the height first, and pad3d the width. */
  for (size_t i = 0; i < pads.size(); i++) x.at(pads.size() == 4 ? 2 + i / 2 : 4 - i / 2) += pads[i];
  step.give(x);
}

inline void look_up(LiteStep &step) {
  Dims ids = step.shape("Ids");
  if (step.op.type() == "lookup_table") ids.resize(axis_in(ids, -1));
  ids.push_back(step.shape("W").at(1));
  step.give(ids);
}

inline void tell_shape(LiteStep &step) {
  Dims input = step.shape("Input");
  step.give({static_cast<int64_t>(input.size())}, "Out", input);
}

inline void fill(LiteStep &step) {
  enum { INT32 = 2, INT64 };
  Dims dims = step.list({"ShapeTensor", "ShapeTensorList"}, "shape");
  int64_t type = step.op.integer("dtype");
  double value = step.op.real("value");
  /* A float holds a whole number exactly up to 2 ** 24. */
  bool is_size = (type == INT32 || type == INT64) && count_of(dims) == 1 && !step.has("ValueTensor") &&
                 std::abs(value) < 1 << 24;
  step.give(dims.empty() ? Dims{1} : dims, "Out", is_size ? Dims{whole(value)} : Values{});
}

using Rule = void (*)(LiteStep &);

/* Null for an operator that has none. */
inline Rule rule_for(const std::string &type) {
  static const std::map<std::string, Rule> rules = [] {
    const std::pair<Rule, const char *> groups[] = {
        {same,
         "abs clip cos dropout elu erf exp fill_any_like fill_zeros_like floor gelu hard_sigmoid hard_swish "
         "leaky_relu log log_softmax logical_not mish pow prelu reciprocal relu relu6 relu_clipped round "
         "rsqrt "
         "shuffle_channel sigmoid silu sin softmax softplus softsign sqrt square swish tanh "
         "thresholded_relu"},
        {copy, "assign calib calib_once cast io_copy io_copy_once share_data"},
        {scale, "scale"},
        {normalize_channels, "batch_norm group_norm instance_norm sync_batch_norm"},
        {normalize_layer, "layer_norm"},
        {compare, "equal greater_equal greater_than less_equal less_than not_equal"},
        {convolve, "conv2d depthwise_conv2d"},
        {convolve_transposed, "conv2d_transpose"},
        {pool, "pool2d"},
        {interpolate, "bilinear_interp bilinear_interp_v2 nearest_interp nearest_interp_v2"},
        {connect_fully, "fc"},
        {multiply_flattened, "mul"},
        {multiply_matrices, "matmul matmul_v2"},
        {concatenate, "concat"},
        {stack, "stack"},
        {split, "split"},
        {reshape, "reshape reshape2"},
        {flatten_range, "flatten_contiguous_range"},
        {flatten, "flatten flatten2"},
        {squeeze, "squeeze squeeze2"},
        {unsqueeze, "unsqueeze unsqueeze2"},
        {transpose, "transpose transpose2"},
        {slice, "slice"},
        {reduce, "reduce_all reduce_any reduce_max reduce_mean reduce_min reduce_prod reduce_sum"},
        {pad, "pad2d pad3d"},
        {look_up, "lookup_table lookup_table_v2"},
        {tell_shape, "shape"},
        {fill, "fill_constant"}};
    std::map<std::string, Rule> made;
    for (const auto &[rule, types] : groups) {
      std::istringstream words(types);
      for (std::string word; words >> word;) made[word] = rule;
    }
    return made;
  }();
  if (type.rfind("elementwise_", 0) == 0 || type.rfind("fusion_elementwise_", 0) == 0) return broadcast;
  auto found = rules.find(type);
  return found == rules.end() ? nullptr : found->second;
}

} // namespace lite_rules

#endif
