/* Sees the shapes at each operator as MNN computes them, in every subgraph and before anything runs on them.
   MNN has a table of the objects that compute shapes, and each is replaced by one that calls the original.
   They add nothing on a thread that is not in one of our calls, and a run at the same shapes does not reach
   them. */
#ifndef TENON_MNN_WATCH_H
#define TENON_MNN_WATCH_H

#include <optional>

#include "rules.h"

namespace mnn {

class Watch {
public:
  /* The shapes at an operator of the main graph, as they last were. */
  struct Sighting {
    const Operator *entry;
    std::vector<Dims> inputs = {};
    int indexed_axis = 0;
    Dims result = {};
  };

private:
  struct Wrapper : Sizer {
    const Sizer *original; /* NULL where outputs are like the inputs */
    /* A copy, since the wrapper outlives a runtime that fails to open. */
    std::shared_ptr<const Api> api;
  };

  /* The vendor's suppression is not among the operators that have shapes computed, so its inputs are
   * followed. */
  struct Suppression {
    const Operator *entry;
    std::optional<Dims> operands[2] = {};
    bool is_current[2] = {};
  };

  static inline thread_local Watch *current = nullptr;

  const MnnFile &file;
  std::map<int, Sighting> sightings;             /* by the first output */
  std::map<int, const Operator *> early_indices; /* by the output of the sum that starts their wrapping */
  std::vector<Suppression> suppressions;
  std::optional<Failure> refusal;
  bool is_out_of_memory = false, is_plugin_missing = false;
  /* The last operator that gave an empty tensor. The vendor cannot always find room for one. */
  std::optional<Failure> emptiness;

  static bool compute_plainly(const Wrapper &self, const uint8_t *address, const Tensors &inputs,
                              const Tensors &outputs) {
    if (self.original) return self.original->methods->compute(self.original, address, inputs, outputs);
    if (inputs.empty() || (outputs.size() != 1 && outputs.size() != inputs.size())) return false;
    for (size_t at = 0; at < outputs.size() && inputs[0] != outputs[0]; at++) {
      self.api->copy_shape(inputs[at], outputs[at], true, false);
      outputs[at]->type = inputs[at]->type;
    }
    return true;
  }

  static bool compute(const Sizer *sizer, const uint8_t *address, const Tensors &inputs,
                      const Tensors &outputs) noexcept {
    const Wrapper &self = *static_cast<const Wrapper *>(sizer);
    if (!current) return compute_plainly(self, address, inputs, outputs);
    try {
      return current->compute_checked(self, address, inputs, outputs);
    } catch (const std::bad_alloc &) {
      current->is_out_of_memory = true;
      return false;
    }
  }

  static float count_flops(const Sizer *sizer, const uint8_t *address, const Tensors &inputs,
                           const Tensors &outputs) {
    const Sizer *original = static_cast<const Wrapper *>(sizer)->original;
    if (original) return original->methods->count_flops(original, address, inputs, outputs);
    return outputs.empty() ? 0 : static_cast<float>(outputs[0]->count() / (1 << 20));
  }

  bool compute_checked(const Wrapper &self, const uint8_t *address, const Tensors &inputs,
                       const Tensors &outputs) {
    /* The operator is in a copy that the vendor has verified, whose ends are unknown. */
    constexpr uintptr_t REACH = INT32_MAX;
    uintptr_t place = reinterpret_cast<uintptr_t>(address), before = std::min(place - 1, REACH);
    flat around = flat_over(reinterpret_cast<const void *>(place - before), before + REACH);
    Operator entry({&around, before});
    try {
      Rules rules(*self.api, entry, inputs, outputs);
      rules.check_inputs();
      if (!compute_plainly(self, address, inputs, outputs)) throw Misfit{""};
      rules.check_outputs();
      note(entry, rules, inputs, outputs);
      return true;
    } catch (const Misfit &misfit) {
      refuse(entry, inputs, misfit.reason);
    } catch (const Failure &failure) {
      refusal = failure;
    }
    return false;
  }

  void refuse(const Operator &entry, const Tensors &inputs, const std::string &reason) {
    if (entry.type == PLUGIN) {
      is_plugin_missing = true;
      refusal = {TENON_UNSUPPORTED, "MNN cannot run the plugin operator " + quoted(entry.parameters.text(0))};
      return;
    }
    constexpr size_t MOST_SHOWN = 3;
    std::string shapes;
    for (size_t at = 0; at < inputs.size() && at < MOST_SHOWN; at++)
      shapes += (at ? " and " : "") + show(inputs[at]->dims());
    refusal = misfit_at(entry, (reason.empty() ? "refuses " : reason + ", and got ") + shapes);
  }

  /* Whether a reshape takes its first size from some tensor's shape. A 1 there is then no fixed batch. */
  bool measures_first_size(const Operator &reshape) const {
    const Operator *maker = reshape.inputs.size() > 1 ? file.makers[reshape.inputs[1]] : nullptr;
    for (size_t steps = file.makers.size(); steps > 0 && maker && !maker->inputs.empty(); steps--) {
      if (maker->type == SHAPE) return true;
      maker = file.makers[maker->inputs[0]];
    }
    return false;
  }

  void note(const Operator &entry, const Rules &rules, const Tensors &inputs, const Tensors &outputs) {
    if (inputs.empty() || outputs.empty() || entry.outputs.size() != outputs.size()) return;
    const Tensor &from = *inputs[0], &to = *outputs[0];
    size_t first = entry.outputs[0];
    const Operator *maker = first < file.makers.size() ? file.makers[first] : nullptr;
    bool is_stored = maker && maker->type == entry.type && maker->name == entry.name;
    bool adds_axis = to.rank > from.rank && to.size(1) == from.size(0) && to.size(2) == from.size(1);
    if (entry.type == RESHAPE && from.rank > 2 && from.size(0) > 1 && to.rank > 1 && to.size(0) == 1 &&
        !adds_axis && !(is_stored && measures_first_size(*maker)))
      fold = {entry.name, from.size(0)};
    if (!to.count())
      emptiness =
          misfit_at(entry, "gives an empty tensor, " + show(to.dims()) + ", which MNN cannot go on with");
    if (!is_stored) return;
    for (size_t at = 0; at < outputs.size() && !suppressions.empty(); at++)
      see(entry.outputs[at], outputs[at]->dims());
    if (to.count()) check_early_values(entry, *maker, rules);
    auto found = sightings.find(entry.outputs[0]);
    if (found == sightings.end()) return;
    found->second = {
        maker, {}, entry.is_any_of({GATHER_ND, SCATTER_ND, ROI_ALIGN}) ? 0 : rules.indexed_axis(), to.dims()};
    for (const Tensor *input : inputs) found->second.inputs.push_back(input->dims());
  }

  /* Some values are known along with the shapes, so they need no check at each run. */
  void check_early_values(const Operator &entry, const Operator &stored, const Rules &rules) const {
    if (entry.type != BINARY || stored.inputs.size() != 2 || !file.is_early[stored.inputs[1]]) return;
    auto user = early_indices.find(stored.outputs[0]);
    if (user == early_indices.end() && !entry.is_division()) return;
    Dims sizes = rules.values(1);
    if (entry.is_division() && std::count(sizes.begin(), sizes.end(), 0)) throw Misfit{"would divide by 0"};
    if (user == early_indices.end() || sizes.empty()) return;
    size_t at = 0;
    for (int index : rules.values(0))
      if (int size = sizes[at++ % sizes.size()]; index < -size || index >= size)
        throw out_of_range(*user->second, index, -size, size);
  }

  static void check(const Suppression &suppression) {
    if (!suppression.operands[0] || !suppression.operands[1]) return;
    const Dims &boxes = *suppression.operands[0], &scores = *suppression.operands[1];
    /* TensorFlow's form has one image and one class, and ONNX's an axis for each. */
    if (scores.size() == 1 && boxes == Dims{scores[0], 4}) return;
    if (scores.size() == 3 && boxes == Dims{scores[0], scores[2], 4}) return;
    throw misfit_at(*suppression.entry, "takes a score for each box of 4 numbers, and got " + show(boxes) +
                                            " and " + show(scores));
  }

public:
  /* The last reshape that made one item of several. */
  struct {
    std::string name;
    int items = 0;
  } fold;

  explicit Watch(const MnnFile &stored) : file(stored) {
    for (const Operator &entry : file.main.operators)
      if (entry.type == SUPPRESSION && entry.inputs.size() > 1) suppressions.push_back({&entry});
  }

  /* Once for each library. The wrappers stay for good. */
  static void install(const Api &api) {
    static constexpr Sizer::Methods METHODS = {[](const Sizer *) {}, [](const Sizer *) {}, compute,
                                               count_flops};
    if (!api.creator_for || !api.sizers || !api.sizer_for || !api.set_sizer || !api.copy_shape) return;
    /* This makes the vendor fill its table. */
    api.creator_for(FORWARD_CPU);
    void *table = api.sizers();
    auto kept = std::make_shared<const Api>(api);
    for (int type = 0; table && type <= LAST_TYPE; type++) {
      const Sizer *original = api.sizer_for(table, type);
      if (type == WHILE || type == IF || (original && original->methods == &METHODS)) continue;
      api.set_sizer(table,
                    new Wrapper{{&METHODS, original ? original->deciding_inputs : Dims()}, original, kept},
                    type);
    }
  }

  static Failure misfit_at(const Operator &entry, const std::string &rest) {
    return {TENON_INVALID_ARGUMENT,
            "The model cannot take inputs of these shapes: its operator " + quoted(entry.name) + " " + rest};
  }

  /* The result lasts as long as the watch. */
  const Sighting &follow(const Operator &entry) {
    return sightings.try_emplace(entry.outputs[0], Sighting{&entry}).first->second;
  }

  /* `sum` adds an axis's size to indices for `user`, and both follow from constants and shapes. */
  void check_early_indices(const Operator &sum, const Operator &user) {
    early_indices[sum.outputs[0]] = &user;
  }

  /* Whether the last action failed at some operator's shapes, so that others may work. */
  bool has_refused() const { return refusal && !is_plugin_missing; }

  /* Tells of a tensor's shape in this run. */
  void see(int tensor, const Dims &dims) {
    for (Suppression &suppression : suppressions) {
      for (int at : {0, 1}) {
        if (suppression.entry->inputs[at] != tensor) continue;
        suppression.operands[at] = dims;
        suppression.is_current[at] = true;
      }
      if (suppression.is_current[0] && suppression.is_current[1]) check(suppression);
    }
  }

  /* Does `action`, which returns whether the vendor succeeded. Throws if shapes were the reason that it did
   * not. */
  template <class Action> bool over(Action action) {
    struct Turn {
      ~Turn() { current = nullptr; }
    } turn;
    current = this;
    refusal.reset();
    emptiness.reset();
    is_out_of_memory = false;
    for (Suppression &suppression : suppressions)
      suppression.is_current[0] = suppression.is_current[1] = false;
    bool is_done = action();
    if (is_out_of_memory) throw std::bad_alloc();
    if (!is_done && !refusal) refusal = emptiness;
    if (refusal) throw *refusal;
    /* A part of the model whose shapes stayed the same was not seen again. */
    for (size_t at = 0; is_done && at < suppressions.size(); at++) check(suppressions[at]);
    return is_done;
  }
};

} // namespace mnn

#endif
