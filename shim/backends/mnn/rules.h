/* What the shapes at an operator must satisfy, where MNN does not check and would read past a tensor's end.
 */
#ifndef TENON_MNN_RULES_H
#define TENON_MNN_RULES_H

#include "api.h"
#include "file.h"

namespace mnn {

inline std::string show(const Dims &dims) {
  std::string text;
  for (int dim : dims) text += (text.empty() ? "" : ", ") + std::to_string(dim);
  return "[" + text + "]";
}

inline Failure out_of_range(const Operator &entry, int index, int lowest, int size) {
  return {TENON_INVALID_ARGUMENT, "The index " + std::to_string(index) + " is out of range: the operator " +
                                      quoted(entry.name) + " takes " + std::to_string(lowest) + " to " +
                                      std::to_string(size - 1)};
}

/* Ends the sentence that an operator's name starts. */
struct Misfit {
  std::string reason;
};

/* Each rule throws a Misfit, or a Failure where the fault is not the caller's. */
class Rules {
  const Api &api;
  const Operator &entry;
  const Table &with;
  const Tensors &inputs, &outputs;

  static void require(bool condition, const char *reason) {
    if (!condition) throw Misfit{reason};
  }

  static void require_count(double got, double wanted, const char *what) {
    if (got != wanted) throw Misfit{"takes " + std::to_string(static_cast<int64_t>(wanted)) + " " + what};
  }

  const Tensor &input(size_t at) const {
    require(at < inputs.size(), "has too few inputs");
    return *inputs[at];
  }

  /* NULL if the input has none. */
  const int32_t *integers(size_t at) const {
    bool has_some =
        at < inputs.size() && inputs[at]->count() > 0 && dtype_of(inputs[at]->type) == TENON_INT32;
    return has_some ? static_cast<const int32_t *>(inputs[at]->data) : nullptr;
  }

  int value(size_t at, int usual) const {
    const int32_t *first = integers(at);
    return first ? *first : usual;
  }

  [[noreturn]] void unsupported(const char *reason) const {
    throw Failure{TENON_UNSUPPORTED, "MNN cannot run the operator " + quoted(entry.name) + ": " + reason};
  }

  bool is_channels_last() const { return input(0).rank == 4 && api.order(inputs[0]) == ORDER_NHWC; }
  int channels() const { return input(0).size(is_channels_last() ? 3 : 1); }

  /* The floats in a field, or else in the first of the separate parts. */
  double weight_count(unsigned field) const {
    std::vector<uint64_t> parts = entry.external_parts();
    return parts.size() > 1 ? parts[1] / sizeof(float) : with.length(field);
  }

  void check_convolution() const {
    enum {
      PAD_X,
      PAD_Y,
      KERNEL_X,
      KERNEL_Y,
      DILATE_X = 6,
      DILATE_Y,
      PAD_MODE,
      GROUPS,
      OUTPUT_COUNT,
      INPUT_COUNT,
      PADS = 14,
      HAS_SHAPE = 16
    };
    enum { WEIGHT = 1, COMPRESSED = 3, PAD_SAME = 2 };
    Table common = with.child(0);
    bool is_transposed = entry.is_any_of({DECONVOLUTION, DEPTHWISE_DECONVOLUTION});
    bool is_given_weights = inputs.size() > 1u + common.byte(HAS_SHAPE);
    double groups = common.integer(GROUPS, 1), filters = common.integer(OUTPUT_COUNT),
           stored = common.integer(INPUT_COUNT);
    double area = static_cast<double>(common.integer(KERNEL_X, 1)) * common.integer(KERNEL_Y, 1);
    if (entry.is_any_of({DEPTHWISE, DEPTHWISE_DECONVOLUTION, DEPTHWISE_INT8})) {
      if (filters) require_count(channels(), filters, "channels");
    } else if (is_given_weights) {
      if (filters && (stored < 0 || common.integer(KERNEL_X, 1) < 1))
        unsupported("the converter did not know its weights' shape");
      if (filters && groups) require_count(input(1).count(), filters * area * channels() / groups, "weights");
      if (input(1).rank == 4 && api.order(inputs[1]) != ORDER_NHWC)
        require_count(channels(), is_transposed ? input(1).size(0) : input(1).size(1) * groups, "channels");
    } else if (double count = with.has(COMPRESSED) ? 0 : weight_count(WEIGHT); count && filters && area) {
      require_count(channels(), count / (filters * area) * groups, "channels");
    } else if (stored && channels() != stored * groups) {
      require_count(channels(), stored, "channels");
    }
    if (is_transposed || is_given_weights || common.byte(PAD_MODE) == PAD_SAME) return;
    Dims pads = common.numbers(PADS);
    for (int axis : {0, 1}) {
      double padding =
          pads.size() >= 4 ? 1.0 * pads[axis] + pads[axis + 2] : 2.0 * common.integer(PAD_Y - axis);
      double reach = (common.integer(KERNEL_Y - axis, 1) - 1.0) * common.integer(DILATE_Y - axis, 1) + 1;
      require(input(0).size(axis + (is_channels_last() ? 1 : 2)) + padding >= reach,
              "has a kernel that is larger than its input");
    }
  }

  void check_layer_norm() const {
    enum { AXES, GAMMA = 2, GROUPS = 4 };
    double count = weight_count(GAMMA), along_axes = 1;
    Dims axes = with.numbers(AXES);
    if (!count || axes.empty() || with.integer(GROUPS, 1) > 1) return;
    for (int axis : axes) along_axes *= input(0).size(axis);
    /* The vendor reads the axes as they are, or as so many last ones, or in NC4HW4 as the channels. */
    if (count == along_axes || (input(0).rank == 4 && count == channels() && input(0).count(2) == 1)) return;
    require_count(input(0).count(std::max(0, input(0).rank - static_cast<int>(axes.size()))), count,
                  "values to normalise");
  }

  void check_split() const {
    enum { AXIS, SIZES, SOURCE };
    if (with.byte(SOURCE) == FROM_CAFFE) return;
    Dims sizes = inputs.size() > 1 ? values(1) : with.numbers(SIZES);
    int length = input(0).size(with.integer(AXIS));
    double total = 0;
    for (int size : sizes) total += size;
    if (sizes.size() > 1 && !std::count(sizes.begin(), sizes.end(), -1))
      require_count(length, total, "items to split");
    if (sizes.empty() && !outputs.empty())
      require(length % outputs.size() == 0, "cannot split its input evenly");
  }

  void check_padding() const {
    enum { MODE_REFLECT = 1, MODE_SYMMETRIC };
    int mode = with.byte(0);
    Dims pads = mode ? values(1) : Dims();
    for (size_t at = 0; at < pads.size(); at++) {
      int size = input(0).size(static_cast<int>(at / 2));
      bool is_enough = mode == MODE_REFLECT     ? size > pads[at]
                       : mode == MODE_SYMMETRIC ? size >= pads[at]
                                                : size > 0;
      require(pads[at] <= 0 || is_enough, "has too little to pad from");
    }
  }

  void check_pool() const {
    enum { IS_GLOBAL = 2, STRIDE_X = 5, STRIDE_Y };
    if (!with.byte(IS_GLOBAL) && (!with.integer(STRIDE_X) || !with.integer(STRIDE_Y)))
      unsupported("the converter gave it no strides");
  }

  void check_reshape() const {
    Dims shape = values(1);
    require(std::count(shape.begin(), shape.end(), -1) < 2, "is given a shape with two open sizes");
  }

  void check_lstm() const {
    if (inputs.size() < 4) return;
    require(input(0).rank == 3, "takes three dimensions");
    require_count(input(0).size(2), input(1).size(2), "features");
    for (size_t at = 4; at < inputs.size() && at < 6; at++)
      require_count(input(at).count(), 1.0 * input(1).size(0) * input(0).size(1) * with.integer(0),
                    "values of state");
  }

  void check_gru() const {
    double units = with.integer(0);
    size_t directions = with.byte(1) ? 2 : 1;
    if (inputs.size() < 6) return;
    require_count(input(0).size(2), input(1).size(0) - units, "features");
    if (inputs.size() > 1 + 5 * directions)
      require_count(inputs.back()->count(), directions * units * input(0).size(1), "values of state");
  }

  void check_elements() const {
    const Tensor &data = input(0), &indices = input(1);
    require(data.rank == indices.rank, "takes indices with as many dimensions as its data");
    for (int axis = 0; axis < data.rank; axis++)
      require(axis == indexed_axis() || indices.size(axis) <= data.size(axis),
              "has more indices than its data has room for");
    if (entry.type == SCATTER_ELEMENTS)
      require(input(2).dims() == indices.dims(), "takes a value for each index");
  }

  void check_scatter() const {
    const Tensor &indices = input(0), &result = *outputs[0];
    int depth = indices.size(-1);
    require(depth > 0 && depth <= result.rank, "takes indices that are no longer than its data's shape");
    require_count(input(1).count(), indices.count() / depth * result.count(depth),
                  "values for these indices");
  }

public:
  Rules(const Api &vendor, const Operator &checked, const Tensors &given, const Tensors &results)
      : api(vendor), entry(checked), with(checked.parameters), inputs(given), outputs(results) {}

  /* The integers in an input, which must be one that the vendor has computed by now. */
  Dims values(size_t at) const {
    const int32_t *first = integers(at);
    if (!first) return {};
    return {first, first + static_cast<size_t>(inputs[at]->count())};
  }

  /* Of an operator that gathers or scatters along one axis. */
  int indexed_axis() const {
    int axis = entry.kind == AXIS_KIND ? with.integer(0) : value(entry.type == SCATTER_ELEMENTS ? 3 : 2, 0);
    return axis < 0 ? axis + input(0).rank : axis;
  }

  /* Before the vendor computes the outputs' shapes. */
  void check_inputs() const {
    if (size_t shape = entry.type == FILL         ? 0
                       : entry.type == SCATTER_ND ? 2
                                                  : 1;
        entry.is_any_of({RESHAPE, BROADCAST, FILL, SCATTER_ND}) && shape < inputs.size())
      require(input(shape).count() <= MOST_AXES + 1, "is given a shape with too many dimensions");
    switch (entry.type) {
      case CONVOLUTION:
      case DEPTHWISE:
      case DECONVOLUTION:
      case DEPTHWISE_DECONVOLUTION:
      case CONVOLUTION_INT8:
      case DEPTHWISE_INT8: return check_convolution();
      case CONVOLUTION_3D:
        if (Table common = with.child(0);
            common.integer(5) && channels() != 1.0 * common.integer(5) * common.integer(9, 1))
          require_count(channels(), common.integer(5), "channels");
        return;
      case SCALE:
        if (weight_count(1)) require_count(channels(), weight_count(1), "channels");
        return;
      case PRELU:
        if (with.integer(0) > 1) require_count(channels(), with.integer(0), "channels");
        return;
      case LAYER_NORM: return check_layer_norm();
      case SPLIT: return check_split();
      case LSTM:
      case RNN: return check_lstm();
      case GRU: return check_gru();
      case GATHER_ELEMENTS:
      case SCATTER_ELEMENTS: return check_elements();
      case ELTWISE:
      case PACK:
        for (const Tensor *other : inputs)
          require(other->rank == input(0).rank ? other->dims() == input(0).dims()
                                               : other->count() == input(0).count(),
                  "takes inputs of one shape");
        return;
      case CONCAT:
        for (const Tensor *other : inputs)
          require(other->rank == input(0).rank || other->rank < 2 || input(0).rank < 2,
                  "takes inputs of one rank");
        return;
      case TOP_K:
        return require(value(1, 0) <= input(0).size(value(2, -1)), "picks more items than there are");
      case GRID_SAMPLE:
        require_count(input(1).size(-1), input(0).rank - 2, "coordinates for each point");
        return require(input(0).size(0) == input(1).size(0), "takes a grid for each item of the batch");
      case ROI_ALIGN:
        require_count(input(1).count(1), inputs.size() == 2 ? 5 : 4, "numbers for each region");
        if (inputs.size() > 2)
          require_count(input(2).count(), input(1).size(0), "indices, one for each region");
        return;
      case DEPTH_TO_SPACE:
        if (int64_t side = with.integer(0))
          require(channels() % (side * side) == 0, "takes channels that fill whole squares");
        return;
      case TILE: return require_count(input(1).count(), input(0).rank, "repeats, one for each axis");
      case PAD: return check_padding();
      case POOL: return check_pool();
      case RESHAPE: return check_reshape();
    }
  }

  void check_outputs() const {
    for (const Tensor *output : outputs) {
      for (int axis = 0; axis < output->rank; axis++)
        require(output->size(axis) >= 0, "would give a negative size");
      require(output->count() <= INT32_MAX, "would give more values than MNN can count");
    }
    double count = outputs.empty() ? 0 : outputs[0]->count();
    if (!count) return;
    if (entry.type == SCATTER_ND) check_scatter();
    if (entry.is_any_of({GATHER, GATHER_V2, GATHER_ND, GATHER_ELEMENTS, POOL, GRID_SAMPLE, ROI_ALIGN,
                         INTERPOLATE, ARG_MAX, ARG_MIN}))
      require(input(0).count(), "cannot make values from an empty tensor");
    /* The vendor broadcasts the last input only if the second needs it too. */
    if (entry.type == SELECT && input(1).count() == count && input(2).count() != count &&
        input(2).count() != 1)
      unsupported("it would not broadcast the values for a false condition; expand them in the model");
  }
};

} // namespace mnn

#endif
