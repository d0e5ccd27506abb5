/* Checks the indices that a model gathers or scatters by. For one that is out of range MNN reads zeros or
   another row, or writes outside the tensor. */
#ifndef TENON_MNN_INDICES_H
#define TENON_MNN_INDICES_H

#include "types.h"
#include "watch.h"

namespace mnn {

class IndexCheck {
  const Watch::Sighting &sighting;

  /* Each index picks along one axis, or a row of them along the first few. */
  Dims indexed_sizes() const {
    const Dims &data = entry.type == SCATTER_ND ? sighting.result : sighting.inputs[0];
    size_t first = sighting.indexed_axis, count = 1;
    if (picks_by_rows(entry)) {
      const Dims &indices = sighting.inputs[operand_of(entry)];
      count = indices.empty() ? 0 : indices.back();
    }
    if (first > data.size() || count > data.size() - first) return {};
    return {data.begin() + first, data.begin() + first + count};
  }

public:
  const Operator &entry;
  /* What holds the indices. */
  const int tensor;
  /* Whether the graph makes negative ones count from the end. */
  const bool wraps;

  IndexCheck(Watch &watch, const Operator &user, int holder, bool is_wrapped)
      : sighting(watch.follow(user)), entry(user), tensor(holder), wraps(is_wrapped) {}

  static bool picks_by_rows(const Operator &entry) { return entry.is_any_of({GATHER_ND, SCATTER_ND}); }
  static size_t operand_of(const Operator &entry) {
    return entry.type == SCATTER_ND ? 0 : entry.type == ROI_ALIGN ? 2 : 1;
  }

  /* The vendor keeps inside its tensors, except for these and for a scatter that combines values. */
  bool guards_memory() const {
    if (entry.type == ROI_ALIGN) return true;
    return entry.is_any_of({SCATTER_ELEMENTS, SCATTER_ND}) && entry.kind == BINARY_KIND &&
           entry.parameters.integer(0) >= 0;
  }

  void check(const tenon_value &value) const {
    if (sighting.inputs.size() != entry.inputs.size()) return;
    const Dims sizes = indexed_sizes();
    const int32_t *indices = static_cast<const int32_t *>(value.data);
    for (size_t at = 0, axis = 0; !sizes.empty() && at < value.size / sizeof *indices; at++) {
      int size = sizes[axis], lowest = wraps ? -size : 0;
      if (++axis == sizes.size()) axis = 0;
      if (indices[at] < lowest || indices[at] >= size) throw out_of_range(entry, indices[at], lowest, size);
    }
  }
};

class IndexFinder {
  enum { ADD = 0, MOD = 19 };

  const MnnFile &file;
  const TensorTypes &types;

  const Operator *binary_maker(int tensor, int operation) const {
    const Operator *maker = file.makers[tensor];
    bool is_it = maker && maker->type == BINARY && maker->inputs.size() == 2 &&
                 maker->parameters.integer(0) == operation;
    return is_it ? maker : nullptr;
  }

  /* The converter writes ONNX's index i as (i + n) % n, which hides that it is out of range. Gives the sum,
   * if so. */
  const Operator *wrapping_sum(int tensor) const {
    const Operator *mod = file.source == FROM_ONNX ? binary_maker(tensor, MOD) : nullptr;
    const Operator *sum = mod ? binary_maker(mod->inputs[0], ADD) : nullptr;
    return sum && sum->inputs[1] == mod->inputs[1] ? sum : nullptr;
  }

  /* The input whose values are all those of `tensor`, or else `tensor`. */
  int origin(int tensor, bool must_keep_order) const {
    int at = tensor;
    for (size_t steps = file.makers.size(); steps > 0 && file.makers[at] && types[at].dtype == TENON_INT32;
         steps--) {
      const Operator &maker = *file.makers[at];
      if (maker.type == INPUT) return at;
      bool is_copy = maker.is_any_of({RESHAPE, FLATTEN, SQUEEZE, UNSQUEEZE, EXPAND_DIMS, IDENTITY}) ||
                     (!must_keep_order && maker.is_any_of({CONVERT, TRANSPOSE, PERMUTE, TILE, BROADCAST}));
      bool is_widening =
          maker.type == CAST && !strncmp(stored_type(maker.parameters.integer(1)).name, "int", 3);
      if ((!is_copy && !is_widening) || maker.inputs.empty() || maker.outputs.size() != 1) break;
      at = maker.inputs[0];
    }
    return tensor;
  }

  /* By tensor, whether an integer input has a say in its values. */
  std::vector<bool> find_callers_integers() const {
    std::vector<bool> marks(types.size());
    for (const Operator &entry : file.main.operators) {
      bool is_marked = entry.type == INPUT;
      for (int tensor : entry.inputs) is_marked = is_marked || marks[tensor];
      if (entry.is_any_of({SHAPE, SIZE, RANK, WHERE, SUPPRESSION})) continue;
      for (int tensor : entry.outputs) marks[tensor] = is_marked && types[tensor].dtype != TENON_FLOAT32;
    }
    return marks;
  }

public:
  IndexFinder(const MnnFile &stored, const TensorTypes &found) : file(stored), types(found) {}

  /* The converter's own gathers may count on zeros, so only indices that the author or the caller chose are
   * checked. */
  std::vector<IndexCheck> find(Watch &watch) const {
    std::vector<IndexCheck> checks;
    std::vector<bool> is_callers = find_callers_integers();
    for (const Operator &entry : file.main.operators) {
      if (!entry.is_any_of(
              {GATHER, GATHER_V2, GATHER_ND, GATHER_ELEMENTS, SCATTER_ELEMENTS, SCATTER_ND, ROI_ALIGN}))
        continue;
      /* With batch axes, the converter has mixed offsets into the indices. */
      if (entry.inputs.size() < 2 || entry.inputs.size() <= IndexCheck::operand_of(entry) ||
          entry.outputs.empty() || (entry.type == GATHER_ND && entry.kind == AXIS_KIND))
        continue;
      int used = entry.inputs[IndexCheck::operand_of(entry)];
      const Operator *sum = wrapping_sum(used);
      if (sum && file.is_early[sum->outputs[0]]) {
        watch.check_early_indices(*sum, entry);
        continue;
      }
      int tensor = origin(sum ? sum->inputs[0] : used, IndexCheck::picks_by_rows(entry));
      const Operator *maker = file.makers[tensor];
      if (!maker || maker->is_constant() || types[tensor].dtype != TENON_INT32) continue;
      if (sum || is_callers[tensor] || entry.is_any_of({GATHER_ELEMENTS, SCATTER_ELEMENTS}))
        checks.emplace_back(watch, entry, tensor, sum != nullptr);
    }
    return checks;
  }
};

} // namespace mnn

#endif
