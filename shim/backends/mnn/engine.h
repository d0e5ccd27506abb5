/* What runs a model: one of MNN's two interfaces. */
#ifndef TENON_MNN_ENGINE_H
#define TENON_MNN_ENGINE_H

#include "watch.h"

namespace mnn {

struct Settings {
  BackendConfig backend = {};
  int forward = FORWARD_CPU, threads_or_mode = 1;
  std::string cache_file; /* it keeps a device's kernels and tuning, or is empty */

  /* The result borrows from this. */
  ScheduleConfig schedule() const {
    ScheduleConfig config = {};
    config.forward = forward;
    config.backup = FORWARD_CPU;
    config.threads_or_mode = threads_or_mode;
    config.backend = &backend;
    return config;
  }
};

/* Saving a cache takes long, and each new shape may add to it. So ever fewer of the chances are taken. */
class CachePace {
  uint64_t chances = 0;

public:
  bool takes_chance() {
    chances++;
    return (chances & (chances - 1)) == 0;
  }
};

/* A tensor that goes into an engine or comes out of it. */
struct Terminal {
  std::string name;
  int tensor;
  tenon_dtype dtype;
  int format;   /* of an input */
  bool is_read; /* by an operator. A session has no other inputs */
};

/* All that an engine is made from. All but the bytes must outlive the engine. */
struct Blueprint {
  const Api &api;

  const tenon_file &bytes;
  const Settings &settings;
  const std::string &weights_path;
  const std::vector<Terminal> &inputs, &outputs;
  Watch &watch;

  static std::vector<std::string> names_of(const std::vector<Terminal> &terminals) {
    std::vector<std::string> names;
    for (const Terminal &terminal : terminals) names.push_back(terminal.name);
    return names;
  }
};

inline Dims dims_of(const Terminal &input, const tenon_value &value) {
  if (value.rank > MOST_AXES)
    throw Failure{TENON_LIMIT_EXCEEDED, "MNN takes at most " + std::to_string(MOST_AXES) + " dimensions"};
  bool is_too_large = value.size > INT32_MAX;
  for (uint32_t axis = 0; axis < value.rank; axis++) is_too_large |= value.dims[axis] > INT32_MAX;
  if (is_too_large)
    throw Failure{TENON_LIMIT_EXCEEDED, "Input " + quoted(input.name) + " has " + std::to_string(value.size) +
                                            " bytes, and this backend takes under 2 GiB"};
  return {value.dims, value.dims + value.rank};
}

/* A result of another type than the port's would be read as nonsense. */
inline void check_type(const Terminal &output, ElementType type) {
  if (dtype_of(type) != output.dtype)
    throw Failure{TENON_BACKEND_FAILED,
                  "MNN gave " + quoted(output.name) + " another type than the model's file implies"};
}

inline Failure device_failure() { return {TENON_UNSUPPORTED, "the device did not start"}; }
inline Failure damage() { return {TENON_INVALID_MODEL, "the file is truncated or damaged"}; }

/* Inputs and outputs go by their places in the blueprint. */
class Engine {
public:
  virtual ~Engine() = default;
  /* Works out every shape that can be before the run. */
  virtual void prepare(tenon_inputs inputs) = 0;
  virtual void run(tenon_inputs inputs) = 0;
  /* Gives a result of the last run, as a backend's `run` does. */
  virtual void read(size_t output, tenon_value &result, tenon_report *report) = 0;
  /* Frees what runs have taken. That may lose a state. */
  virtual void trim() = 0;
};

} // namespace mnn

#endif
